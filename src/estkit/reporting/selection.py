"""Filters dialogues by metadata and date, and selects the field that dates them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from estkit.errors import InputError
from estkit.reporting.findings import UNASSIGNED
from estkit.reporting.options import Condition, ReportOptions
from estkit.reporting.outcomes import merge_metadata
from estkit.reporting.spool import Spool
from estkit.text.dates import parse_date_candidates
from estkit.text.redaction import mask_record
from estkit.types import Dialogue, Prediction, Row

MAX_FIELDS = 300
_MAX_GROUP_NAME_CHARACTERS = 500
_MAX_LISTED_FIELDS = 20
# The first pattern that matches a field name gives its rank. A name without a match has rank 2.
_RANK_BY_NAME_PATTERN = {
    r"user|customer|account|requester|contact|member|order|sign.?up|regist|birth|注册|下单|订单|开户|入网": 0,
    r"updat|modif|edit|clos|solv|finish|complet|(?<![a-z])(?:last|end|due)|export": 1,
    r"更新|修改|关闭|结束|解决|完成|最后": 1,
    r"creat|start|open|begin|submit|创建|創建|建立|开始|開始|发起|受理|提交": 3,
    r"^(?:time(?:stamp)?|date(?:.?time)?|时间|時間|日期)$": 3,
}

type SourceItem = tuple[Dialogue, list[Prediction] | None]
"""A dialogue, with its predictions if it has any yet."""


class DateField(NamedTuple):
    """A metadata field, parsed with one order of day, month and year."""

    name: str
    component_order: str


class DialogueSelection:
    """The dialogues that satisfy `options`. The input is read once into `spool`, because dates need two passes.

    Attributes:
        date_field: The field that dates the dialogues, if any.
        is_order_ambiguous: Whether the dates are equally valid day first and month first, and are therefore unused.
        daily_counts: The number of selected dialogues with a customer message, by date.
        date_field_names: Every field that has a date.

    Raises:
        InputError: An option names a field that does not exist, or the filters select no dialogue.
    """

    def __init__(self, items: Iterable[SourceItem], options: ReportOptions, spool: Spool[SourceItem]) -> None:
        self._options, self._spool = options, spool
        self._field_names: dict[str, None] = {}
        self._counts_by_field: dict[DateField, Counter[date]] = defaultdict(Counter)
        match_count = sum(map(self._add_item, items))
        self._check_field_names()
        self.date_field_names = {candidate.name for candidate in self._counts_by_field}
        self.date_field, self.is_order_ambiguous = _select_date_field(self._counts_by_field)
        counts = (
            self._counts_by_field[self.date_field] if self.date_field and not self.is_order_ambiguous else Counter()
        )
        self.daily_counts = {day: count for day, count in counts.items() if self._is_in_range(day)}
        if options.where and not match_count:
            raise InputError("no dialogue satisfies the conditions", options=("where",))
        if options.since or options.until or options.date_column or options.period:
            self._check_dates(counts)

    def __iter__(self) -> Iterator[SourceItem]:
        has_range = self._options.since or self._options.until
        for dialogue, rows in self._spool:
            if not has_range or ((day := self.parse_date(merge_metadata(dialogue))) and self._is_in_range(day)):
                yield dialogue, rows

    def parse_date(self, metadata: Row) -> date | None:
        """Return the date of the dialogue with the merged, unmasked `metadata`."""
        if not self.date_field or self.is_order_ambiguous:
            return None
        return parse_date_candidates("date", metadata.get(self.date_field.name)).get(self.date_field.component_order)

    def _add_item(self, item: SourceItem) -> bool:
        """Spool `item` and count its dates, if it satisfies the conditions. Return whether it does."""
        metadata, date_column = merge_metadata(item[0]), self._options.date_column
        if len(self._field_names) < MAX_FIELDS:
            self._field_names |= dict.fromkeys(metadata)
        if not _satisfies_conditions(metadata, self._options.conditions):
            return False
        self._spool.append(item)
        for name, value in metadata.items() if any(item[0].iter_customer_turns()) else ():
            is_requested = date_column is not None and name.casefold() == date_column.casefold()
            for component_order, day in parse_date_candidates("date" if is_requested else name, value).items():
                if is_requested or not date_column:
                    self._counts_by_field[DateField(name, component_order)][day] += 1
        return True

    def _is_in_range(self, day: date) -> bool:
        return (self._options.since or date.min) <= day <= (self._options.until or date.max)

    def _check_field_names(self) -> None:
        option_by_field = {condition.field: "where" for condition in self._options.conditions}
        if self._options.date_column:
            option_by_field[self._options.date_column] = "date_column"
        for field, option in option_by_field.items():
            if field.casefold() not in map(str.casefold, self._field_names):
                names = ", ".join(list(self._field_names)[:_MAX_LISTED_FIELDS]) or "none"
                raise InputError(f"no metadata column is named {field!r} (columns: {names})", options=(option,))

    def _check_dates(self, counts: Counter[date]) -> None:
        if not self.date_field:
            subject = (
                f"the column {self._options.date_column!r} has no" if self._options.date_column else "no column has"
            )
            raise InputError(f"{subject} dates with a four-digit year, or Unix times", options=("date_column",))
        location = f"column {self.date_field.name!r}"
        if self.is_order_ambiguous:
            raise InputError("the order of day and month is ambiguous; save the dates as YYYY-MM-DD", location=location)
        if not self.daily_counts:
            raise InputError(
                f"no dialogue is in the date range; the dates are from {min(counts)} to {max(counts)}",
                location=location,
            )


def get_group_names(value: object) -> list[str]:
    """Return the groups of the metadata `value`: one per distinct string of a list, and `UNASSIGNED` if it is blank."""
    items = [item for item in value if isinstance(item, str)] if isinstance(value, list) else [value]
    names = (str(item).strip()[:_MAX_GROUP_NAME_CHARACTERS] for item in items if not isinstance(item, dict | None))
    return list(dict.fromkeys(filter(None, names))) or [UNASSIGNED]


def format_filters(options: ReportOptions, mask: bool) -> list[str]:
    """Return the filters in `options` as text. A condition's value is masked like the metadata that it matches."""
    filters = [f"{symbol} {day}" for symbol, day in (("≥", options.since), ("≤", options.until)) if day]
    for field, operator, value in options.conditions:
        filters.append(f"{field}{operator}{mask_record({field: value})[field] if mask else value}")
    return filters


