# Generated from estkit/metrics/ambiguity.py by `make generated`. Edit that file.
"""Lenient, multi-label and inter-rater metrics, for messages with more than one plausible label."""

from collections.abc import Mapping, Sequence

import numpy as np

from .labels import EMOTIONS, POLARITIES, POLARITY_BY_EMOTION, TASKS, LabelIndex
from .alignment import IdArray, Row, create_reference_error, get_column
from .classification import (
    Array,
    ClassCounts,
    EncodedLabels,
    Scores,
    compute_class_counts,
    compute_class_mask,
    compute_confusion_matrix,
    compute_f1,
    compute_kappa,
    divide_or_zero,
)

ALTERNATIVE_EMOTION_COLUMNS = ("also", "plausible")
_EMOTION_POLARITY_MATRIX = np.array(
    [[POLARITY_BY_EMOTION[emotion] == polarity for polarity in POLARITIES] for emotion in EMOTIONS]
)


def compute_ambiguity_scores(
    predictions: Sequence[Row],
    references: Sequence[Row],
    labels_by_task: Mapping[str, Sequence[str]],
    encoded_by_task: Mapping[str, EncodedLabels],
    min_support: int,
) -> dict[str, Scores]:
    """Return the scores of each task for which `references` have alternative labels or rater labels."""
    emotion_index = LabelIndex(EMOTIONS)
    column_names = set[str]().union(*references)
    emotion_columns = [name for name in (*ALTERNATIVE_EMOTION_COLUMNS, "emotion_raters") if name in column_names]
    emotion_counts = count_labels(references, emotion_columns, emotion_index)
    scores_by_task: dict[str, Scores] = {}
    for task, encoded_labels in encoded_by_task.items():
        rater_columns = list(column_names & {f"{task}_raters"})
        rater_counts = count_labels(references, rater_columns, LabelIndex(labels_by_task[task]))
        alternative_masks = [] if rater_counts is None else [rater_counts > 0]
        prediction_mask = _encode_one_hot(encoded_labels.predictions, encoded_labels.class_count)
        if emotion_counts is not None and task == "emotion":
            alternative_masks.append(emotion_counts > 0)
            predicted_counts = count_labels(predictions, ALTERNATIVE_EMOTION_COLUMNS, emotion_index, strict=False)
            if predicted_counts is not None:
                prediction_mask |= predicted_counts > 0
        elif emotion_counts is not None and task in TASKS:
            alternative_masks.append(_derive_plausible_mask(task, emotion_counts > 0, encoded_labels.references))
        if alternative_masks:
            reference_mask = _encode_one_hot(encoded_labels.references, encoded_labels.class_count)
            plausible_mask = np.any([reference_mask, *alternative_masks], axis=0)
            scores_by_task[task] = _compute_lenient_scores(encoded_labels, plausible_mask, min_support)
            scores_by_task[task] |= compute_multilabel_scores(prediction_mask, plausible_mask)
        if rater_counts is not None:
            scores_by_task[task] |= _compute_rater_scores(
                rater_counts, encoded_labels.predictions == encoded_labels.references
            )
    return scores_by_task


def count_labels(
    rows: Sequence[Row], column_names: Sequence[str], label_index: LabelIndex, strict: bool = True
) -> Array | None:
    """Count the labels in the columns `column_names`, whose cells hold one label or several.

    Returns:
        The counts, of shape (rows, classes), or None if there are no labels.

    Raises:
        InputError: A label is unknown and `strict` is true.
    """
    class_count = len(label_index.labels)
    flat_indices = []
    for column_name in column_names:
        for row_index, cell in enumerate(get_column(rows, column_name)):
            if cell in (None, ""):
                continue
            for label in _split_labels(cell):
                if label_index[label] < class_count:
                    flat_indices.append(row_index * class_count + label_index[label])
                elif strict and label != -1:  # `datasets` stores a missing class label as -1.
                    raise create_reference_error(rows, row_index, column_name, label, label_index)
    if not flat_indices:
        return None
    return np.bincount(flat_indices, minlength=len(rows) * class_count).reshape(-1, class_count)


def compute_multilabel_scores(prediction_mask: Array, reference_mask: Array) -> dict[str, float]:
    """Return the macro and micro F1 scores of two boolean matrices of shape (rows, classes)."""
    counts = ClassCounts((prediction_mask & reference_mask).sum(0), prediction_mask.sum(0), reference_mask.sum(0))
    return {
        "multilabel_macro_f1": float(compute_f1(counts)[counts.support > 0].mean()),
        "multilabel_micro_f1": float(compute_f1(ClassCounts(*np.sum(counts, axis=1)))),
    }


def _split_labels(cell: object) -> Sequence[object]:
    if isinstance(cell, str):
        return cell.split("; ")
    return cell if isinstance(cell, list) else [cell]


def _encode_one_hot(label_ids: IdArray, class_count: int) -> Array:
    """Return a boolean matrix, in which the row of an invalid label is all false."""
    return np.eye(class_count + 1, dtype=bool)[label_ids, :class_count]


def _derive_plausible_mask(task: str, emotion_mask: Array, references: IdArray) -> Array:
    """Map plausible emotions to satisfactions, or to transitions that start at the reference's initial polarity."""
    polarity_mask = emotion_mask @ _EMOTION_POLARITY_MATRIX
    if task == "satisfaction":
        return np.asarray(polarity_mask)
    start_mask = np.eye(len(POLARITIES), dtype=bool)[references // len(POLARITIES)]
    return np.asarray(start_mask[:, :, None] & polarity_mask[:, None, :]).reshape(len(references), -1)


def _compute_lenient_scores(encoded_labels: EncodedLabels, plausible_mask: Array, min_support: int) -> dict[str, float]:
    """Score with each reference replaced by the prediction, if the prediction is plausible."""
    predictions, references, class_count = encoded_labels
    is_accepted = (_encode_one_hot(predictions, class_count) & plausible_mask).any(1) | (predictions == references)
    lenient_references = np.where(is_accepted, predictions, references)
    counts = compute_class_counts(compute_confusion_matrix(predictions, lenient_references, class_count))
    class_mask = compute_class_mask(np.bincount(references, minlength=class_count), min_support) & (counts.support > 0)
    return {
        "lenient_accuracy": float(is_accepted.mean()),
        "lenient_macro_f1": float(divide_or_zero(compute_f1(counts)[class_mask].sum(), class_mask.sum())),
    }


def _compute_rater_scores(label_counts: Array, is_correct: Array) -> Scores:
    """Return Fleiss' kappa and the accuracy by agreement level, over the rows with at least two raters."""
    has_multiple_raters = label_counts.sum(1) > 1
    if not has_multiple_raters.any():
        return {}
    label_counts, is_correct = label_counts[has_multiple_raters], is_correct[has_multiple_raters]
    rater_counts = label_counts.sum(1)
    observed_agreement = ((label_counts * (label_counts - 1)).sum(1) / (rater_counts * (rater_counts - 1))).mean()
    expected_agreement = ((label_counts.sum(0) / rater_counts.sum()) ** 2).sum()
    majority_fraction = label_counts.max(1) / rater_counts
    mask_by_level = {
        "unanimous": majority_fraction == 1,
        "majority": (majority_fraction > 0.5) & (majority_fraction < 1),
        "split": majority_fraction <= 0.5,
    }
    return {
        "fleiss_kappa": compute_kappa(observed_agreement, expected_agreement),
        "by_agreement": {
            level: {"rows": int(row_mask.sum()), "accuracy": float(is_correct[row_mask].mean())}
            for level, row_mask in mask_by_level.items()
            if row_mask.any()
        },
    }
