"""Converts ids to text without loss."""

import re

from estkit.errors import InputError

_SCIENTIFIC_NOTATION = re.compile(r"-?\d(?:[.,]\d+)?[Ee]\+\d+|-?\d\.\d+E\d\d")
_MAX_EXACT_FLOAT = 2**53


def parse_id(value: object, location: str) -> str:
    """Return `value` as text, or "" for None. Raise `InputError` if a conversion to a float has rounded it."""
    text = "" if value is None else str(value).strip()
    if _SCIENTIFIC_NOTATION.fullmatch(text) or (isinstance(value, float) and abs(value) >= _MAX_EXACT_FLOAT):
        raise InputError(
            f"the id {text} was rounded to a floating-point number, so different dialogues may share it; "
            "export the id column as text",
            location=location,
        )
    return text
