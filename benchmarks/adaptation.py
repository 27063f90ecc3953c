"""The learning curve of domain adaptation: `commercial`, which is not trained on JDDC, adapted on JDDC labels."""

import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

from benchmarks.harness import ROOT, create_source_loader, print_row, write_jsonl
from estkit import Tracker
from estkit.evaluation.model import evaluate_model
from estkit.training.recipes import resolve_recipe
from estkit.training.run import train_adapter
from estkit.types import Dialogue, Turn
from estkit.utils.filesystem import write_json

INITIAL_MODEL = "commercial"
REPORTED_METRICS = ("emotion_macro_f1", "emotion_macro_f1_ci", "emotion_accuracy", "satisfaction_macro_f1")


def limit_labels(dialogues: Iterable[Dialogue], label_count: int) -> Iterator[Dialogue]:
    """Yield `dialogues` with only their emotion labels, and truncate after `label_count` labels."""
    for dialogue in dialogues:
        turns = []
        for turn in dialogue.turns:
            if label_count:
                labels = {"emotion": turn.labels["emotion"]} if "emotion" in turn.labels else {}
                turns.append(Turn(turn.role, turn.text, labels))
                label_count -= len(labels)
        yield Dialogue(dialogue.dialogue_id, turns)
        if not label_count:
            return


def main(temporary_directory: Path) -> None:
    loader, results = create_source_loader(), []
    train_dialogues, test_dialogues = loader.load("jddc:train"), loader.load("jddc:test")
    Random(0).shuffle(train_dialogues)
    for label_count in (0, 50, 200, 1000):
        start_time = time.perf_counter()
        model = temporary_directory / str(label_count) if label_count else INITIAL_MODEL
        if label_count:
            data_path = write_jsonl(temporary_directory / "labels.jsonl", limit_labels(train_dialogues, label_count))
            train_adapter(resolve_recipe(None, INITIAL_MODEL, [str(data_path)]), model, loader)
        training_seconds = round(time.perf_counter() - start_time)
        scores = evaluate_model(Tracker.from_pretrained(model), test_dialogues)
        results.append(
            {"labels": label_count, "seconds": training_seconds} | {key: scores[key] for key in REPORTED_METRICS}
        )
        print_row(*results[-1].values())
    write_json(ROOT / "results" / "adaptation.json", results)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory_name:
        main(Path(directory_name))
