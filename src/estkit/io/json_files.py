"""Parses JSON and JSONL into records."""

import json
import re
from collections.abc import Iterator
from itertools import chain

from estkit.errors import InputError, LimitError
from estkit.io.input_files import JSON_LINES_SUFFIXES, MAX_DOCUMENT_BYTES, MAX_LINE_CHARACTERS, InputFile, TextFile
from estkit.io.locations import LocatedRecord
from estkit.io.vendors.registry import unwrap_envelope
from estkit.types import JsonValue

_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][\da-f]{2})", re.IGNORECASE)
"""Matches an escaped backslash or a surrogate pair, and otherwise captures an unpaired surrogate."""


def _parse_integer(text: str) -> int | str:
    """Return an integer beyond 64 bits as its digits, which every output format can store."""
    return number if len(text) <= 20 and -(2**63) <= (number := int(text)) < 2**63 else text


_DECODER = json.JSONDecoder(parse_int=_parse_integer, parse_constant=lambda name: None)


def iter_json_records(input_file: InputFile, text_file: TextFile) -> Iterator[LocatedRecord]:
    """Stream JSONL line by line, or parse a JSON document as a whole. NaN and Infinity become None."""
    max_characters, name = MAX_LINE_CHARACTERS, input_file.name
    if input_file.suffix not in JSON_LINES_SUFFIXES and "\n" not in text_file.sample.strip():
        input_file.check_document_size()
        max_characters = MAX_DOCUMENT_BYTES
    lines = enumerate(text_file.iter_lines(max_characters), 1)
    first_number, first_line = next(((number, line) for number, line in lines if line.strip()), (0, ""))
    if first_line.lstrip().startswith("{") and first_line.rstrip().endswith("}"):
        for line_number, line in chain([(first_number, first_line)], lines):
            if line := line.strip().lstrip("\ufeff"):
                yield from _iter_objects(_parse_json(line, name, line_number), f"{name}, line {line_number}")
    elif first_line:
        document = _parse_json("".join(chain([first_line], (line for _, line in lines))), name, first_number)
        if isinstance(document, list):
            for item_number, item in enumerate(document, 1):
                yield from _iter_objects(item, f"{name}, item {item_number}")
        else:
            yield from _iter_objects(document, name)


def _parse_json(text: str, file_name: str, first_line_number: int) -> JsonValue:
    if "\\ud" in text or "\\uD" in text:  # Truncating a string in UTF-16 can leave half of an emoji.
        text = _ESCAPE.sub(lambda match: "\\ufffd" if match[1] else match[0], text)
    try:
        return _DECODER.decode(text.lstrip("\ufeff"))
    except json.JSONDecodeError as error:
        location = f"{file_name}, line {first_line_number + error.lineno - 1}, column {error.colno}"
        raise InputError(f"invalid JSON ({error.msg})", location=location) from error
    except RecursionError:
        raise LimitError("the JSON is nested too deeply", location=f"{file_name}, line {first_line_number}") from None


def _iter_objects(value: JsonValue, location: str) -> Iterator[LocatedRecord]:
    """Yield the JSON object `value`, or the items in it if it is an export envelope."""
    if not isinstance(value, dict):
        raise InputError(f"expected a JSON object, got {type(value).__name__}", location=location)
    if items := unwrap_envelope(value):
        for item_number, item in enumerate(items, 1):
            yield LocatedRecord(f"{location}, item {item_number}", item)
    else:
        yield LocatedRecord(location, value)
