"""Aggregates daily proportions into a time series whose periods suit the volume."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from datetime import date, timedelta

from estkit.reporting.findings import Trend
from estkit.reporting.proportions import Proportion

_MIN_PERIODS = 3
_MAX_PERIODS = 60
_MIN_MEAN_PERIOD_SIZE = 30
_PERIOD_FORMATTERS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: (day - timedelta(day.weekday())).isoformat(),
    "month": lambda day: f"{day:%Y-%m}",
    "quarter": lambda day: f"{day:%Y}-Q{(day.month + 2) // 3}",
    "year": lambda day: f"{day:%Y}",
}


def compute_trend(field: str, daily_proportions: Mapping[date, Proportion]) -> Trend:
    """Return the time series of `daily_proportions`, whose dates are from the metadata field `field`."""
    if not daily_proportions:
        return Trend(field, 0, "day", {})
    dialogue_count = sum(proportion.total for proportion in daily_proportions.values())
    ordinals = range(min(daily_proportions).toordinal(), max(daily_proportions).toordinal() + 1)
    days = list(map(date.fromordinal, ordinals))
    unit = _select_period_unit(days, dialogue_count)
    periods: dict[str, Proportion] = defaultdict(Proportion)
    for day in days:
        proportion = daily_proportions.get(day, Proportion())
        periods[_PERIOD_FORMATTERS[unit](day)].add_observations(proportion.count, proportion.total)
    return Trend(field, dialogue_count, unit, dict(periods))


def _select_period_unit(days: list[date], dialogue_count: int) -> str:
    """Return the shortest unit whose periods have enough dialogues, or else the longest that gives `_MIN_PERIODS`."""
    selected_unit = None
    for unit, format_period in _PERIOD_FORMATTERS.items():
        period_count = len(set(map(format_period, days)))
        if selected_unit and period_count < _MIN_PERIODS:
            break
        if period_count <= _MAX_PERIODS:
            selected_unit = unit
            if dialogue_count >= _MIN_MEAN_PERIOD_SIZE * period_count:
                break
    return selected_unit or "year"
