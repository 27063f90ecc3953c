"""Groups near-duplicate dialogues in linear time with MinHash LSH, and assigns each group to one split."""

import re
from collections.abc import Sequence
from zlib import crc32

import numpy as np

from estkit.types import Dialogue, Split

_SPLIT_FRACTIONS: dict[Split, float] = {"test": 0.1, "validation": 0.1, "train": 0.8}
_HASH_COUNT = 48
_BAND_SIZE = 3
_SIMILARITY_THRESHOLD = 0.6
_HASH_MULTIPLIERS = np.array(
    [crc32(b"%d" % index) * 0x9E3779B97F4A7C15 % 2**64 | 1 for index in range(_HASH_COUNT)], np.uint64
)
_FNV_PRIME = np.uint64(0x100000001B3)


def compute_minhash(dialogue: Dialogue) -> np.ndarray:
    """Compute the MinHash signature of the character 4-grams in the customer turns of `dialogue`."""
    text = re.sub(r"[\W\d_]+", "", "".join(turn.text for _, turn in dialogue.iter_customer_turns()).lower())
    code_points = np.frombuffer(text.ljust(4).encode("utf-32-le"), np.uint32).astype(np.uint64)
    ngram_hashes = code_points[:-3]
    for next_code_points in (code_points[1:-2], code_points[2:-1], code_points[3:]):
        ngram_hashes = ngram_hashes * _FNV_PRIME + next_code_points
    ngram_hashes ^= ngram_hashes >> np.uint64(29)
    return np.asarray((ngram_hashes[:, None] * _HASH_MULTIPLIERS).min(0) >> np.uint64(32), np.uint32)


def group_near_duplicates(signatures: np.ndarray) -> np.ndarray:
    """Return a group id for each row of `signatures`: the lowest row index among its near-duplicates."""
    parents = list(range(len(signatures)))

    def find_root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    for band_start in range(0, _HASH_COUNT, _BAND_SIZE):
        band_hashes = signatures[:, band_start : band_start + _BAND_SIZE] @ _HASH_MULTIPLIERS[:_BAND_SIZE]
        _, first_indices, bucket_ids = np.unique(band_hashes, return_index=True, return_inverse=True)
        representatives = first_indices[bucket_ids]
        is_similar = (signatures == signatures[representatives]).mean(1) >= _SIMILARITY_THRESHOLD
        for index in np.flatnonzero(is_similar & (representatives != np.arange(len(signatures)))).tolist():
            lower_root, higher_root = sorted((find_root(index), find_root(int(representatives[index]))))
            parents[higher_root] = lower_root
    return np.array([find_root(index) for index in range(len(parents))])


def assign_splits(
    dialogue_ids: Sequence[str], group_ids: np.ndarray, declared_splits: Sequence[Split | None]
) -> list[Split]:
    """Split dialogues 8:1:1 by group, deterministically.

    Args:
        dialogue_ids: The id of each dialogue. Their hashes order the groups.
        group_ids: The result of `group_near_duplicates`.
        declared_splits: The fixed split of each dialogue, or None. It also applies to undeclared members of its group.

    Returns:
        The split of each dialogue.
    """
    declarations: list[tuple[int, Split | None]] = list(zip(group_ids.tolist(), declared_splits, strict=True))
    split_by_group = {group_id: split for group_id, split in declarations if split}
    group_sizes = np.bincount(group_ids)
    unassigned_groups = sorted(
        set(group_ids.tolist()) - split_by_group.keys(), key=lambda group_id: crc32(dialogue_ids[group_id].encode())
    )
    unassigned_count = group_sizes[unassigned_groups].sum()
    capacities = {split: round(fraction * unassigned_count) for split, fraction in _SPLIT_FRACTIONS.items()}
    for group_id in unassigned_groups:
        available_splits = [split for split, capacity in capacities.items() if group_sizes[group_id] <= capacity]
        split_by_group[group_id] = available_splits[0] if available_splits else "train"
        capacities[split_by_group[group_id]] -= group_sizes[group_id]
    return [split or split_by_group[group_id] for group_id, split in declarations]
