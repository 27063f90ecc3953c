"""A linear classifier on TF-IDF features: characters, character bigrams and words."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np

_WORD_PATTERN = re.compile(r"[a-z]{3,}")
_CHARACTER_BITS = 21
_KEY_BITS = 2 * _CHARACTER_BITS + 1
_CHUNK_SIZE = 1 << 16  # A text index and a feature key share one int64, so the index must be below 2 ** 20.


class TfidfClassifier(NamedTuple):
    """The field names are keys in heads.safetensors."""

    keys: np.ndarray
    """The sorted feature keys of the vocabulary."""
    idf: np.ndarray
    weight: np.ndarray
    bias: np.ndarray

    def compute_logits(self, texts: Sequence[str]) -> np.ndarray:
        """Return the logits of the normalized `texts`, with shape (texts, labels)."""
        rows, columns, values = compute_tfidf(texts, self.keys, self.idf)
        sums = [np.bincount(rows, weights[columns] * values, len(texts)) for weights in self.weight]
        return np.asarray(np.stack(sums, axis=1) + self.bias, np.float32)


def extract_features(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the text index and the key of each distinct feature of each normalized text."""
    chunk_offsets = range(0, len(texts) or 1, _CHUNK_SIZE)
    chunks = [_extract_packed_features(texts[start : start + _CHUNK_SIZE]) for start in chunk_offsets]
    text_indices = [
        start + (packed_keys >> _KEY_BITS) for start, packed_keys in zip(chunk_offsets, chunks, strict=True)
    ]
    return np.concatenate(text_indices), np.concatenate(chunks) & (1 << _KEY_BITS) - 1


def compute_tfidf(texts: Sequence[str], keys: np.ndarray, idf: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows, columns and values of the binary, L2-normalized TF-IDF matrix of `texts`."""
    rows, feature_keys = extract_features(texts)
    columns = np.searchsorted(keys, feature_keys)
    is_known = columns < len(keys)
    is_known[is_known] = keys[columns[is_known]] == feature_keys[is_known]
    rows, columns = rows[is_known], columns[is_known]
    values = idf[columns].astype(np.float32)
    return rows, columns, values / np.sqrt(np.bincount(rows, values**2, len(texts)))[rows]


def _extract_packed_features(texts: Sequence[str]) -> np.ndarray:
    """Return the sorted, distinct values of `text_index << _KEY_BITS | feature_key`."""
    delimited_texts = [f"\x02{text}\x03" for text in texts]
    code_points = np.frombuffer("".join(delimited_texts).encode("utf-32-le"), np.uint32).astype(np.int64)
    index_bits = np.repeat(np.arange(len(texts)) << _KEY_BITS, list(map(len, delimited_texts)))
    bigrams = (index_bits[1:] | code_points[:-1] << _CHARACTER_BITS | code_points[1:])[code_points[1:] != 2]
    words = [
        index << _KEY_BITS | 1 << _KEY_BITS - 1 | crc32(word.encode())
        for index, text in enumerate(delimited_texts)
        for word in _WORD_PATTERN.findall(text)
    ]
    packed_keys = np.sort(
        np.concatenate([(index_bits | code_points)[code_points > 3], bigrams, np.array(words, np.int64)])
    )
    return packed_keys[np.diff(packed_keys, prepend=-1) != 0]
