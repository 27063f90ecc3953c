"""Parses dates in metadata values."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime

from estkit.text.field_names import FieldKind, classify_field

_UNIX_TIME = re.compile(r"(1\d{9})(?:\d{3}){0,2}(?:\.\d+)?")
_YEAR_GROUP = r"(?P<year>(?:19|20)\d\d)"
_MONTH_ABBREVIATIONS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_NAME = rf"(?P<month>{'|'.join(_MONTH_ABBREVIATIONS)})[a-z]*\.?"
_ORDINAL_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_DATE_PATTERNS = [
    (order, re.compile(pattern))
    for order, pattern in (
        ("year first", rf"{_YEAR_GROUP}[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)"),
        ("year first", rf"{_YEAR_GROUP}(?P<month>\d\d)(?P<day>\d\d)(?:\d{{4}}|\d{{6}})?(?!\d)"),
        ("day first", rf"(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.]{_YEAR_GROUP}"),
        ("month first", rf"(?P<month>\d\d?)[-/](?P<day>\d\d?)[-/]{_YEAR_GROUP}"),
        ("month named", rf"(?:[a-z]+,? )?{_ORDINAL_DAY}[ /-]{_MONTH_NAME},?[ /-]{_YEAR_GROUP}"),
        ("month named", rf"(?:[a-z]+,? )?{_MONTH_NAME} +{_ORDINAL_DAY},? (?:[\d:]+ (?:\S+ )?)?{_YEAR_GROUP}"),
    )
]


def parse_date_candidates(key: str, value: object) -> dict[str, date]:
    """Parse `value` under each field order that gives a valid date; 03/04/2026 gives two.

    Returns:
        The date by field order, such as "day first". Empty if `key` is not the name of a time or date field.
    """
    if classify_field(key) is not FieldKind.TIME:
        return {}
    text, candidates = str(value).strip().lower(), {}
    if unix_time := _UNIX_TIME.fullmatch(text):
        return {"year first": datetime.fromtimestamp(int(unix_time[1]), UTC).date()}
    for order, pattern in _DATE_PATTERNS:
        if match := pattern.match(text):
            month = (
                _MONTH_ABBREVIATIONS.index(match["month"]) + 1
                if match["month"] in _MONTH_ABBREVIATIONS
                else int(match["month"])
            )
            with suppress(ValueError):
                candidates[order] = date(int(match["year"]), month, int(match["day"]))
    return candidates
