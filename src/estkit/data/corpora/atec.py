"""Pairs of customer questions to Ant Financial, from the ATEC sentence similarity task."""

from collections.abc import Iterator

from estkit.data.corpora.base import split_lines
from estkit.data.corpora.records import UpstreamRecord
from estkit.types import CUSTOMER

_QUESTION_COLUMNS = (1, 2)


def iter_records(content: bytes) -> Iterator[UpstreamRecord]:
    """Yield a single-turn record "<line>-<column>" for both questions of each tab-separated line."""
    for index, line in enumerate(split_lines(content)):
        fields = line.replace("\ufeff", "").split("\t")
        for column in _QUESTION_COLUMNS:
            yield UpstreamRecord(f"{index}-{column}", [(CUSTOMER, fields[column])], [index])
