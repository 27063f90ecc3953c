"""Sentences of restaurant reviews from Meituan's ASAP dataset."""

import re
from collections.abc import Iterator

from estkit.data.corpora.base import iter_csv_rows
from estkit.data.corpora.records import UpstreamRecord, iter_span_records

_ESCAPED_NEWLINE = re.compile(r"\\+n")
_SENTENCE = re.compile(r"[^。！？!?\\]+[。！？!?]*")
_SENTENCE_LENGTHS = range(4, 71)
_MAX_NEGATIVE_STARS = 2
_ID_SAMPLING_INTERVAL = 12


def iter_records(content: bytes) -> Iterator[UpstreamRecord]:
    """Yield a single-turn record for each sentence of the 1- and 2-star reviews, and of every 12th review id."""
    for row in iter_csv_rows(content):
        if float(row["star"]) <= _MAX_NEGATIVE_STARS or int(row["id"]) % _ID_SAMPLING_INTERVAL == 0:
            # Backslashes end a sentence. The replacement has the same length, which preserves the offsets.
            review = _ESCAPED_NEWLINE.sub(lambda match: "\\" * len(match[0]), row["review"])
            yield from iter_span_records(row["id"], review, _SENTENCE, _SENTENCE_LENGTHS)
