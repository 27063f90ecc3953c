"""Orders the messages of a dialogue by their timestamps."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from itertools import pairwise

from estkit.errors import InputError
from estkit.io.column_names import normalize_column_name
from estkit.text.dates import parse_date_candidates
from estkit.types import JsonValue, Row

type _Seconds = list[float | None]

_TIME_COLUMN = re.compile(
    r"(?:message|msg|comment|event|utterance|turn|chat)?"
    r"(?:(?P<event>created?|creation|sent|send|posted|received|absolute|local|start|begin)(?:at|on)?)?"
    r"(?P<unit>timestamp|datetime|date/time|time|date|ts)?(?:\(?(?:utc|gmt|ms|usec)\)?)?"
    r"|(?:消息|訊息|发送|發送|创建|建立|发言|聊天)?(?P<chinese>时间戳?|時間|日期)"
)
_OFFSET_HOURS_BY_ZONE = {
    "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3,
    "HKT": 8, "SGT": 8, "AWST": 8, "JST": 9, "KST": 9, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11,
    "NZST": 12, "NZDT": 13, "EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8,
    "AKDT": -8, "AKST": -9, "HST": -10,
}  # fmt: skip
"""The UTC offset of each abbreviation. CST and IST are absent, because each denotes several common zones."""
_ZONE = rf"{'|'.join(_OFFSET_HOURS_BY_ZONE)}|[ci]st|(?-i:(?!SAT|OCT|SEPT)[A-Z]{{1,4}}T)"
_FIELD_ORDER_PATTERNS = {
    "day first": re.compile(
        r"\n(?:1[3-9]|2\d|3[01])([-/.])(?:0?[1-9]|1[0-2])\1\d{4}|\n(?:1[3-9]|2\d|3[01])/\d\d?/\d\d"
    ),
    "month first": re.compile(r"\n(?:0?[1-9]|1[0-2])([-/.])(?:1[3-9]|2\d|3[01])\1\d\d"),
}
_CLOCK_TIME = re.compile(
    r"(?:([上下中]午|[早晚]上|凌晨|傍晚) ?)?(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?"
    rf"(?:\s?([ap])\.?\s?m\b\.?)?(?:\s?\(?(?P<zone>{_ZONE})\b\)?)?(?:\s?(?P<sign>[+-])(\d\d?)(?::?(\d\d))?)?",
    re.IGNORECASE,
)
_SHORT_YEAR = re.compile(r"^(\d\d?[-/.]\w{1,3}[-/.])(\d\d)$")
_HOUR_SECONDS = 3600
_DAY_SECONDS = 24 * _HOUR_SECONDS


@lru_cache(maxsize=256)
def find_time_columns(column_names: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Return the candidates for the message time, best first. Each is one column, or a date and a time column."""
    ranked_names = []
    name_by_unit: dict[str | None, str] = {}
    for name in column_names:
        match = _TIME_COLUMN.fullmatch(normalize_column_name(name))
        if match and any(match.groups()):
            unit = {"日期": "date", "时间": "time", "時間": "time"}.get(match["chinese"], match["unit"])
            name_by_unit.setdefault(unit, name)
            ranked_names.append((unit == "date", match["event"] in ("start", "begin"), name))
    candidates: list[tuple[str, ...]] = [(name,) for *_, name in sorted(ranked_names, key=lambda entry: entry[:2])]
    if {"date", "time"} <= name_by_unit.keys():
        candidates.insert(candidates.index((name_by_unit["time"],)), (name_by_unit["date"], name_by_unit["time"]))
    return candidates


def select_time_values(
    columns: dict[str, Sequence[JsonValue]], candidates: Iterable[tuple[str, ...]]
) -> Sequence[JsonValue] | None:
    """Return the values of the first of `candidates` that varies within `columns`, or None."""
    for names in candidates:
        values = columns[names[-1]]
        if len(names) == 2:
            if not all(_CLOCK_TIME.fullmatch(str(value).strip()) for value in values if value):
                continue
            dates = (str(value or "").removesuffix("T00:00:00") for value in columns[names[0]])
            values = [time and f"{day} {time}" for day, time in zip(dates, values, strict=True)]
        if values.count(values[0]) < len(values):
            return values
    return None


