"""Discovers topics by spherical k-means on TF-IDF vectors."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from math import sqrt

import numpy as np
from scipy.sparse import csr_array

NO_TOPIC = -1
_MIN_DOCUMENT_FREQUENCY = 3
_MAX_VOCABULARY_SIZE = 20_000
_MAX_TOPICS = 80
_PAIR_WEIGHT = 0.6
_MIN_SIMILARITY = 0.1
_MAX_ITERATIONS = 15
_INITIALIZATION_TRIALS = 8
_MAX_PHRASES = 4
_MIN_PHRASE_SCORE_RATIO = 0.05
_MIN_PAIR_COVERAGE = 0.5
_MIN_PHRASE_COUNT = 2


@dataclass
class Vocabulary:
    """The terms that occur in at least `_MIN_DOCUMENT_FREQUENCY` documents.

    Attributes:
        index_by_key: The column of each term.
        phrases: The most frequent surface form of each term.
        document_frequencies: The number of documents with each term.
        weights: The inverse document frequency of each term, reduced for a pair of words.
    """

    index_by_key: dict[str, int]
    phrases: list[str]
    document_frequencies: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, documents: Sequence[Mapping[str, str]]) -> Vocabulary:
        """Build the vocabulary of `documents`, each of which maps term keys to surface forms."""
        key_counts = Counter(chain.from_iterable(documents)).most_common(_MAX_VOCABULARY_SIZE)
        count_by_key = {key: count for key, count in key_counts if count >= _MIN_DOCUMENT_FREQUENCY}
        form_counts = Counter(item for document in documents for item in document.items() if item[0] in count_by_key)
        phrase_by_key = dict(item for item, _ in reversed(form_counts.most_common()))
        frequencies = np.array(list(count_by_key.values()), np.float32)
        weights = np.log((len(documents) + 1) / frequencies) * [
            _PAIR_WEIGHT if " " in key else 1 for key in count_by_key
        ]
        return cls(
            index_by_key={key: index for index, key in enumerate(count_by_key)},
            phrases=[phrase_by_key[key] for key in count_by_key],
            document_frequencies=frequencies,
            weights=weights.astype(np.float32),
        )

    def encode(self, documents: Iterable[Collection[str]]) -> csr_array:
        """Return the binary matrix of `documents` by terms. A document is a collection of distinct term keys."""
        index_by_key = self.index_by_key
        rows = [[index_by_key[key] for key in document if key in index_by_key] for document in documents]
        indices = np.fromiter(chain.from_iterable(rows), np.int32)
        row_offsets = np.cumsum([0, *map(len, rows)], dtype=np.int32)
        return csr_array((np.ones(len(indices), np.float32), indices, row_offsets), (len(rows), len(index_by_key)))

    def compute_vectors(self, term_matrix: csr_array) -> csr_array:
        """Return the TF-IDF vectors, of unit length, of the rows of `term_matrix`."""
        vectors = term_matrix.copy()
        vectors.data = self.weights[vectors.indices]
        vectors.data /= np.repeat(np.sqrt(term_matrix @ self.weights**2), np.diff(vectors.indptr))
        return vectors

    def select_phrases(self, member_matrix: csr_array) -> list[str]:
        """Return the phrases that are most frequent in and specific to the documents in `member_matrix`."""
        keys, member_counts = list(self.index_by_key), member_matrix.sum(axis=0)
        scores = member_counts**1.5 / self.document_frequencies**0.5
        indices = [
            index
            for index in np.argsort(-scores, kind="stable")[: 10 * _MAX_PHRASES].tolist()
            if member_counts[index] >= _MIN_PHRASE_COUNT and scores[index] > _MIN_PHRASE_SCORE_RATIO * scores.max()
        ]
        phrases: list[str] = []
        used_stems: set[str] = set()
        for index in indices:
            # A word is replaced by a pair that accounts for most of its occurrences. One Han character is not readable.
            is_character = len(self.phrases[index]) == 1
            min_count = 0 if is_character else _MIN_PAIR_COVERAGE * member_counts[index]
            pair_indices = (
                other
                for other in indices
                if other != index and keys[index] in keys[other].split() and member_counts[other] >= min_count
            )
            phrase_index = next(pair_indices, index)
            phrase, stems = self.phrases[phrase_index], keys[phrase_index].split()
            is_repeated = not used_stems.isdisjoint(stems) or any(
                phrase in other or other in phrase for other in phrases
            )
            if len(phrase) > 1 and not is_repeated:
                phrases.append(phrase)
                used_stems.update(stems)
        return phrases[:_MAX_PHRASES]


@dataclass
class TopicModel:
    """Assigns each document to at most one topic.

    Attributes:
        vocabulary: The terms.
        centroids: A unit vector for each topic, of shape (terms, topics).
        phrases: The phrases that describe each topic.
    """

    vocabulary: Vocabulary
    centroids: np.ndarray
    phrases: list[list[str]]

    @classmethod
    def fit(cls, vocabulary: Vocabulary, term_matrix: csr_array, topic_count: int | None = None) -> TopicModel:
        """Cluster the rows of `term_matrix` deterministically. `topic_count` defaults to sqrt(rows / 2)."""
        term_matrix = term_matrix[np.diff(term_matrix.indptr) > 0]
        if not term_matrix.shape[0]:
            return cls(vocabulary, np.zeros((term_matrix.shape[1], 0), np.float32), [])
        topic_count = topic_count or min(_MAX_TOPICS, round(sqrt(term_matrix.shape[0] / 2)))
        centroids = _run_kmeans(vocabulary.compute_vectors(term_matrix), topic_count)
        assignments, _ = cls(vocabulary, centroids, []).assign_topics(term_matrix)
        phrases_by_topic = {}
        for topic in range(centroids.shape[1]):
            members = term_matrix[assignments == topic]
            if members.shape[0] >= _MIN_DOCUMENT_FREQUENCY and (phrases := vocabulary.select_phrases(members)):
                phrases_by_topic[topic] = phrases
        return cls(vocabulary, centroids[:, list(phrases_by_topic)], list(phrases_by_topic.values()))

    def assign_topics(self, term_matrix: csr_array) -> tuple[np.ndarray, np.ndarray]:
        """Return the topic of each row of `term_matrix`, or `NO_TOPIC`, and its cosine similarity to that topic."""
        if not self.centroids.size:
            return np.full(term_matrix.shape[0], NO_TOPIC), np.zeros(term_matrix.shape[0])
        similarities = self.vocabulary.compute_vectors(term_matrix) @ self.centroids
        max_similarities = similarities.max(axis=1)
        return np.where(max_similarities >= _MIN_SIMILARITY, similarities.argmax(axis=1), NO_TOPIC), max_similarities


def _run_kmeans(vectors: csr_array, cluster_count: int) -> np.ndarray:
    """Return the centroids of the unit `vectors`, of shape (terms, clusters)."""
    centroids = _initialize_centroids(vectors, cluster_count)
    row_indices, assignments = np.arange(vectors.shape[0]), None
    for _ in range(_MAX_ITERATIONS):
        similarities = vectors @ centroids
        previous_assignments, assignments = assignments, similarities.argmax(axis=1)
        if np.array_equal(assignments, previous_assignments):
            break
        is_member = (similarities.max(axis=1) > 0).astype(np.float32)
        membership = csr_array((is_member, (assignments, row_indices)), (centroids.shape[1], len(row_indices)))
        centroids = _normalize_columns((membership @ vectors).toarray().T)
    return centroids


def _initialize_centroids(vectors: csr_array, cluster_count: int) -> np.ndarray:
    """Select centroids greedily, among the mean vectors of the documents with each frequent term."""
    vectors_by_term = vectors.T.tocsr()
    term_indices = np.argsort(-(vectors_by_term**2).sum(axis=1), kind="stable")[
        : _INITIALIZATION_TRIALS * cluster_count
    ]
    candidates = _normalize_columns((vectors_by_term[term_indices] @ vectors).toarray().T)
    gains = np.ascontiguousarray((vectors @ candidates).T)
    selected_indices = []
    for _ in range(cluster_count):
        total_gains = gains.sum(axis=1)
        if total_gains.max() <= 0:
            break
        selected_indices.append(total_gains.argmax())
        gains -= gains[selected_indices[-1]].copy()
        np.maximum(gains, 0, out=gains)
    return np.ascontiguousarray(candidates[:, selected_indices])


def _normalize_columns(matrix: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-9))
