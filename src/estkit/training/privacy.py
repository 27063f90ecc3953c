"""Keeps private training text out of a TF-IDF vocabulary, whose keys spell out characters and character bigrams."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from estkit.data.sources import SourceLoader
from estkit.models.tfidf import extract_features
from estkit.text.normalization import normalize_text

_MIN_DISTINCT_TEXTS = 5


def find_shareable_features(texts: Sequence[str]) -> np.ndarray:
    """Return the feature keys that occur both in the public corpus and in several distinct `texts`."""
    keys, counts = np.unique(extract_features(list(set(texts)))[1], return_counts=True)
    return np.intersect1d(keys[counts >= _MIN_DISTINCT_TEXTS], _load_public_features(), assume_unique=True)


@cache
def _load_public_features() -> np.ndarray:
    texts = {turn.text for dialogue in SourceLoader().stream("est:train") for turn in dialogue.turns}
    return np.unique(extract_features(list(map(normalize_text, texts)))[1])
