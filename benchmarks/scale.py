"""Throughput and peak memory on a CSV of the size of the paper's corpus, 1.6 million messages, and on a tenth of it."""

import csv
import tempfile
from functools import partial
from pathlib import Path
from random import Random

from benchmarks.harness import (
    EST_COMMAND,
    create_source_loader,
    cycle_dialogues,
    list_customer_texts,
    measure_command,
    measure_seconds,
    print_row,
)
from estkit import Tracker, read


def write_csv(path: Path, dialogues, message_count: int) -> int:
    """Repeat `dialogues` up to about `message_count` customer messages, and return the exact number."""
    repeat_count = round(message_count / len(list_customer_texts(dialogues)))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["dialogue_id", "role", "text"])
        for dialogue in cycle_dialogues(dialogues, repeat_count * len(dialogues)):
            writer.writerows((dialogue.dialogue_id, turn.role, turn.text) for turn in dialogue.turns)
    return repeat_count * len(list_customer_texts(dialogues))


def measure_commands(dialogues, temporary_directory: Path) -> None:
    input_path, tracker = temporary_directory / "input.csv", Tracker.from_pretrained("fast")
    message_count = write_csv(input_path, dialogues, 50_000)
    python_rate = message_count / measure_seconds(partial(tracker.predict, read(input_path)))
    print_row("Tracker.predict", f"{message_count:,}", f"{python_rate:,.0f} a second")
    for target_count in (160_000, 1_600_000):
        message_count = write_csv(input_path, dialogues, target_count)
        arguments = ["predict", input_path, "--model", "fast", "-o", temporary_directory / "output.csv"]
        seconds, peak_gigabytes = measure_command([*EST_COMMAND, *arguments])
        rate = f"{message_count / seconds:,.0f} a second", f"{message_count / seconds / python_rate:.0%} of Python's"
        print_row("est predict", f"{message_count:,}", f"{seconds:.0f} s", *rate, f"{peak_gigabytes:.2f} GB")


def main(temporary_directory: Path) -> None:
    loader = create_source_loader()
    # Larger than one batch, so that the repeats do not benefit from the model's deduplication of texts.
    dialogues = [
        dialogue for source in ("jddc:train", "jddc2019:train", "cmcc:train") for dialogue in loader.load(source)
    ]
    Random(0).shuffle(dialogues)
    measure_commands(dialogues, temporary_directory)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory_name:
        main(Path(directory_name))
