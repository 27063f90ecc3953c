"""Speech recognition transcripts of complaint calls to China Mobile (CMCC-34)."""

from collections.abc import Iterator

from estkit.data.corpora.base import iter_csv_rows
from estkit.data.corpora.records import UpstreamRecord
from estkit.types import CUSTOMER


def iter_records(content: bytes) -> Iterator[UpstreamRecord]:
    """Yield a record for each CSV row. The file has no roles; the label file supplies model-labeled ones."""
    for index, row in enumerate(iter_csv_rows(content)):
        yield UpstreamRecord(str(index), ((CUSTOMER, text) for text in row["sentence_sep"].split("[SEP]")))
