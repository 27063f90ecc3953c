"""The convolution windows of the student, which runs on the concatenated tokens of a batch without padding."""

import numpy as np


def build_window_indices(lengths: np.ndarray, layer_index: int) -> np.ndarray:
    """Return the indices of each token's left neighbor, itself and its right neighbor, with shape (tokens, 3).

    The dilation is 2 ** `layer_index`. A neighbor outside the token's own sequence has the index `lengths.sum()`,
    where the caller appends a zero row.
    """
    end_offsets = np.cumsum(lengths)
    indices = np.arange(end_offsets[-1])[:, None] + np.array([-1, 0, 1]) * 2**layer_index
    in_bounds_mask = (indices >= np.repeat(end_offsets - lengths, lengths)[:, None]) & (
        indices < np.repeat(end_offsets, lengths)[:, None]
    )
    return np.where(in_bounds_mask, indices, end_offsets[-1])
