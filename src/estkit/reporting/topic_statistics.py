"""Fits topics on a sample of the dialogues, and then counts all dialogues by topic."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched
from random import Random
from typing import NamedTuple

import numpy as np

from estkit.reporting.emerging_topics import find_emerging_groups
from estkit.reporting.examples import ExampleHeap, ExampleLoader
from estkit.reporting.findings import Topic, TopicKind
from estkit.reporting.periods import LATEST, PeriodCounts
from estkit.reporting.proportions import Proportion
from estkit.reporting.rules import CustomRules
from estkit.reporting.terms import extract_dialogue_terms
from estkit.reporting.topics import NO_TOPIC, TopicModel, Vocabulary
from estkit.types import Dialogue

EMERGING_SIGNIFICANCE_LEVEL = 0.02
_MAX_STRATUM_SIZE = 4000
_BASELINE_PERIOD_COUNT = 4
_LATEST_STRATUM, _BASELINE_STRATUM, _OTHER_STRATUM = range(3)
_BATCH_SIZE = 2000
_MAX_EXAMPLES = 3
_MAX_DRIVERS = 10
_NAME_PHRASE_COUNT = 3
_MAX_CATEGORY_PHRASES = 4
_INFORMATIVE_TERM_COUNT = 8


class DialogueFeatures(NamedTuple):
    """What topic counts need to know about the spooled dialogue at `offset`. `terms` are from its unmasked text."""

    offset: int
    terms: list[str]
    categories: list[str]
    ended_badly: bool
    period_index: int | None


class DialogueSampler:
    """A seeded reservoir sample of each of three strata: the latest period, its baseline, and all other dialogues."""

    def __init__(self) -> None:
        self._rng, self._stratum_sizes = Random(0), Counter[int]()
        self._offsets_by_stratum: dict[int, list[int]] = defaultdict(list)

    def add_dialogue(self, offset: int, period_index: int | None) -> None:
        """Offer the spooled dialogue at `offset`."""
        if period_index is None or period_index > _BASELINE_PERIOD_COUNT:
            stratum = _OTHER_STRATUM
        else:
            stratum = _LATEST_STRATUM if period_index == LATEST else _BASELINE_STRATUM
        self._stratum_sizes[stratum] += 1
        offsets = self._offsets_by_stratum[stratum]
        if len(offsets) < _MAX_STRATUM_SIZE:
            offsets.append(offset)
        elif (index := self._rng.randrange(self._stratum_sizes[stratum])) < _MAX_STRATUM_SIZE:
            offsets[index] = offset

    def list_sample(self) -> list[tuple[int, int]]:
        """Return the offset and the stratum of each sampled dialogue, in input order."""
        return sorted((offset, stratum) for stratum, offsets in self._offsets_by_stratum.items() for offset in offsets)


@dataclass
class TopicCounts:
    """The dialogues of one topic or category.

    Attributes:
        negative_examples: Dialogues that ended badly.
        latest_examples: Dialogues of the latest period.
        latest_negative_examples: Dialogues that are both.
        term_indices: The terms that define an emerging topic.
        p_value: The significance of an emerging topic.
        overlap_counts: For an emerging topic, the number of its latest dialogues by index of discovered topic.
    """

    name: str
    kind: TopicKind
    phrases: list[str]
    counts: PeriodCounts = field(default_factory=PeriodCounts)
    negative_examples: ExampleHeap = field(default_factory=lambda: ExampleHeap(_MAX_EXAMPLES))
    latest_examples: ExampleHeap = field(default_factory=lambda: ExampleHeap(_MAX_EXAMPLES))
    latest_negative_examples: ExampleHeap = field(default_factory=lambda: ExampleHeap(_MAX_EXAMPLES))
    term_indices: list[int] = field(default_factory=list)
    p_value: float = 1.0
    overlap_counts: Counter[int] = field(default_factory=Counter)

    def add_dialogue(self, features: DialogueFeatures, relevance: float) -> None:
        """Count a dialogue. Those with the highest `relevance` become examples."""
        self.counts.add_dialogue(features.ended_badly, features.period_index)
        if features.ended_badly:
            self.negative_examples.add_dialogue(relevance, features.offset)
        if features.period_index == LATEST:
            self.latest_examples.add_dialogue(relevance, features.offset)
            if features.ended_badly:
                self.latest_negative_examples.add_dialogue(relevance, features.offset)


class TopicStatistics:
    """The discovered topics, the emerging topics and the categories of a report.

    Args:
        sample: Each sampled dialogue with its stratum. Phrases come only from these, so they are masked if these are.
        rules: The categories.
    """

    def __init__(self, sample: Iterable[tuple[Dialogue, int]], rules: CustomRules) -> None:
        documents, stratum_list = [], []
        for dialogue, stratum in sample:
            documents.append(extract_dialogue_terms(dialogue))
            stratum_list.append(stratum)
        vocabulary, strata = Vocabulary.fit(documents), np.array(stratum_list)
        term_matrix = vocabulary.encode(documents)
        self._model = TopicModel.fit(vocabulary, term_matrix)
        self.topics = [_create_topic_counts("topic", phrases) for phrases in self._model.phrases]
        self.categories = {
            name: TopicCounts(name, "category", list(definition.get("phrases", ()))[:_MAX_CATEGORY_PHRASES])
            for name, definition in rules.categories.items()
        }
        self.emerging_topics: list[TopicCounts] = []
        compared_indices = np.flatnonzero(strata != _OTHER_STRATUM)
        compared_matrix, is_latest = term_matrix[compared_indices], strata[compared_indices] == _LATEST_STRATUM
        for group in find_emerging_groups(compared_matrix, is_latest, EMERGING_SIGNIFICANCE_LEVEL):
            is_member = compared_matrix[:, group.term_indices].sum(axis=1) > 0
            if phrases := vocabulary.select_phrases(compared_matrix[is_member & is_latest]):
                topic = _create_topic_counts("emerging_topic", phrases)
                topic.term_indices, topic.p_value = group
                self.emerging_topics.append(topic)

    def count_dialogues(self, dialogue_features: Iterable[DialogueFeatures]) -> Iterator[str | None]:
        """Count each dialogue, and yield the name of its discovered topic, or None."""
        for batch in batched(dialogue_features, _BATCH_SIZE, strict=False):
            term_matrix = self._model.vocabulary.encode(features.terms for features in batch)
            assignments, similarities = self._model.assign_topics(term_matrix)
            # The dialogues that are most similar to a centroid have one or two terms, and are poor examples.
            relevances = similarities * np.minimum(1, np.diff(term_matrix.indptr) / _INFORMATIVE_TERM_COUNT)
            for topic in self.emerging_topics:
                match_counts = term_matrix[:, topic.term_indices].sum(axis=1)
                for index in np.flatnonzero(match_counts).tolist():
                    topic.add_dialogue(batch[index], match_counts[index] + 1 / len(batch[index].terms))
                    topic.overlap_counts[int(assignments[index])] += batch[index].period_index == LATEST
            for features, topic_index, relevance in zip(batch, assignments.tolist(), relevances.tolist(), strict=True):
                for name in features.categories:
                    self.categories[name].add_dialogue(features, relevance)
                if topic_index != NO_TOPIC:
                    self.topics[topic_index].add_dialogue(features, relevance)
                yield None if topic_index == NO_TOPIC else self.topics[topic_index].name

    def rank_topics(self, overall: Proportion, loader: ExampleLoader) -> tuple[list[Topic], list[Topic]]:
        """Return the drivers, and all topics and categories, by descending excess over the `overall` rate."""

        def compute_excess(topic: TopicCounts) -> float:
            return topic.counts.overall.total * (topic.counts.overall.shrink_toward(overall.value) - overall.value)

        drivers: list[Topic] = []
        topics: list[Topic] = []
        candidates = [*self.categories.values(), *(topic for topic in self.topics if topic.counts.overall.total)]
        for candidate in sorted(candidates, key=compute_excess, reverse=True):
            proportion = candidate.counts.overall
            is_driver = proportion.value > overall.value and len(drivers) < _MAX_DRIVERS
            has_examples = is_driver or candidate.kind == "category"
            topic = Topic(
                name=candidate.name,
                kind=candidate.kind,
                phrases=candidate.phrases,
                volume=Proportion(proportion.total, overall.total),
                ended_badly=proportion,
                lift=proportion.value / (overall.value or 1),
                excess=compute_excess(candidate),
                examples=loader.load_examples(candidate.negative_examples, candidate.phrases) if has_examples else [],
            )
            topics.append(topic)
            if is_driver:
                drivers.append(topic)
        return drivers, topics


def _create_topic_counts(kind: TopicKind, phrases: Sequence[str]) -> TopicCounts:
    return TopicCounts(" · ".join(phrases[:_NAME_PHRASE_COUNT]), kind, list(phrases))
