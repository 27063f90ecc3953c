# Generated from estkit/metrics/classification.py by `make generated`. Edit that file.
"""Single-label classification metrics, computed from a confusion matrix."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .labels import NEUTRAL_LABELS
from .alignment import IdArray

Array = NDArray[Any]
Scores = dict[str, Any]
"""JSON-serializable results by metric name. The keys depend on the tasks and on the columns of the references."""

RARE_SUPPORT = 10
"""A class with fewer reference rows than this is reported as rare."""


class EncodedLabels(NamedTuple):
    """The label ids of one system on one task. An invalid prediction has the id `class_count`."""

    predictions: IdArray
    references: IdArray
    class_count: int


class ClassCounts(NamedTuple):
    """Per-class counts along the last axis."""

    true_positives: Array
    predicted_positives: Array
    support: Array


def divide_or_zero(numerator: Array, denominator: Array | np.integer) -> Array:
    """Divide counts element-wise, with 0 / 0 = 0."""
    return np.asarray(numerator / np.where(denominator == 0, 1, denominator))


def compute_f1(counts: ClassCounts) -> Array:
    """Return the F1 score of each class."""
    return divide_or_zero(2 * counts.true_positives, counts.predicted_positives + counts.support)


def compute_confusion_matrix(predictions: IdArray, references: IdArray, class_count: int) -> Array:
    """Count references (rows) against predictions (columns). An extra last column counts invalid predictions."""
    column_count = class_count + 1
    cell_counts = np.bincount(references * column_count + predictions, minlength=class_count * column_count)
    return cell_counts.reshape(class_count, column_count)


def compute_class_counts(confusion_matrix: Array) -> ClassCounts:
    """Return the diagonal and the marginal sums of `confusion_matrix`."""
    return ClassCounts(confusion_matrix.diagonal(), confusion_matrix.sum(0)[:-1], confusion_matrix.sum(1))


def compute_class_mask(support: Array, min_support: int) -> Array:
    """Return the mask of the classes that macro averages include. Raise `InputError` if there are none."""
    class_mask = support >= max(min_support, 1)
    if not class_mask.any():
        raise InputError(f"no class has at least {min_support} reference rows", options=("min_support",))
    return class_mask


def compute_macro_f1(predictions: IdArray, references: IdArray, class_count: int, min_support: int = 1) -> float:
    """Compute the mean F1 score of the classes in the references.

    Args:
        predictions: The predicted label ids. The id `class_count` marks an invalid prediction.
        references: The reference label ids.
        class_count: The number of classes.
        min_support: Classes with fewer reference rows are excluded from the mean.

    Returns:
        The macro-F1 score.

    Raises:
        InputError: No class has `min_support` reference rows.
    """
    counts = compute_class_counts(compute_confusion_matrix(predictions, references, class_count))
    return float(compute_f1(counts)[compute_class_mask(counts.support, min_support)].mean())


def compute_task_scores(confusion_matrix: Array, labels: Sequence[str], min_support: int) -> Scores:
    """Return the averaged and per-class metrics of one task."""
    counts = compute_class_counts(confusion_matrix)
    true_positives, predicted_positives, support = counts
    row_count = int(support.sum())
    precision = divide_or_zero(true_positives, predicted_positives)
    recall = divide_or_zero(true_positives, support)
    f1 = compute_f1(counts)
    false_positive_rate = divide_or_zero(predicted_positives - true_positives, row_count - support)
    class_mask = compute_class_mask(support, min_support)
    non_neutral_mask = class_mask & ~np.isin(labels, NEUTRAL_LABELS)
    accuracy = true_positives.sum() / row_count
    expected_agreement = (predicted_positives / row_count) @ (support / row_count)
    return {
        "macro_f1": float(f1[class_mask].mean()),
        "accuracy": float(accuracy),
        "precision": float(precision[class_mask].mean()),
        "recall": float(recall[class_mask].mean()),
        "weighted_f1": _compute_masked_mean(f1, class_mask, support),
        "kappa": compute_kappa(accuracy, expected_agreement),
        "macro_f1_no_neutral": _compute_masked_mean(f1, non_neutral_mask),
        "weighted_f1_no_neutral": _compute_masked_mean(f1, non_neutral_mask, support),
        "invalid": int(confusion_matrix[:, -1].sum()),
        "rare_classes": [label for label, count in zip(labels, support, strict=True) if 0 < count < RARE_SUPPORT],
        "per_class": {
            label: {
                "precision": float(precision[label_id]),
                "recall": float(recall[label_id]),
                "f1": float(f1[label_id]),
                "support": int(support[label_id]),
                "false_positive_rate": float(false_positive_rate[label_id]),
            }
            for label_id, label in enumerate(labels)
        },
        "confusion": confusion_matrix[:, :-1].tolist(),
    }


def compute_kappa(observed_agreement: float, expected_agreement: float) -> float | None:
    """Return the chance-corrected agreement, or None if `expected_agreement` is 1."""
    if expected_agreement >= 1:
        return None
    return float((observed_agreement - expected_agreement) / (1 - expected_agreement))


def compute_calibration_error(probabilities: Array, references: IdArray, bin_count: int = 15) -> float:
    """Compute the expected calibration error (ECE) of the most probable class.

    Args:
        probabilities: The class probabilities, of shape (rows, classes).
        references: The reference label ids.
        bin_count: The number of equal-width confidence bins.

    Returns:
        The mean absolute difference between confidence and accuracy, with bins weighted by their row count.
    """
    confidences = probabilities.max(1)
    bin_indices = np.minimum(confidences * bin_count, bin_count - 1).astype(int)
    bin_errors = np.bincount(bin_indices, confidences - (probabilities.argmax(1) == references))
    return float(np.abs(bin_errors).sum() / len(confidences))


def _compute_masked_mean(values: Array, mask: Array, weights: Array | None = None) -> float | None:
    if not mask.any():
        return None
    return float(np.average(values[mask], weights=None if weights is None else weights[mask]))
