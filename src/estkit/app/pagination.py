"""Splits a list into pages."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Page[ItemT]:
    """The `entries` of page `number`, from 1, of `page_count`. They start at `offset` among `total_count`."""

    entries: Sequence[ItemT]
    number: int
    page_count: int
    offset: int
    total_count: int


def get_page[ItemT](entries: Sequence[ItemT], number: int, page_size: int) -> Page[ItemT]:
    """Return page `number` of `entries`, or the nearest page that exists."""
    page_count = max(1, math.ceil(len(entries) / page_size))
    number = min(max(number, 1), page_count)
    offset = (number - 1) * page_size
    return Page(entries[offset : offset + page_size], number, page_count, offset, len(entries))