def detect_field_orders(values: Iterable[JsonValue]) -> set[str]:
    """Return the field orders that `values` prove, such as "day first" for 31/03/2026."""
    text = "\n" + "\n".join(map(str.strip, map(str, values)))
    return {field_order for field_order, pattern in _FIELD_ORDER_PATTERNS.items() if pattern.search(text)}


def sort_records_by_time[T: Row](records: Sequence[T]) -> list[T]:
    """Return JSON messages in the order of their time field, if they have one."""
    candidates = find_time_columns(tuple(dict.fromkeys(key for record in records for key in record)))
    columns: dict[str, Sequence[JsonValue]] = {
        name: [record.get(name) for record in records] for names in candidates for name in names
    }
    values = select_time_values(columns, candidates)
    return sort_by_time(records, values, None) if values else list(records)


def sort_by_time[T](items: Sequence[T], values: Sequence[JsonValue], location: str | None) -> list[T]:
    """Return `items` in the order of their timestamps `values`, or in input order if these give none."""
    return [items[index] for index in compute_time_order(values, location) or range(len(items))]


def compute_time_order(
    values: Sequence[JsonValue], location: str | None, field_orders: Collection[str] = ()
) -> Sequence[int] | None:
    """Return the indices of `values` in time order.

    Equal and missing timestamps keep their input order, which is reversed if the input is sorted newest first.

    Args:
        values: The timestamp of each message, as a number or as text in any common format.
        location: The position of the dialogue in the input, for error messages.
        field_orders: The result of `detect_field_orders` for the whole table. If empty, both orders are possible.

    Returns:
        A `range` if the input is in time order, a list if it is not, and None if a value is not a timestamp.

    Raises:
        InputError: The order depends on whether dates such as 03/04/2026 have the day or the month first,
            or on a time zone abbreviation without a unique offset.
    """
    input_order = range(len(values))
    with suppress(ValueError, TypeError):
        times = list(map(datetime.fromisoformat, values))
        if not values[0].isdecimal() and times == sorted(times):
            return input_order
    interpretations = sorted(_parse_seconds(values, location, field_orders), key=_compute_duration)
    if not interpretations:
        return None
    order = _sort_indices(interpretations[0])
    # Of two interpretations that disagree, the shorter one is accepted only if it makes the input monotonic.
    is_monotonic = order in (list(input_order), list(reversed(input_order)))
    if any(
        _sort_indices(seconds) != order
        and not (is_monotonic and _compute_duration(interpretations[0]) < _compute_duration(seconds))
        for seconds in interpretations[1:]
    ) or (order != list(input_order) and list(input_order) in map(_sort_indices, interpretations[1:])):
        raise InputError(
            f"the message order depends on whether dates such as {str(values[0])!r} have the day or the month first; "
            "write them as YYYY-MM-DD",
            location=location,
        )
    return input_order if order == list(input_order) else order


def _compute_duration(seconds: _Seconds) -> float:
    times = [time for time in seconds if time is not None]
    return max(times, default=0) - min(times, default=0)


def _sort_indices(seconds: _Seconds) -> list[int]:
    indices = list(range(len(seconds)))
    times = [time for time in seconds if time is not None]
    if times == sorted(times):
        return indices
    if times == sorted(times, reverse=True):
        return indices[::-1]
    keys = [times[0]]
    for time in seconds:
        keys.append(keys[-1] if time is None else time)
    return sorted(indices, key=keys[1:].__getitem__)


