"""Sentences of complaints to the US Consumer Financial Protection Bureau."""

import re
from collections.abc import Iterator

from estkit.data.corpora.base import iter_csv_rows
from estkit.data.corpora.records import UpstreamRecord, iter_span_records

_SENTENCE = re.compile(r"(?:[^.!?\n]+|\.(?=\d))+[.!?]*")
_SENTENCE_LENGTHS = range(15, 261)


def iter_records(content: bytes) -> Iterator[UpstreamRecord]:
    """Yield a single-turn record for each sentence of the `narrative` column."""
    for index, row in enumerate(iter_csv_rows(content)):
        yield from iter_span_records(index, row["narrative"], _SENTENCE, _SENTENCE_LENGTHS)
