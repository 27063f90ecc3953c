"""Ranking metrics: average precision and Spearman's rank correlation."""

import numpy as np

from estkit.metrics.classification import Array


def compute_average_precision(scores: Array, is_positive: Array) -> float | None:
    """Return the average precision of `scores`, or None without positives. Tied scores share one threshold."""
    if not is_positive.any():
        return None
    threshold_indices = np.unique(-scores, return_inverse=True)[1]
    positive_counts = np.bincount(threshold_indices, is_positive)
    precisions = positive_counts.cumsum() / np.bincount(threshold_indices).cumsum()
    return float(precisions @ positive_counts / positive_counts.sum())


def compute_spearman(first_values: Array, second_values: Array) -> float | None:
    """Return Spearman's rank correlation of two arrays, or None if either is constant."""
    ranks = [_compute_average_ranks(first_values), _compute_average_ranks(second_values)]
    return float(np.corrcoef(ranks)[0, 1]) if all(map(np.ptp, ranks)) else None


def _compute_average_ranks(values: Array) -> Array:
    _, unique_indices, tie_counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((tie_counts.cumsum() - (tie_counts - 1) / 2)[unique_indices])
