"""Selects the two periods that the report compares, and counts outcomes in them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import pairwise

from estkit.errors import InputError
from estkit.reporting.findings import Comparison, Period
from estkit.reporting.proportions import Proportion

LATEST, PREVIOUS = 0, 1
# Whole weeks, so that both periods have the same weekdays.
_PERIOD_DAYS = (7, 14, 28, 91, 364)
_MIN_PERIOD_SIZE = 100
_MIN_OUTLIER_GAP = timedelta(28)
_MAX_OUTLIER_FRACTION = 0.01


@dataclass
class PeriodCounts:
    """The proportion of `ended_badly` in a set of dialogues: in all of them, and in each compared period."""

    overall: Proportion = field(default_factory=Proportion)
    latest: Proportion = field(default_factory=Proportion)
    previous: Proportion = field(default_factory=Proportion)

    def add_dialogue(self, ended_badly: bool, period_index: int | None) -> None:
        """Count a dialogue. `period_index` is a result of `get_period_index`."""
        self.overall.add_observations(ended_badly)
        if period_index in (LATEST, PREVIOUS):
            (self.latest if period_index == LATEST else self.previous).add_observations(ended_badly)

    def __sub__(self, other: PeriodCounts) -> PeriodCounts:
        return PeriodCounts(self.overall - other.overall, self.latest - other.latest, self.previous - other.previous)


def select_comparison(daily_counts: Mapping[date, int], period_days: int | None = None) -> Comparison | None:
    """Return the latest period and the one before it, or None if either would have no dialogue.

    Args:
        daily_counts: The number of dialogues by date.
        period_days: The length of a period. None selects the shortest of `_PERIOD_DAYS` that gives both periods
            `_MIN_PERIOD_SIZE` dialogues, or else half of the date range.

    Raises:
        InputError: The previous period of `period_days` days has no dialogue.
    """
    if not daily_counts:
        return None
    end = _find_last_day(daily_counts)
    day_count = (end - min(daily_counts)).days + 1

    def build_period(last_day: date, length: int) -> Period:
        start = last_day - timedelta(length - 1)
        return Period(start, last_day, sum(count for day, count in daily_counts.items() if start <= day <= last_day))

    def build_comparison(length: int) -> Comparison | None:
        if not 0 < length < day_count:
            return None
        previous = build_period(end - timedelta(length), length)
        return Comparison(previous, build_period(end, length)) if previous.dialogue_count else None

    if period_days:
        if comparison := build_comparison(period_days):
            return comparison
        raise InputError(f"no dialogue is in the period before the latest {period_days} days", options=("period",))
    for comparison in map(build_comparison, (length for length in _PERIOD_DAYS if 2 * length <= day_count)):
        if comparison and min(comparison.previous.dialogue_count, comparison.latest.dialogue_count) >= _MIN_PERIOD_SIZE:
            return comparison
    return build_comparison(day_count // 2)


def get_period_index(day: date | None, comparison: Comparison | None) -> int | None:
    """Return the number of periods by which `day` precedes the latest one, or None if it is in no period."""
    if day is None or comparison is None or day > comparison.latest.end:
        return None
    return (comparison.latest.end - day) // (comparison.latest.end - comparison.previous.end)


def _find_last_day(daily_counts: Mapping[date, int]) -> date:
    """Return the last date, ignoring a few dialogues after a long gap, such as those with a mistyped year."""
    last_day, later_count, total_count = max(daily_counts), 0, sum(daily_counts.values())
    for day, earlier_day in pairwise(sorted(daily_counts, reverse=True)):
        later_count += daily_counts[day]
        if later_count > _MAX_OUTLIER_FRACTION * total_count:
            break
        if day - earlier_day > _MIN_OUTLIER_GAP:
            last_day = earlier_day
    return last_day
