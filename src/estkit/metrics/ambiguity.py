"""Scores that allow for a message having more than one fair label."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from estkit.metric.alignment import Ids, Rows, bad_reference, column
from estkit.metric.figures import Array, confusion, f1, margins, ratio
from estkit.scheme import EMOTIONS, POLARITIES, POLARITY, LabelIds

SECOND_READINGS = ("also", "plausible")
_POLARITY_OF_EMOTION = np.array([[POLARITY[emotion] == polarity for polarity in POLARITIES] for emotion in EMOTIONS])


def votes(rows: Rows, keys: Sequence[str], ids: LabelIds, strict: bool = True) -> Array | None:
    """Count the labels under `keys` (one or a list each) for every row. Return None if there are none."""
    size = len(ids.labels)
    cells = []
    for key in keys:
        values = column(rows, key)
        if values.count(None) == len(values):
            continue
        for index in compress(range(len(values)), (value not in (None, "") for value in values)):
            value = values[index]
            for label in value.split("; ") if isinstance(value, str) else value if isinstance(value, list) else [value]:
                if ids[label] < size:
                    cells.append(index * size + ids[label])
                elif strict and label != -1:  # datasets stores a missing class label as -1
                    raise bad_reference(rows, index, key, label, ids)
    return np.bincount(cells, minlength=len(rows) * size).reshape(-1, size) if cells else None


def derived_readings(task: str, emotions: Array, reference: Ids) -> Array:
    """Carry plausible emotions over to satisfaction, or to transitions from the reference's start."""
    polarities = emotions @ _POLARITY_OF_EMOTION
    if task == "satisfaction":
        return np.asarray(polarities)
    starts = np.eye(len(POLARITIES), dtype=bool)[reference // len(POLARITIES)]
    return np.asarray(starts[:, :, None] & polarities[:, None, :]).reshape(len(reference), -1)


def one_hot(ids: Ids, size: int) -> Array:
    return np.eye(size + 1, dtype=bool)[ids, :size]


def lenient_figures(predicted: Ids, reference: Ids, plausible: Array, chosen: Array) -> dict[str, float]:
    """Score as if the reference were the prediction, wherever that is plausible."""
    size = plausible.shape[1]
    accepted = (one_hot(predicted, size) & plausible).any(1) | (predicted == reference)
    counts = margins(confusion(predicted, np.where(accepted, predicted, reference), size))
    present = chosen & (counts[2] > 0)
    return {
        "lenient_accuracy": float(accepted.mean()),
        "lenient_macro_f1": float(ratio(f1(*counts)[present].sum(), present.sum())),
    }


def multilabel_figures(predicted: Array, reference: Array) -> dict[str, float]:
    hits, guesses, support = (predicted & reference).sum(0), predicted.sum(0), reference.sum(0)
    return {
        "multilabel_macro_f1": float(f1(hits, guesses, support)[support > 0].mean()),
        "multilabel_micro_f1": float(f1(*np.sum([hits, guesses, support], axis=1))),
    }


def rater_figures(ratings: Array, correct: Array) -> dict[str, Any]:
    """Return Fleiss' kappa, and accuracy by agreement level, over the rows that have two raters or more."""
    several = ratings.sum(1) > 1
    if not several.any():
        return {}
    ratings, correct = ratings[several], correct[several]
    raters = ratings.sum(1)
    observed = ((ratings * (ratings - 1)).sum(1) / (raters * (raters - 1))).mean()
    chance = ((ratings.sum(0) / raters.sum()) ** 2).sum()
    share = ratings.max(1) / raters
    levels = {"unanimous": share == 1, "majority": (share > 0.5) & (share < 1), "split": share <= 0.5}
    return {
        "fleiss_kappa": float((observed - chance) / (1 - chance)) if chance < 1 else None,
        "by_agreement": {
            level: {"rows": int(rows.sum()), "accuracy": float(correct[rows].mean())}
            for level, rows in levels.items()
            if rows.any()
        },
    }