def _parse_seconds(values: Sequence[JsonValue], location: str | None, field_orders: Collection[str]) -> list[_Seconds]:
    """Return `values` as seconds under each valid interpretation, with None for a missing value."""
    texts = ["" if value is None else str(value).strip() for value in values]
    for parse_text in (_parse_number, _parse_iso_time):
        with suppress(ValueError, OverflowError):
            return [[parse_text(text) if text else None for text in texts]]
    offset_hours_by_zone = _resolve_zones(texts, location)
    parts = [_split_clock(text, offset_hours_by_zone) for text in texts if text]
    date_texts = {date_text for date_text, _ in parts}
    if len(date_texts) == 1:
        times = [time for _, time in parts]
        if date_texts == {""} and _has_clock_rollover(texts, times):
            times = sorted(times)
        interpretations = [times]
    else:
        interpretations = []
        for field_order in field_orders or _FIELD_ORDER_PATTERNS:
            with suppress(KeyError):
                interpretations.append([_parse_date(date_text)[field_order] + time for date_text, time in parts])
    iterators = map(iter, interpretations)
    return [[next(iterator) if text else None for text in texts] for iterator in iterators]


def _has_clock_rollover(texts: Sequence[str], times: Sequence[float]) -> bool:
    """Return whether times without a date pass midnight or noon, or offsets change from MM:SS to H:MM:SS."""
    return len({text.count(":") for text in texts if text}) > 1 or any(
        _DAY_SECONDS > previous_seconds >= 11 * _HOUR_SECONDS and next_seconds < 3 * _HOUR_SECONDS
        for previous_seconds, next_seconds in pairwise(times)
    )


def _parse_number(text: str) -> float:
    number = float(text.replace(",", "."))
    if not math.isfinite(number):
        raise ValueError(text)
    return number


def _parse_iso_time(text: str) -> float:
    time = datetime.fromisoformat(text)
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def _search_clock(text: str) -> re.Match[str] | None:
    return _CLOCK_TIME.search(text, max(text.find(":") - len("下午 12"), 0))


def _resolve_zones(texts: Iterable[str], location: str | None) -> dict[str, float]:
    """Return the UTC offset in hours by abbreviation, or no offsets if `texts` have at most one zone."""
    matches = filter(None, map(_search_clock, texts))
    zones = {"UTC" if match["sign"] else (match["zone"] or "").upper() for match in matches}
    if len(zones - {""}) < 2:
        return {}
    has_us_zone = any(re.fullmatch("[ECMP]DT|[EMP]ST", zone) for zone in zones)
    offset_hours_by_zone = _OFFSET_HOURS_BY_ZONE | ({"CST": -6} if has_us_zone else {})
    if unknown_zones := zones - {"", *offset_hours_by_zone}:
        raise InputError(
            f"the time zone {min(unknown_zones)!r} has no unique UTC offset; write an offset such as +08:00",
            location=location,
        )
    return offset_hours_by_zone


def _split_clock(text: str, offset_hours_by_zone: dict[str, float]) -> tuple[str, float]:
    """Return `text` without its time of day, and that time in seconds after midnight UTC."""
    match = _search_clock(text)
    if match is None:
        return text, 0
    chinese_period, hour_text, minutes, seconds, period, zone, sign, offset_hours, offset_minutes = match.groups()
    hour = int(hour_text)
    if period or chinese_period:
        is_afternoon = period in ("p", "P") or chinese_period in ("下午", "晚上", "傍晚")
        hour = hour % 12 + 12 * (is_afternoon or (chinese_period == "中午" and hour != 11))
    time = hour * _HOUR_SECONDS + int(minutes) * 60 + float(seconds or 0)
    if sign:
        time -= int(f"{sign}1") * (int(offset_hours) * _HOUR_SECONDS + int(offset_minutes or 0) * 60)
    elif zone:
        time -= offset_hours_by_zone.get(zone.upper(), 0) * _HOUR_SECONDS
    return text[: match.start()] + text[match.end() :], time


@lru_cache(maxsize=4096)
def _parse_date(text: str) -> dict[str, float]:
    """Return the start of the day in seconds by field order. An unambiguous format is valid under both."""
    text = _SHORT_YEAR.sub(r"\g<1>20\2", " ".join(text.split()).strip(", "))
    seconds_by_order: dict[str, float] = {}
    for field_order, day in parse_date_candidates("date", text).items():
        field_orders = [field_order] if field_order in ("day first", "month first") else ["day first", "month first"]
        seconds_by_order |= dict.fromkeys(field_orders, float(day.toordinal() * _DAY_SECONDS))
    return seconds_by_order
