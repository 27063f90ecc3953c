"""Accumulates the statistics of the report, one dialogue at a time and in bounded memory."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from itertools import pairwise, product
from typing import NamedTuple

from estkit.errors import InputError
from estkit.labels import POLARITY_BY_EMOTION, STRATEGIES
from estkit.reporting.examples import ExampleHeap
from estkit.reporting.findings import UNASSIGNED, Breakdown, Group, StrategyRate
from estkit.reporting.outcomes import (
    OUTCOMES,
    collect_alert_rules,
    detect_outcomes,
    filter_informative_messages,
    get_polarity,
)
from estkit.reporting.periods import PeriodCounts
from estkit.reporting.proportions import Proportion
from estkit.reporting.selection import MAX_FIELDS, get_group_names
from estkit.text.dates import parse_date_candidates
from estkit.text.field_names import CUSTOMER_KINDS, FieldKind, classify_field
from estkit.types import Dialogue, Prediction, Row

_MAX_EXAMPLES_PER_OUTCOME = 50
_MAX_EXAMPLES_PER_ALERT = 20
_MAX_GROUPS_PER_FIELD = 2000


class DialogueContext(NamedTuple):
    """The spool offset of a dialogue, its date, and the index of its period."""

    offset: int
    day: date | None
    period_index: int | None


class ReportStatistics:
    """The counts and examples that do not depend on topics.

    Attributes:
        dialogue_count: The number of dialogues with a customer message.
        period_counts: The proportion of `ended_badly` among them.
        emotion_counts: The number of messages by emotion.
        transition_counts: The number of dialogues by final transition.
        outcome_counts: The number of dialogues by outcome.
        alert_counts: The number of dialogues by triggered alert rule.
        examples_by_outcome: The dialogues with the highest priority, for each outcome.
        examples_by_alert: The same for each of `phrase_alerts`, with the dialogues that ended badly first.
        daily_proportions: The proportion of `ended_badly` by date.
        polarity_counts_by_strategy: The number of customer messages by the preceding agent strategy, by whether the
            previous customer message was negative, and by polarity.
    """

    def __init__(self, phrase_alerts: Sequence[str], date_field_names: set[str]) -> None:
        self.dialogue_count = 0
        self.period_counts = PeriodCounts()
        self.emotion_counts = Counter[str | None]()
        self.transition_counts = Counter[str | None]()
        self.outcome_counts = Counter[str]()
        self.alert_counts = Counter[str]()
        self.examples_by_outcome = {outcome: ExampleHeap(_MAX_EXAMPLES_PER_OUTCOME) for outcome in OUTCOMES}
        self.examples_by_alert = {name: ExampleHeap(_MAX_EXAMPLES_PER_ALERT) for name in phrase_alerts}
        self.daily_proportions: dict[date, Proportion] = defaultdict(Proportion)
        self.polarity_counts_by_strategy: dict[str, dict[bool, Counter[str]]] = defaultdict(
            lambda: defaultdict(Counter)
        )
        self._date_field_names = date_field_names
        self._groups_by_field: dict[str, dict[str, PeriodCounts]] = {}
        self._assigned_counts_by_field: dict[str, PeriodCounts] = defaultdict(PeriodCounts)

    def add_dialogue(
        self, dialogue: Dialogue, rows: Sequence[Prediction], metadata: Row, context: DialogueContext
    ) -> bool:
        """Count `dialogue`, which has at least one of `rows`, and return whether it ended badly.

        Raises:
            InputError: One of `rows` has no EST emotion.
        """
        if any(row.get("emotion") not in POLARITY_BY_EMOTION for row in rows):
            raise InputError(
                "a report requires one of the EST emotions on every message",
                location=f"dialogue {dialogue.dialogue_id}",
            )
        self.dialogue_count += 1
        self.emotion_counts.update(row["emotion"] for row in rows)
        self.transition_counts[filter_informative_messages(rows)[-1]["transition"]] += 1
        self.alert_counts.update(collect_alert_rules(rows))
        for previous_row, row in pairwise(rows):
            if strategy := row.get("agent_strategy"):
                was_negative = get_polarity(previous_row) == "negative"
                self.polarity_counts_by_strategy[strategy][was_negative][get_polarity(row)] += 1
        outcomes = detect_outcomes(rows)
        self.outcome_counts.update(outcomes.keys())
        for outcome, match in outcomes.items():
            self.examples_by_outcome[outcome].add_dialogue(match.priority, context.offset, match.turn_index)
        ended_badly = "ended_badly" in outcomes
        first_turn_by_alert = {alert["rule"]: row["turn"] for row in reversed(rows) for alert in row["alerts"]}
        for name in first_turn_by_alert.keys() & self.examples_by_alert:
            self.examples_by_alert[name].add_dialogue(ended_badly, context.offset, first_turn_by_alert[name])
        self.period_counts.add_dialogue(ended_badly, context.period_index)
        if context.day:
            self.daily_proportions[context.day].add_observations(ended_badly)
        self._add_metadata(metadata, ended_badly, context.period_index)
        return ended_badly

    def select_categorical_fields(self) -> dict[str, dict[str, PeriodCounts]]:
        """Return the counts by categorical metadata field and group, with staff fields first."""
        groups_by_field = {}
        for field in sorted(self._groups_by_field, key=lambda field: classify_field(field) is not FieldKind.STAFF):
            groups, kind = self._groups_by_field[field], classify_field(field)
            if kind not in CUSTOMER_KINDS and _is_categorical(groups, kind is FieldKind.STAFF):
                unassigned_counts = self.period_counts - self._assigned_counts_by_field[field]
                groups_by_field[field] = groups | (
                    {UNASSIGNED: unassigned_counts} if unassigned_counts.overall.total else {}
                )
        return {field: groups for field, groups in groups_by_field.items() if len(groups) > 1}

    def list_breakdowns(self) -> list[Breakdown]:
        """Return every group of each categorical field, by descending shrunken rate."""
        breakdowns, overall_rate = [], self.period_counts.overall.value
        for field, counts_by_name in self.select_categorical_fields().items():
            groups = [
                Group(name, counts.overall, counts.overall.shrink_toward(overall_rate))
                for name, counts in counts_by_name.items()
            ]
            breakdowns.append(Breakdown(field, sorted(groups, key=lambda group: (-group.shrunken_rate, group.name))))
        return breakdowns

    def list_strategy_rates(self) -> list[StrategyRate]:
        """Return the proportions of negative and of positive messages after each agent strategy."""
        return [
            StrategyRate(strategy, was_negative, polarity, Proportion(counts[polarity], counts.total()))
            for was_negative, polarity, strategy in product((True, False), ("negative", "positive"), STRATEGIES)
            if (counts := self.polarity_counts_by_strategy[strategy][was_negative])
        ]

    def _add_metadata(self, metadata: Row, ended_badly: bool, period_index: int | None) -> None:
        for field, value in metadata.items():
            if field in self._date_field_names or parse_date_candidates(field, value):
                continue
            if field not in self._groups_by_field and len(self._groups_by_field) >= MAX_FIELDS:
                continue
            groups = self._groups_by_field.setdefault(field, defaultdict(PeriodCounts))
            if names := [name for name in get_group_names(value) if name != UNASSIGNED]:
                self._assigned_counts_by_field[field].add_dialogue(ended_badly, period_index)
                for name in names if len(groups) <= _MAX_GROUPS_PER_FIELD else ():
                    groups[name].add_dialogue(ended_badly, period_index)


def _is_categorical(groups: Mapping[str, PeriodCounts], is_staff_field: bool) -> bool:
    """Return whether the cardinality of `groups` rules out an id and free text."""
    observation_count = sum(counts.overall.total for counts in groups.values())
    has_repeated_values = len(groups) <= min(observation_count - 1, max(10, observation_count // 2))
    return len(groups) <= _MAX_GROUPS_PER_FIELD and (is_staff_field or has_repeated_values)
