"""Finds groups of co-occurring terms that are concentrated in the latest period, with a permutation test.

A new problem is too small to become a k-means cluster, and its wording varies too much for a test of single terms. The
search is a scan statistic: it is repeated with permuted periods, so the p-value accounts for the selection of terms.
"""

from collections.abc import Iterator
from functools import cache
from math import log
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import rel_entr

_PERMUTATION_COUNT = 199
_MIN_TERM_SCORE = 4.5
_MAX_CANDIDATE_TERMS = 60
_MAX_SEED_TERMS = 12
_MIN_SHARED_DOCUMENTS = 2
_MIN_SHARED_FRACTION = 0.2
_MAX_DUPLICATE_FRACTION = 0.4


class TermGroup(NamedTuple):
    """A topic whose documents are those with any of `term_indices`. `p_value` is adjusted for the search."""

    term_indices: list[int]
    p_value: float


class _ScoredGroup(NamedTuple):
    score: float
    term_indices: list[int]
    document_bits: int


def find_emerging_groups(term_matrix: csr_array, is_latest: np.ndarray, significance_level: float) -> list[TermGroup]:
    """Return the groups of terms that are more frequent in the latest period than chance explains.

    Args:
        term_matrix: A binary matrix of documents by terms.
        is_latest: Whether each document is in the latest period.
        significance_level: The probability of returning any group if `is_latest` is independent of the text.

    Returns:
        Groups with mostly different documents, the most significant first. The result is deterministic.
    """
    if is_latest.all() or not is_latest.any():
        return []
    search = _GroupSearch(term_matrix)
    groups = sorted(search.iter_groups(is_latest), reverse=True)
    if not groups:
        return []
    rng, exceedance_counts = np.random.default_rng(0), np.ones(len(groups))
    for _ in range(_PERMUTATION_COUNT):
        max_score = max((group.score for group in search.iter_groups(rng.permutation(is_latest))), default=0)
        exceedance_counts += [max_score >= group.score for group in groups]
        if exceedance_counts[0] > significance_level * (_PERMUTATION_COUNT + 1):
            return []
    group_by_members: dict[int, TermGroup] = {}
    for group, p_value in zip(groups, (exceedance_counts / (_PERMUTATION_COUNT + 1)).tolist(), strict=True):
        member_bits = group.document_bits & _pack_bits(is_latest)
        if p_value <= significance_level and not any(_are_duplicates(member_bits, bits) for bits in group_by_members):
            group_by_members[member_bits] = TermGroup(group.term_indices, p_value)
    return list(group_by_members.values())


def _are_duplicates(first_bits: int, second_bits: int) -> bool:
    min_size = min(first_bits.bit_count(), second_bits.bit_count())
    return (first_bits & second_bits).bit_count() >= _MAX_DUPLICATE_FRACTION * min_size


class _GroupSearch:
    """A greedy search. A set of documents is an int with one bit per document, and its score a log-likelihood ratio."""

    def __init__(self, term_matrix: csr_array) -> None:
        self._documents_by_term = term_matrix.T.tocsr()
        self._document_frequencies = np.diff(self._documents_by_term.indptr)
        self._get_document_bits = cache(lambda index: _pack_bits(self._documents_by_term[[index]].toarray() > 0))

    def iter_groups(self, is_latest: np.ndarray) -> Iterator[_ScoredGroup]:
        """Yield a group for each of the highest-scoring terms that no earlier group contains."""
        latest_fraction, latest_bits = float(is_latest.mean()), _pack_bits(is_latest)
        latest_counts = self._documents_by_term @ is_latest.astype(np.float32)
        expected_counts = self._document_frequencies * latest_fraction
        scores = rel_entr(latest_counts, expected_counts) + rel_entr(
            self._document_frequencies - latest_counts, self._document_frequencies - expected_counts
        )
        indices = np.flatnonzero((scores >= _MIN_TERM_SCORE) & (latest_counts > expected_counts))
        indices = indices[np.argsort(-scores[indices], kind="stable")[:_MAX_CANDIDATE_TERMS]]
        bits_by_term = {index: self._get_document_bits(index) for index in indices.tolist()}
        grouped_terms = set[int]()
        for index in indices[:_MAX_SEED_TERMS].tolist():
            if index not in grouped_terms:
                group = _ScoredGroup(float(scores[index]), [index], bits_by_term[index])
                group = _extend_group(group, bits_by_term, latest_bits, latest_fraction)
                grouped_terms.update(group.term_indices)
                yield group


def _extend_group(
    group: _ScoredGroup, bits_by_term: dict[int, int], latest_bits: int, latest_fraction: float
) -> _ScoredGroup:
    """Add terms that share documents of the latest period with `group`, for as long as its score increases."""
    while True:
        best_group, member_bits = group, group.document_bits & latest_bits
        for index, term_bits in bits_by_term.items():
            shared_count = (term_bits & member_bits).bit_count()
            if shared_count < _MIN_SHARED_DOCUMENTS:
                continue
            if shared_count >= _MIN_SHARED_FRACTION * (term_bits & latest_bits).bit_count():
                union_bits = group.document_bits | term_bits
                score = _compute_score((union_bits & latest_bits).bit_count(), union_bits.bit_count(), latest_fraction)
                if score > best_group.score and union_bits != group.document_bits:
                    best_group = _ScoredGroup(score, [*group.term_indices, index], union_bits)
        if best_group is group:
            return group
        group = best_group


def _compute_score(count: int, total: int, probability: float) -> float:
    """Return the binomial log-likelihood ratio of `count` in `total`, or 0 if `count` is not above its expectation."""
    if count <= total * probability:
        return 0.0
    remainder = total - count
    return count * log(count / (total * probability)) + remainder * log((remainder or 1) / (total * (1 - probability)))


def _pack_bits(mask: np.ndarray) -> int:
    return int.from_bytes(np.packbits(mask).tobytes())
