"""PolyAI's BANKING77: single queries to an online bank."""

from collections.abc import Iterator

from estkit.data.corpora.base import iter_csv_rows
from estkit.data.corpora.records import UpstreamRecord
from estkit.types import CUSTOMER


def iter_records(content: bytes) -> Iterator[UpstreamRecord]:
    """Yield a single-turn record for each CSV row."""
    for index, row in enumerate(iter_csv_rows(content)):
        yield UpstreamRecord(str(index), [(CUSTOMER, row["text"].strip())])
