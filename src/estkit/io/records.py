"""Detects the container format of a file."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from estkit.io import tables
from estkit.io.input_files import JSON_SUFFIXES, WORKBOOK_SUFFIXES, InputFile, TextFile
from estkit.io.json_files import iter_json_records
from estkit.io.locations import LocatedRecord
from estkit.io.summary import ReadSummary
from estkit.io.workbooks import Workbook

_SAMPLE_LINE_COUNT = 4 * tables.HEADER_SEARCH_ROWS


class Table(NamedTuple):
    """The rows of delimited text or of a workbook."""

    batches: Iterable[tables.RowBatch]


class Records(NamedTuple):
    """The objects of a JSON or Parquet file."""

    records: Iterator[LocatedRecord]


def parse_input_file(
    input_file: InputFile, encoding: str | None, is_header: tables.HeaderPredicate, summary: ReadSummary
) -> Table | Records | TextFile:
    """Return the rows or objects of `input_file`, or its text if it is neither a table nor JSON."""
    if input_file.suffix in WORKBOOK_SUFFIXES:
        return Table(Workbook(input_file, is_header, summary))
    if input_file.suffix == ".parquet":
        return Records(tables.iter_parquet_records(input_file))
    text_file = TextFile(input_file, encoding)
    sample_lines = get_sample_lines(text_file)
    compact_sample = "".join("".join(line[:200] for line in sample_lines).split())
    if input_file.suffix in JSON_SUFFIXES or compact_sample.startswith(('{"', '[{"')):
        return Records(iter_json_records(input_file, text_file))
    if delimiter := tables.detect_delimiter(sample_lines, is_header):
        return Table(tables.iter_delimited_batches(text_file, delimiter, is_header))
    return text_file


def iter_file_records(
    input_file: InputFile, encoding: str | None, is_header: tables.HeaderPredicate
) -> Iterator[LocatedRecord]:
    """Yield the rows or objects of `input_file` as records. Other formats yield nothing."""
    if input_file.suffix != ".eml":
        match parse_input_file(input_file, encoding, is_header, ReadSummary()):
            case Table(batches):
                yield from tables.convert_batches_to_records(batches)
            case Records(records):
                yield from records


def get_sample_lines(text_file: TextFile) -> list[str]:
    """Return the first lines of `text_file`, among which a header may be."""
    return text_file.sample.split("\n", _SAMPLE_LINE_COUNT)[:_SAMPLE_LINE_COUNT]
