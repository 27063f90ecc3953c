"""The result types of `compute_findings`. The page, the summary file and the app all display them."""

from dataclasses import dataclass, field, fields, is_dataclass
from datetime import date
from typing import Literal

from estkit.reporting.proportions import Proportion
from estkit.reporting.rendering import ChatMessage
from estkit.types import JsonValue, Record

SUMMARY_FORMAT_VERSION = 1
UNASSIGNED = "unassigned"
"""The name of the group of dialogues in which a field is blank or missing."""

type TopicKind = Literal["topic", "category", "emerging_topic"]


@dataclass
class ModelInfo:
    """The model that predicted the labels. `version` is the start of the digest of its files."""

    name: str
    version: str
    terms: str


@dataclass
class Example:
    """A complete dialogue. `turn` is its highlighted message, and `text` starts at that one's relevant sentence."""

    dialogue_id: str
    turn: int
    text: str
    emotion: str
    metadata: dict[str, str | int | float]
    messages: list[ChatMessage] = field(repr=False)


@dataclass
class DialogueList:
    """The `proportion` of dialogues with an outcome or an alert, and the clearest `examples`."""

    proportion: Proportion
    examples: list[Example]


@dataclass
class Topic:
    """A discovered topic or a user's category.

    Attributes:
        name: The name of a category, or the first phrases of a topic.
        kind: "topic" or "category".
        phrases: The words that describe it, the most characteristic first.
        volume: Its dialogues, out of all dialogues.
        ended_badly: Its dialogues that ended badly, out of its dialogues.
        lift: `ended_badly.value` divided by the overall rate.
        excess: The number of dialogues that ended badly beyond the overall rate, estimated from the shrunken rate.
        examples: Dialogues that ended badly. Only drivers and categories have any.
    """

    name: str
    kind: TopicKind
    phrases: list[str]
    volume: Proportion
    ended_badly: Proportion
    lift: float
    excess: float
    examples: list[Example]


@dataclass
class Period:
    """The days from `start` to `end`, inclusive."""

    start: date
    end: date
    dialogue_count: int


@dataclass
class Comparison:
    """The two periods, of equal length, that changes refer to."""

    previous: Period
    latest: Period


@dataclass
class Change:
    """A significant difference between the latest period and the previous one.

    Attributes:
        kind: "overall", "group", "topic", "category" or "emerging_topic".
        name: The name of the group or the topic. Empty for "overall".
        field: The metadata field of a group.
        measure: "ended_badly" is the rate among its dialogues, and "volume" its share of all dialogues.
        previous: The measure in the previous period.
        latest: The measure in the latest period.
        excess: The latest count, less the count expected at the previous rate. Negative for a decrease.
        p_value: The p-value, adjusted for the number of comparisons of its kind.
        phrases: The phrases of a topic.
        examples: Dialogues of the latest period, if a topic's measure increased.
    """

    kind: Literal["overall", "group"] | TopicKind
    name: str
    field: str | None
    measure: Literal["ended_badly", "volume"]
    previous: Proportion
    latest: Proportion
    excess: float
    p_value: float
    phrases: list[str]
    examples: list[Example]


@dataclass
class Group:
    """One value of a metadata field. `shrunken_rate` is `ended_badly` shrunk toward the overall rate."""

    name: str
    ended_badly: Proportion
    shrunken_rate: float


@dataclass
class Breakdown:
    """Every group of a metadata field, by descending `shrunken_rate`."""

    field: str
    groups: list[Group]


@dataclass
class Trend:
    """The proportion of `ended_badly` over time.

    Attributes:
        field: The metadata field that has the dates.
        dialogue_count: The number of dialogues with a valid date in `field`.
        unit: The length of a period: "day", "week", "month", "quarter" or "year".
        periods: Every period from the first to the last. Empty if the order of day and month is ambiguous.
    """

    field: str
    dialogue_count: int
    unit: str
    periods: dict[str, Proportion]


@dataclass
class StrategyRate:
    """The proportion of customer messages with `polarity`, after an agent's reply with `strategy`."""

    strategy: str
    was_negative: bool
    polarity: str
    proportion: Proportion


@dataclass
class Findings:
    """Everything that the report displays.

    Attributes:
        estkit_version: The version of estkit.
        model: The model, or None for stored predictions, which do not record it.
        is_masked: Whether personal details are masked.
        filters: The conditions that selected the dialogues.
        dialogue_count: The number of selected dialogues with a customer message.
        drivers: The topics and categories with the highest positive `excess`, in descending order.
        changes: The significant changes, by descending absolute `excess`.
        comparison: The periods of `changes`, or None without two days of valid dates.
        topics: Every category and discovered topic, by descending `excess`.
        outcomes: The dialogues with each outcome.
        alerts: The dialogues with each alert. Only phrase alerts have examples.
        emotion_counts: The number of customer messages by emotion.
        transition_counts: The number of dialogues by final transition.
        trend: The time series, or None without a date field.
        breakdowns: The groups of each categorical field, with staff fields first.
        strategy_rates: The polarity of customer messages by the preceding agent strategy.
    """

    estkit_version: str
    model: ModelInfo | None
    is_masked: bool
    filters: list[str]
    dialogue_count: int
    drivers: list[Topic]
    changes: list[Change]
    comparison: Comparison | None
    topics: list[Topic]
    outcomes: dict[str, DialogueList]
    alerts: dict[str, DialogueList]
    emotion_counts: dict[str, int]
    transition_counts: dict[str, int]
    trend: Trend | None
    breakdowns: list[Breakdown]
    strategy_rates: list[StrategyRate]

    def to_dict(self) -> Record:
        """Return the JSON form, which omits the `messages` of examples."""
        return {"format_version": SUMMARY_FORMAT_VERSION, **_convert_to_json(self)}


def _convert_to_json(value: object) -> JsonValue:
    if isinstance(value, Proportion):
        value = {"count": value.count, "total": value.total, "value": value.value, "interval": list(value.interval)}
    elif is_dataclass(value):
        value = {member.name: getattr(value, member.name) for member in fields(value) if member.repr}
    if isinstance(value, dict):
        return {key: _convert_to_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_convert_to_json, value))
    return value.isoformat() if isinstance(value, date) else value
