"""Masks the value of a metadata field according to the kind of the field."""

import re
from collections.abc import Iterator, Mapping
from hashlib import sha256

from estkit.text.contact_details import EMAIL, PERSONAL_ID, count_digits, mask_contact_details
from estkit.text.dates import parse_date_candidates
from estkit.text.field_names import FieldKind, classify_field
from estkit.text.lexicon import is_ordinary_word
from estkit.text.name_syntax import NAME_MASK, is_person_name
from estkit.text.spans import ADDRESS_MASK, MASK_PATTERN
from estkit.types import JsonValue

PSEUDONYM = re.compile(rf"id-[0-9a-f]{{12}}|{MASK_PATTERN}")
"""Matches a value that is already masked."""
_MIN_PERSONAL_NUMBER_DIGITS = 4
_PLAIN_NUMBER = re.compile(r"\d+(?:\.\d+|T\d+Z?| \d\d:[\d:]+)?")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|[+-]\d\d:?\d\d)?)?")


def mask_field(key: str, value: str, is_agent_value: bool) -> str | None:
    """Mask the `value` of the field `key`.

    Args:
        key: The field name.
        value: The field's value, as text.
        is_agent_value: Whether `value` occurs only on agent turns, where a sender's name is a staff name.

    Returns:
        The masked value, or None if the field is free text.
    """
    kind = classify_field(key)
    if not value.strip() or PSEUDONYM.fullmatch(value):
        return value
    if kind in (FieldKind.STAFF, FieldKind.ORGANIZATION) or (kind is FieldKind.PERSON and is_agent_value):
        return _mask_group_name(value)
    if kind is FieldKind.ADDRESS:
        return ADDRESS_MASK
    if is_name_field(kind, value):
        return NAME_MASK
    if kind is FieldKind.PERSONAL_NUMBER and count_digits(value) >= _MIN_PERSONAL_NUMBER_DIGITS:
        return "[num]"
    if _PLAIN_NUMBER.fullmatch(value):
        is_public = parse_date_candidates(key, value) or (kind is FieldKind.PRICE and not PERSONAL_ID.search(value))
        return value if is_public else None
    return value if _ISO_TIME.fullmatch(value) else None


def iter_text_fields(key: str, value: JsonValue) -> Iterator[tuple[str, str]]:
    """Yield each string or integer in `value` as text, with the space-separated path of its field names."""
    if isinstance(value, str | int):
        yield key, str(value)
    elif isinstance(value, Mapping):
        for name, item in value.items():
            yield from iter_text_fields(f"{key} {name}".lstrip(), item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from iter_text_fields(key, item)


def is_name_field(kind: FieldKind, value: str) -> bool:
    """Return whether `value` is a name. A field of kind PERSON can also hold a category or an id: "new", "C-17"."""
    if kind is not FieldKind.PERSON:
        return kind is FieldKind.NAME
    words = value.replace(",", " ").split()
    is_category = all(map(is_ordinary_word, words))
    if value.isascii():
        return not is_category and is_person_name(" ".join(words), allow_lowercase=True)
    return is_person_name(value) or "".join(words).replace("·", "").isalpha()


def hash_identifier(text: str) -> str:
    return f"id-{sha256(text.encode(errors='replace')).hexdigest()[:12]}"


def _mask_group_name(value: str) -> str:
    """Mask the contact details in the name of an agent or a shop, such that distinct values remain distinct."""
    if mask_contact_details(value) == value or (_PLAIN_NUMBER.fullmatch(value) and not PERSONAL_ID.search(value)):
        return value
    name = mask_contact_details(EMAIL.sub(lambda address: address[0].partition("@")[0], value.lstrip("@")))
    digest = hash_identifier(value)
    return digest if name == "[num]" else f"{name}#{digest[-4:]}"
