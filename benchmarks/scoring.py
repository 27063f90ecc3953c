"""The metric against scikit-learn, on 160,000 rows in 9,000 dialogues: a tenth of the paper's corpus."""

from functools import partial

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

import estkit
from benchmarks.harness import measure_seconds, print_row
from estkit.labels import TASKS

ROW_COUNT, DIALOGUE_COUNT, RESAMPLE_COUNT = 160_000, 9_000, 1_000
SKLEARN_RESAMPLE_COUNT = 50
"""The duration of these is extrapolated to `RESAMPLE_COUNT`."""


def build_rows(dialogue_ids, label_ids_by_task, use_names):
    columns = [
        (np.array(TASKS[task])[label_ids] if use_names else label_ids).tolist()
        for task, label_ids in label_ids_by_task.items()
    ]
    rows = zip(dialogue_ids.tolist(), *columns, strict=True)
    return [dict(zip(("dialogue_id", *TASKS), row, strict=True)) for row in rows]


def score_with_sklearn(predictions, references):
    for task in TASKS:
        precision_recall_fscore_support(
            [row[task] for row in references], [row[task] for row in predictions], average=None
        )


def main() -> None:
    rng, metric = np.random.default_rng(0), estkit.load_metric()
    dialogue_ids = np.sort(rng.integers(DIALOGUE_COUNT, size=ROW_COUNT))
    reference_ids = {task: rng.integers(len(labels), size=ROW_COUNT) for task, labels in TASKS.items()}
    predicted_ids = {
        task: np.where(rng.random(ROW_COUNT) < 0.7, label_ids, np.roll(label_ids, 1))
        for task, label_ids in reference_ids.items()
    }

    for use_names in (False, True):
        inputs = {
            "predictions": build_rows(dialogue_ids, predicted_ids, use_names),
            "references": build_rows(dialogue_ids, reference_ids, use_names),
        }
        seconds = measure_seconds(partial(metric.compute, **inputs), 5)
        sklearn_seconds = measure_seconds(partial(score_with_sklearn, **inputs), 3)
        description = f"compute, labels as {'names' if use_names else 'ids'}"
        print_row(description, f"{seconds:.3f} s", f"{sklearn_seconds / seconds:.1f}x")

    row_groups = np.split(np.arange(ROW_COUNT), np.flatnonzero(np.diff(dialogue_ids)) + 1)

    def bootstrap_with_sklearn():
        for _ in range(SKLEARN_RESAMPLE_COUNT):
            sample = np.concatenate(
                [row_groups[index] for index in rng.integers(len(row_groups), size=len(row_groups))]
            )
            for task in TASKS:
                precision_recall_fscore_support(
                    reference_ids[task][sample], predicted_ids[task][sample], average="macro"
                )

    seconds = measure_seconds(partial(metric.compute, **inputs, resamples=RESAMPLE_COUNT), 3)
    sklearn_seconds = measure_seconds(bootstrap_with_sklearn) * RESAMPLE_COUNT / SKLEARN_RESAMPLE_COUNT
    description = "1,000 resamples, against scikit-learn on arrays of ids"
    print_row(description, f"{seconds:.3f} s", f"{sklearn_seconds / seconds:.0f}x")


if __name__ == "__main__":
    main()
