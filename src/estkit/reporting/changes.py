"""Tests the latest period against the previous one.

The significance levels of the four families of tests add up to 0.05, which bounds the probability that a report on
unchanged data has any change.
"""

from collections.abc import Iterator, Mapping
from copy import replace
from math import sqrt
from typing import Literal

from estkit.reporting.examples import ExampleLoader
from estkit.reporting.findings import Change
from estkit.reporting.periods import PeriodCounts
from estkit.reporting.proportions import Proportion
from estkit.reporting.topic_statistics import TopicCounts, TopicStatistics

_SIGNIFICANCE_LEVEL = 0.01
"""The level of each of three families: the overall rate, the groups and the topics."""
_EMERGING_CONFIRMATION_LEVEL = 0.05
_MIN_Z_SCORE = 1.8
_MIN_GROUP_SIZE = 5
_MIN_DUPLICATE_FRACTION = 0.5
_MAX_CHANGES = 30

type _Measure = Literal["ended_badly", "volume"]
_MEASURES: tuple[_Measure, ...] = ("volume", "ended_badly")


def detect_changes(
    totals: PeriodCounts,
    groups_by_field: Mapping[str, Mapping[str, PeriodCounts]],
    topic_statistics: TopicStatistics,
    loader: ExampleLoader,
) -> list[Change]:
    """Return the significant changes, by descending number of affected dialogues.

    Args:
        totals: The counts of all dialogues.
        groups_by_field: The counts by metadata field and group.
        topic_statistics: The counts by topic.
        loader: The source of examples.
    """
    changes = [
        *filter(None, [_test_change(totals.previous, totals.latest, _SIGNIFICANCE_LEVEL)]),
        *_iter_group_changes(groups_by_field),
        *_iter_topic_changes(totals, topic_statistics, loader),
    ]
    return sorted(changes, key=lambda change: -abs(change.excess))[:_MAX_CHANGES]


def _iter_group_changes(groups_by_field: Mapping[str, Mapping[str, PeriodCounts]]) -> Iterator[Change]:
    for field, groups in groups_by_field.items():
        names = [
            name
            for name, counts in groups.items()
            if min(counts.previous.total, counts.latest.total) >= _MIN_GROUP_SIZE
        ]
        test_count = len(groups_by_field) * len(names)
        for name in names:
            if change := _test_change(groups[name].previous, groups[name].latest, _SIGNIFICANCE_LEVEL, test_count):
                yield replace(change, kind="group", name=name, field=field)


def _iter_topic_changes(totals: PeriodCounts, statistics: TopicStatistics, loader: ExampleLoader) -> Iterator[Change]:
    def test_topic(topic: TopicCounts, measure: _Measure, level: float, test_count: int = 1) -> Change | None:
        previous, latest, examples = topic.counts.previous, topic.counts.latest, topic.latest_negative_examples
        if measure == "volume":
            previous = Proportion(previous.total, totals.previous.total)
            latest, examples = Proportion(latest.total, totals.latest.total), topic.latest_examples
        if change := _test_change(previous, latest, level, test_count):
            change.kind, change.name, change.phrases, change.measure = topic.kind, topic.name, topic.phrases, measure
            change.examples = loader.load_examples(examples, topic.phrases) if change.excess > 0 else []
        return change

    duplicate_indices = set[int]()
    for topic in statistics.emerging_topics:
        # The permutation test pools several earlier periods, so the increase must also hold against the previous one.
        change = test_topic(topic, "volume", _EMERGING_CONFIRMATION_LEVEL)
        if change and change.excess > 0:
            yield replace(change, p_value=topic.p_value)
            min_count = _MIN_DUPLICATE_FRACTION * topic.counts.latest.total
            duplicate_indices.update(index for index, count in topic.overlap_counts.items() if count >= min_count)
    topics = [*statistics.topics, *statistics.categories.values()]
    for index, topic in enumerate(topics):
        for measure in _MEASURES:
            change = test_topic(topic, measure, _SIGNIFICANCE_LEVEL, len(_MEASURES) * len(topics))
            if change and not (index in duplicate_indices and measure == "volume" and change.excess > 0):
                yield change


def _test_change(previous: Proportion, latest: Proportion, level: float, test_count: int = 1) -> Change | None:
    """Return an overall change if Fisher's exact test is significant at `level`, after the Bonferroni correction."""
    if not previous.total or not latest.total:
        return None
    pooled_value = (previous.count + latest.count) / (previous.total + latest.total)
    standard_error = sqrt(pooled_value * (1 - pooled_value) * (1 / previous.total + 1 / latest.total))
    if abs(latest.value - previous.value) <= _MIN_Z_SCORE * standard_error:  # Avoids most exact tests, which are slow.
        return None
    from scipy.stats import fisher_exact

    table = [[proportion.count, proportion.total - proportion.count] for proportion in (previous, latest)]
    p_value = float(fisher_exact(table).pvalue) * test_count
    if p_value > level:
        return None
    excess = latest.count - latest.total * previous.value
    return Change("overall", "", None, "ended_badly", previous, latest, excess, p_value, phrases=[], examples=[])
