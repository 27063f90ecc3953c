"""Relational Strategies in Customer Service (RSiCS): messages to live travel and telecom bots."""

import csv
import io
import re
from collections.abc import Iterator

from estkit.data.corpora.records import UpstreamRecord
from estkit.types import CUSTOMER

_DATASET_COLUMN = 0
_TEXT_COLUMN = 4
_FORUM_DATASET_ID = "1"
_SELECTION_BRACKET = re.compile(r"[\[\]]")


def iter_records(content: bytes) -> Iterator[UpstreamRecord]:
    """Yield a single-turn record for each row of the headerless CSV, except for forum posts."""
    for index, row in enumerate(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))):
        if row[_DATASET_COLUMN] != _FORUM_DATASET_ID:
            yield UpstreamRecord(str(index), [(CUSTOMER, _SELECTION_BRACKET.sub("", row[_TEXT_COLUMN]))])
