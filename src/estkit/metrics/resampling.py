"""Confidence intervals and the paired significance test, by a bootstrap over dialogues."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from estkit.metrics.alignment import IdArray
from estkit.metrics.classification import (
    Array,
    ClassCounts,
    EncodedLabels,
    compute_class_mask,
    compute_f1,
    divide_or_zero,
)

CONFIDENCE_LEVEL = 0.95
_MAX_BATCH_ELEMENTS = 2_000_000
_MAX_FLOAT32_ROWS = 2**23  # Sums of counts stay exact in float32.


class BootstrapScores(NamedTuple):
    """Metrics with one resample per index of the first axis. A metric without support in a resample is NaN."""

    macro_f1: Array
    accuracy: Array
    class_f1: Array


def run_bootstrap(
    encoded_tasks: Sequence[EncodedLabels], dialogue_indices: IdArray, resample_count: int, seed: int, min_support: int
) -> list[BootstrapScores]:
    """Score each of `encoded_tasks` on the same resamples. Class counts are computed once per dialogue, then summed."""
    dialogue_count = int(dialogue_indices.max()) + 1
    count_blocks = [
        _count_by_dialogue(encoded_labels, dialogue_indices, dialogue_count) for encoded_labels in encoded_tasks
    ]
    dtype = np.float32 if len(dialogue_indices) < _MAX_FLOAT32_ROWS else np.float64
    counts = np.hstack(count_blocks).astype(dtype)
    rng = np.random.default_rng(seed)
    batch_size = max(1, _MAX_BATCH_ELEMENTS // dialogue_count)
    batch_totals = []
    for start in range(0, resample_count, batch_size):
        dialogue_weights = [
            np.bincount(rng.integers(dialogue_count, size=dialogue_count), minlength=dialogue_count)
            for _ in range(min(batch_size, resample_count - start))
        ]
        batch_totals.append(np.array(dialogue_weights, dtype) @ counts)
    block_offsets = np.cumsum([block.shape[1] for block in count_blocks])[:-1]
    total_blocks = np.split(np.vstack(batch_totals).astype(float), block_offsets, axis=1)
    return [
        _score_resamples(ClassCounts(*np.split(totals, 3, axis=1)), encoded_labels, min_support)
        for totals, encoded_labels in zip(total_blocks, encoded_tasks, strict=True)
    ]


def compute_confidence_interval(samples: Array) -> list[float] | None:
    """Return the percentile interval of the bootstrap `samples`, or None if all are NaN."""
    samples = samples[~np.isnan(samples)]
    tail_probability = (1 - CONFIDENCE_LEVEL) / 2
    return np.quantile(samples, [tail_probability, 1 - tail_probability]).tolist() if len(samples) else None


def compute_p_value(differences: Array, observed_difference: float) -> float:
    """Return the two-sided p-value of a paired bootstrap test. Ties count against significance."""
    differences = differences[~np.isnan(differences)]
    exceeds_observed_mask = np.abs(differences - observed_difference) >= abs(observed_difference) - 1e-12
    return float((1 + exceeds_observed_mask.sum()) / (1 + len(differences)))


def _count_by_dialogue(encoded_labels: EncodedLabels, dialogue_indices: IdArray, dialogue_count: int) -> Array:
    """Return a row per dialogue, with the three fields of `ClassCounts` concatenated."""
    predictions, references, class_count = encoded_labels
    true_positive_ids = np.where(predictions == references, references, class_count)
    flat_counts = (
        np.bincount(dialogue_indices * (class_count + 1) + label_ids, minlength=dialogue_count * (class_count + 1))
        for label_ids in (true_positive_ids, predictions, references)
    )
    return np.hstack([counts.reshape(dialogue_count, -1)[:, :class_count] for counts in flat_counts])


def _score_resamples(counts: ClassCounts, encoded_labels: EncodedLabels, min_support: int) -> BootstrapScores:
    has_support = counts.support > 0
    original_support = np.bincount(encoded_labels.references, minlength=encoded_labels.class_count)
    class_mask = compute_class_mask(original_support, min_support) & has_support
    f1 = compute_f1(counts)
    return BootstrapScores(
        macro_f1=np.where(class_mask.any(1), divide_or_zero((f1 * class_mask).sum(1), class_mask.sum(1)), np.nan),
        accuracy=counts.true_positives.sum(1) / counts.support.sum(1),
        class_f1=np.where(has_support, f1, np.nan),
    )
