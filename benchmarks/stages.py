"""The duration of each interface and stage, on a small and a large input, relative to prediction in Python."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

from gradio_client import Client, handle_file

from benchmarks.harness import (
    EST_COMMAND,
    create_source_loader,
    list_customer_texts,
    measure_seconds,
    print_row,
    write_jsonl,
)
from estkit import Tracker, read, score
from estkit.app.main import build_app
from estkit.data.builder import build_dataset
from estkit.data.provenance import PRIVATE_PROVENANCE
from estkit.dialogues import iter_reference_rows
from estkit.io.writers import write_rows
from estkit.jobs.local import iter_predictions
from estkit.reporting.report import write_report
from estkit.types import SPLITS

BASELINE_STAGE = "Python: predict"


def measure_stages(dialogues, tracker, client, directory: Path) -> dict[str, float]:
    """Return the duration of each stage on `dialogues`, in seconds."""
    input_path, labeled_dialogues = write_jsonl(directory / "input.jsonl", dialogues), []
    command = [*EST_COMMAND, "predict", input_path, "-o", directory / "output.jsonl"]
    durations = {
        BASELINE_STAGE: measure_seconds(lambda: labeled_dialogues.extend(iter_predictions(tracker, dialogues))),
        "CLI: predict": measure_seconds(partial(subprocess.run, command, check=True)),
        "Space: report": measure_seconds(
            lambda: client.predict([handle_file(input_path)], True, "en", api_name="/report")
        ),
    }
    predictions = [row for _, rows in labeled_dialogues for row in rows]
    messages = [
        {"dialogue_id": dialogue.dialogue_id, **turn.to_dict()} for dialogue in dialogues for turn in dialogue.turns
    ]
    stages = {}
    for suffix in ("jsonl", "csv", "xlsx", "parquet"):
        write_rows(directory / f"table.{suffix}", lambda: messages)
        stages[f"read {suffix}"] = partial(read, directory / f"table.{suffix}")
        stages[f"write {suffix}"] = partial(write_rows, directory / f"output.{suffix}", lambda: predictions)
    stages["score"] = lambda: score(predictions, iter_reference_rows(dialogues), resamples=1000, cues=True)
    stages["report"] = partial(write_report, labeled_dialogues, directory / "report.html")
    stages["build"] = partial(build_dataset, dialogues, [PRIVATE_PROVENANCE], directory / "dataset")
    return durations | {name: measure_seconds(run_stage, 2) for name, run_stage in stages.items()}


def main(temporary_directory: Path) -> None:
    loader, tracker = create_source_loader(), Tracker.from_pretrained(device="cpu")
    dialogues = [dialogue for split in SPLITS for dialogue in loader.load(f"stc3:{split}")]
    samples = (dialogues[:20], dialogues)
    _, url, _ = build_app(tracker).launch(prevent_thread_lock=True, quiet=True)
    client = Client(url, verbose=False, analytics_enabled=False, download_files=temporary_directory)
    columns = [measure_stages(sample, tracker, client, temporary_directory) for sample in samples]
    print_row("", *(f"{len(sample):,} dialogues, {len(list_customer_texts(sample)):,} messages" for sample in samples))
    print_row(f"{BASELINE_STAGE}, s", *(f"{durations[BASELINE_STAGE]:.2f}" for durations in columns))
    for stage in list(columns[0])[1:]:
        print_row(stage, *(f"{durations[stage] / durations[BASELINE_STAGE]:.3f}" for durations in columns))
    print_row("the large report, MB", "", f"{(temporary_directory / 'report.html').stat().st_size / 1e6:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory_name:
        main(Path(directory_name))
