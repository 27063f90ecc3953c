# Generated from estkit/metrics/scorer.py by `make generated`. Edit that file.
"""`score` and `compare`: the scorer shared by the library, the CLI and the `evaluate` module."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import numpy as np

from .errors import InputError
from .labels import TASKS, LabelIndex, are_labels_consistent
from .alignment import (
    Row,
    TableLike,
    align_predictions,
    convert_to_rows,
    encode_dialogue_ids,
    encode_predictions,
    encode_references,
)
from .ambiguity import compute_ambiguity_scores, compute_multilabel_scores, count_labels
from .classification import (
    Array,
    EncodedLabels,
    Scores,
    compute_confusion_matrix,
    compute_macro_f1,
    compute_task_scores,
)
from .cues import compute_cue_error_rates, detect_cues
from .resampling import BootstrapScores, compute_confidence_interval, compute_p_value, run_bootstrap

METRIC_VERSION = 1
SIGNIFICANCE_LEVEL = 0.05
TaskSelection = str | Mapping[str, Sequence[str]] | None

# Indexed by the label ids of the three tasks. The padding makes an invalid label inconsistent with all others.
_CONSISTENCY_TABLE = np.pad(
    np.reshape([are_labels_consistent(*labels) for labels in product(*TASKS.values())], list(map(len, TASKS.values()))),
    (0, 1),
)


def score(
    predictions: TableLike,
    references: TableLike,
    *,
    task: TaskSelection = None,
    min_support: int = 1,
    resamples: int = 0,
    seed: int = 0,
    cues: bool = False,
) -> Scores:
    """Score predictions against references.

    Rows are joined on `dialogue_id` and `turn` if both sides have them, and paired by position otherwise.

    Args:
        predictions: Rows, a dataset, a data frame, a mapping of columns, an array with one column per task, or
            flat labels for a single task. A label is an English name, a Chinese name or an id. An unknown
            label counts as an error.
        references: The reference labels, in any of the same forms.
        task: "emotion", "transition", "satisfaction", or a mapping from column names to custom label lists.
            None selects the three EST tasks.
        min_support: Classes with fewer reference rows are excluded from the macro and weighted averages.
        resamples: The number of bootstrap resamples of dialogues for the 95% confidence intervals; 0 omits them.
        seed: The random seed of the bootstrap.
        cues: Whether to add error rates by surface cue, which are computed from the `text` column.

    Returns:
        `joint_macro_f1`, `rows`, `signature`, and for each task `<task>_macro_f1`, `<task>_accuracy`,
        `<task>_per_class` and the other keys that the metric's card lists.

    Raises:
        InputError: The rows do not match one-to-one, `task` or a reference label is unknown, or no class has
            `min_support` rows.
    """
    labels_by_task = _resolve_tasks(task)
    tasks = list(labels_by_task)
    reference_rows = convert_to_rows(references, tasks)
    prediction_rows = align_predictions(convert_to_rows(predictions, tasks), reference_rows)
    encoded_by_task = _encode_tasks(prediction_rows, reference_rows, labels_by_task)
    scores_by_task = {
        name: compute_task_scores(compute_confusion_matrix(*encoded_labels), labels_by_task[name], min_support)
        for name, encoded_labels in encoded_by_task.items()
    }
    correct_masks = {
        name: encoded_labels.predictions == encoded_labels.references
        for name, encoded_labels in encoded_by_task.items()
    }

    scores: Scores = {"joint_macro_f1": float(np.mean([scores_by_task[name]["macro_f1"] for name in tasks]))}
    if len(tasks) > 1:
        scores["exact_match"] = float(np.all(list(correct_masks.values()), axis=0).mean())
    if labels_by_task == TASKS:
        predicted_ids = tuple(encoded_by_task[name].predictions for name in TASKS)
        scores["consistency"] = float(_CONSISTENCY_TABLE[predicted_ids].mean())
    ambiguity_scores = compute_ambiguity_scores(
        prediction_rows, reference_rows, labels_by_task, encoded_by_task, min_support
    )
    for name, task_scores in ambiguity_scores.items():
        scores_by_task[name] |= task_scores
    if cues:
        mask_by_cue = detect_cues(_list_texts(prediction_rows, reference_rows))
        for name in tasks:
            scores_by_task[name]["by_cue"] = compute_cue_error_rates(mask_by_cue, correct_masks[name])
    if resamples > 0:
        dialogue_indices = encode_dialogue_ids(reference_rows)
        bootstraps = run_bootstrap(list(encoded_by_task.values()), dialogue_indices, resamples, seed, min_support)
        joint_samples = np.mean([bootstrap.macro_f1 for bootstrap in bootstraps], axis=0)
        scores["joint_macro_f1_ci"] = compute_confidence_interval(joint_samples)
        for name, bootstrap in zip(tasks, bootstraps, strict=True):
            _add_confidence_intervals(scores_by_task[name], bootstrap)

    scores |= {f"{name}_{key}": value for name in tasks for key, value in scores_by_task[name].items()}
    signature = _format_signature(tasks, reference_rows, min_support, resamples, seed)
    return scores | {"rows": len(reference_rows), "signature": signature}


def compare(
    first: TableLike,
    second: TableLike,
    references: TableLike,
    *,
    task: TaskSelection = None,
    min_support: int = 1,
    resamples: int = 1000,
    seed: int = 0,
) -> Scores:
    """Test whether two systems differ in macro-F1, with a paired bootstrap over dialogues.

    Args:
        first: The predictions of the first system, in any form that `score` accepts.
        second: The predictions of the second system.
        references: The reference labels.
        task: The tasks to compare, as in `score`.
        min_support: Classes with fewer reference rows are excluded from the macro averages.
        resamples: The number of bootstrap resamples, at least 1.
        seed: The random seed of the bootstrap.

    Returns:
        `rows`, `signature`, and under `joint_macro_f1` and each `<task>_macro_f1` a dict of `first`, `second`,
        `difference` (second minus first), `difference_ci`, `p_value` and `significant` (p < 0.05).

    Raises:
        InputError: `resamples` is below 1, or an input is invalid as described for `score`.
    """
    if resamples < 1:
        raise InputError(f"resamples must be >= 1 for a comparison, got {resamples}")
    labels_by_task = _resolve_tasks(task)
    tasks = list(labels_by_task)
    reference_rows = convert_to_rows(references, tasks)
    encoded_tasks: list[EncodedLabels] = []
    for predictions in (first, second):
        prediction_rows = align_predictions(convert_to_rows(predictions, tasks), reference_rows)
        encoded_tasks += _encode_tasks(prediction_rows, reference_rows, labels_by_task).values()
    bootstraps = run_bootstrap(encoded_tasks, encode_dialogue_ids(reference_rows), resamples, seed, min_support)

    # The axes are system, task and resample.
    observed_f1 = np.reshape(
        [compute_macro_f1(*encoded_labels, min_support) for encoded_labels in encoded_tasks], (2, len(tasks))
    )
    resampled_f1 = np.reshape([bootstrap.macro_f1 for bootstrap in bootstraps], (2, len(tasks), resamples))
    scores: Scores = {"joint_macro_f1": _compute_difference(observed_f1.mean(1), resampled_f1.mean(1))}
    for task_index, name in enumerate(tasks):
        scores[f"{name}_macro_f1"] = _compute_difference(observed_f1[:, task_index], resampled_f1[:, task_index])
    signature = _format_signature(tasks, reference_rows, min_support, resamples, seed)
    return scores | {"rows": len(reference_rows), "signature": signature}


def score_label_sets(predictions: Sequence[Row], references: Sequence[Row], task: str, labels: Sequence[str]) -> Scores:
    """Score a multi-label task, such as GoEmotions.

    Args:
        predictions: Rows with a list of predicted labels in the column `task`.
        references: Rows with a list of reference labels in the column `task`.
        task: The column name.
        labels: The label names of the task.

    Returns:
        `<task>_multilabel_macro_f1`, `<task>_multilabel_micro_f1` and `rows`.

    Raises:
        InputError: One side has no labels, the rows do not match one-to-one, or a reference label is unknown.
    """
    label_index = LabelIndex(labels)
    reference_counts = count_labels(references, [task], label_index)
    prediction_counts = count_labels(align_predictions(predictions, references), [task], label_index, strict=False)
    if reference_counts is None or prediction_counts is None:
        raise InputError(f"both the predictions and the references must have {task!r} labels")
    scores = compute_multilabel_scores(prediction_counts > 0, reference_counts > 0)
    return {f"{task}_{key}": value for key, value in scores.items()} | {"rows": len(references)}


def _resolve_tasks(task: TaskSelection) -> dict[str, tuple[str, ...]]:
    """Return the labels of each task that `task` selects."""
    if isinstance(task, Mapping):
        return {name: tuple(labels) for name, labels in task.items()}
    if task is not None and task not in TASKS:
        raise InputError(f"task must be one of {', '.join(TASKS)}, got {task!r}")
    return {name: labels for name, labels in TASKS.items() if task in (None, name)}


def _encode_tasks(
    predictions: Sequence[Row], references: Sequence[Row], labels_by_task: Mapping[str, Sequence[str]]
) -> dict[str, EncodedLabels]:
    encoded_by_task = {}
    for task, labels in labels_by_task.items():
        label_index = LabelIndex(labels)
        prediction_ids = encode_predictions(predictions, task, label_index)
        reference_ids = encode_references(references, task, label_index)
        encoded_by_task[task] = EncodedLabels(prediction_ids, reference_ids, len(labels))
    return encoded_by_task


def _list_texts(predictions: Sequence[Row], references: Sequence[Row]) -> list[str]:
    return [
        str(reference.get("text") or prediction.get("text") or "")
        for prediction, reference in zip(predictions, references, strict=True)
    ]


def _add_confidence_intervals(task_scores: Scores, bootstrap: BootstrapScores) -> None:
    task_scores["macro_f1_ci"] = compute_confidence_interval(bootstrap.macro_f1)
    task_scores["accuracy_ci"] = compute_confidence_interval(bootstrap.accuracy)
    for class_scores, samples in zip(task_scores["per_class"].values(), bootstrap.class_f1.T, strict=True):
        class_scores["f1_ci"] = compute_confidence_interval(samples)


def _compute_difference(observed_f1: Array, resampled_f1: Array) -> Scores:
    """Return the difference between the two systems on the first axis, with its interval and p-value."""
    difference = float(observed_f1[1] - observed_f1[0])
    resampled_differences = resampled_f1[1] - resampled_f1[0]
    p_value = compute_p_value(resampled_differences, difference)
    return {
        "first": float(observed_f1[0]),
        "second": float(observed_f1[1]),
        "difference": difference,
        "difference_ci": compute_confidence_interval(resampled_differences),
        "p_value": p_value,
        "significant": p_value < SIGNIFICANCE_LEVEL,
    }


def _format_signature(
    tasks: Iterable[str], references: Sequence[Row], min_support: int, resample_count: int, seed: int
) -> str:
    fields = [f"est:{METRIC_VERSION}", f"tasks:{'+'.join(tasks)}", "classes:references", f"min_support:{min_support}"]
    if resample_count > 0:
        sampling_unit = "row" if references[0].get("dialogue_id") is None else "dialogue"
        fields += [f"resamples:{resample_count}", f"unit:{sampling_unit}", f"seed:{seed}"]
    return "|".join(fields)
