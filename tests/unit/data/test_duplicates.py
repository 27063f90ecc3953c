import numpy as np

from estkit.data.duplicates import assign_splits, compute_minhash, group_near_duplicates
from estkit.types import CUSTOMER, SPLITS, Dialogue, Turn


def test_near_duplicates_are_assigned_to_same_split():
    code_points = np.random.default_rng(0).integers(0x4E00, 0x6000, (100, 60))
    texts = ["".join(map(chr, row)) for row in code_points]
    texts += [f"你好！{text[:-2]}" for text in texts]
    signatures = np.array([compute_minhash(Dialogue("", [Turn(CUSTOMER, text)])) for text in texts])
    splits = assign_splits(list(map(str, range(200))), group_near_duplicates(signatures), [None] * 200)
    assert splits[:100] == splits[100:]
    assert [splits.count(split) for split in SPLITS] == [160, 20, 20]
