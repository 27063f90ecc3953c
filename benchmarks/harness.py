"""Data loading, timing and output for the benchmarks."""

import subprocess
import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import replace
from pathlib import Path

from estkit.data.sources import SourceLoader
from estkit.types import Dialogue
from estkit.utils.serialization import encode_json

ROOT = Path(__file__).parent.parent
EST_COMMAND = [sys.executable, "-m", "estkit"]
# Runs in a small intermediate process, because a child inherits its parent's peak RSS.
_PEAK_RSS_SCRIPT = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def create_source_loader() -> SourceLoader:
    """Return a loader for the `--from` directory on the command line."""
    parser = ArgumentParser()
    parser.add_argument("--from", dest="local_directory", type=Path, help="a local copy of the public corpora")
    return SourceLoader(parser.parse_args().local_directory)


def measure_seconds(function: Callable[[], object], repeat_count: int = 1) -> float:
    """Return the shortest duration of `repeat_count` calls of `function`."""
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start_time)
    return min(durations)


def measure_command(command: Sequence[object]) -> tuple[float, float]:
    """Return the duration of `command` in seconds and its peak RSS in GB, on Linux."""
    start_time = time.perf_counter()
    peak_kibibytes = subprocess.check_output([sys.executable, "-c", _PEAK_RSS_SCRIPT, *map(str, command)])
    return time.perf_counter() - start_time, int(peak_kibibytes) * 1024 / 1e9


def list_customer_texts(dialogues: Sequence[Dialogue]) -> list[str]:
    """Return the text of each customer turn in `dialogues`."""
    return [turn.text for dialogue in dialogues for _, turn in dialogue.iter_customer_turns()]


def cycle_dialogues(dialogues: Sequence[Dialogue], count: int) -> Iterator[Dialogue]:
    """Yield `count` dialogues by repeating `dialogues` with new ids. Deduplication per batch is equal at any count."""
    for index in range(count):
        yield replace(dialogues[index % len(dialogues)], dialogue_id=f"d{index}")


def write_jsonl(path: Path, dialogues: Iterable[Dialogue]) -> Path:
    """Write `dialogues` to `path` in the canonical format, and return `path`."""
    with path.open("wb") as file:
        file.writelines(encode_json(dialogue) + b"\n" for dialogue in dialogues)
    return path


def print_row(*cells: object) -> None:
    """Print `cells` as a row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)
