"""Clauses of JD.com chats from the JDDC 2018 challenge. The file has no roles, so some are an agent's."""

import re
from collections.abc import Iterator

from estkit.data.corpora.records import UpstreamRecord, iter_span_records

_CLAUSE = re.compile(r"[^,]+")
_CLAUSE_LENGTHS = range(2, 81)


def iter_records(content: bytes) -> Iterator[UpstreamRecord]:
    """Yield a single-turn record for each comma-separated clause of each line."""
    for index, line in enumerate(content.decode("utf-8-sig").split("\n")):
        yield from iter_span_records(index, line, _CLAUSE, _CLAUSE_LENGTHS)