def _satisfies_conditions(metadata: Row, conditions: Sequence[Condition]) -> bool:
    has_match_by_field: dict[str, bool] = defaultdict(bool)
    for field, operator, expected_name in conditions:
        value = next((value for name, value in metadata.items() if name.casefold() == field.casefold()), None)
        is_equal = (expected_name or UNASSIGNED).casefold() in map(str.casefold, get_group_names(value))
        if operator == "=":
            has_match_by_field[field.casefold()] |= is_equal
        elif is_equal:
            return False
    return all(has_match_by_field.values())


def _select_date_field(counts_by_field: Mapping[DateField, Counter[date]]) -> tuple[DateField | None, bool]:
    """Return the most likely creation date, and whether another component order is equally valid for it.

    The criteria are sufficient coverage, name, coverage, and then recency, since a birth date precedes a dialogue.
    """
    if not counts_by_field:
        return None, False
    max_total = max(counts.total() for counts in counts_by_field.values())

    def score_field(field: DateField) -> tuple[bool, int, int, date]:
        ranks = (rank for pattern, rank in _RANK_BY_NAME_PATTERN.items() if re.search(pattern, field.name.lower()))
        counts = counts_by_field[field]
        return 2 * counts.total() >= max_total, next(ranks, 2), counts.total(), min(counts)

    field = max(counts_by_field, key=score_field)
    selected_counts = counts_by_field[field]
    return field, any(
        candidate.name == field.name and counts != selected_counts and counts.total() == selected_counts.total()
        for candidate, counts in counts_by_field.items()
    )
