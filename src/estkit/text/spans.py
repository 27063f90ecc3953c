"""Character ranges of a text, and their replacement by masks."""

from collections.abc import Iterable
from typing import NamedTuple

ADDRESS_MASK = "[address]"
MASK_PATTERN = r"\[(?:num|email|link|user|name|address)\]"


class Span(NamedTuple):
    """The range `start:end` of a text, and the mask that replaces it."""

    start: int
    end: int
    mask: str


def replace_spans(text: str, spans: Iterable[Span]) -> str:
    """Replace `spans` in `text`. Overlapping spans, and equal masks separated by a space or a hyphen, are merged."""
    parts: list[str] = []
    position = 0
    for start, end, mask in sorted(spans, key=lambda span: (span.start, -span.end, span.mask)):
        is_merged = parts and (start < position or (mask == parts[-1] and text[position:start] in ("", " ", "-")))
        if not is_merged:
            parts += text[position:start], mask
        position = max(position, end)
    return "".join(parts) + text[position:]
