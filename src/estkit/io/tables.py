"""The row batches in which every table format is read, and the CSV and Parquet readers."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, time, timedelta
from itertools import batched, groupby, islice
from typing import NamedTuple

from estkit.errors import InputError, summarize_exception
from estkit.io.input_files import MAX_LINE_CHARACTERS, InputFile, TextFile
from estkit.io.locations import LocatedRecord
from estkit.types import JsonValue
from estkit.validation import check_nesting_depth

type HeaderPredicate = Callable[[Sequence[str]], bool]
"""Returns whether a row of cells is the header."""
type NumberedRow = tuple[int, list[str]]

HEADER_SEARCH_ROWS = 30
BATCH_ROWS = 1024
DELIMITERS = ",\t;|"
FORMULA_PREFIX = re.compile(r"'*[=+\-@\t\r]")
"""Matches a cell that a spreadsheet could evaluate. The CSV writer prepends an apostrophe; the reader removes it."""
_BATCH_CHARACTERS = 4_000_000


class RowBatch(NamedTuple):
    """Consecutive rows with the same columns.

    Attributes:
        location_prefix: The text before a position in an error message, such as "a.csv, line ".
        columns: The column names.
        positions: The line or row number of each row.
        rows: One value per column. A cell that a short row of delimited text lacks is `MISSING_CELL`.
    """

    location_prefix: str
    columns: tuple[str, ...]
    positions: Sequence[int | str]
    rows: Sequence[Sequence[JsonValue]]

    def format_location(self, row_index: int) -> str:
        """Return the location of `rows[row_index]`."""
        return f"{self.location_prefix}{self.positions[row_index]}"


MISSING_CELL = ()
"""A falsy value that no file format produces."""


def detect_delimiter(lines: Sequence[str], is_header: HeaderPredicate) -> str | None:
    """Return the delimiter that splits one of `lines` into a header, including a space that always follows it."""
    for line in lines:
        for delimiter in DELIMITERS:
            if delimiter in line and is_header([cell.strip().strip('"') for cell in line[:10_000].split(delimiter)]):
                return f"{delimiter} " if line.count(delimiter) == line.count(f"{delimiter} ") else delimiter
    return None


def infer_header(rows: Iterable[Sequence[str]]) -> list[str]:
    """Return the names in the first of `rows` with the most nonempty cells."""
    return max(([cell.strip() for cell in row if cell.strip()] for row in rows), key=len, default=[])


def infer_delimited_header(lines: Sequence[str]) -> list[str]:
    """Return the column names if `lines` form a table of three or more columns, whatever their names, or []."""
    for delimiter in DELIMITERS:
        rows = list(filter(None, csv.reader((line[:10_000] for line in lines[:10]), delimiter=delimiter)))
        for width, row_count in Counter(map(len, rows)).most_common(1):
            header = infer_header(row for row in rows if len(row) == width)
            if len(header) >= 3 and row_count >= max(2, 0.6 * len(rows)) and not re.search("[:：]", "".join(header)):
                return header
    return []


def iter_delimited_batches(text_file: TextFile, delimiter: str, is_header: HeaderPredicate) -> Iterator[RowBatch]:
    """Yield the rows below the header of delimited text."""
    return iter_row_batches(_iter_delimited_rows(text_file, delimiter), f"{text_file.name}, line ", is_header)


def iter_row_batches(
    rows: Iterable[NumberedRow], location_prefix: str, is_header: HeaderPredicate
) -> Iterator[RowBatch]:
    """Find the header among the first nonempty `rows`, and yield the nonempty rows below it."""
    rows = iter(rows)
    nonempty_rows = (row for row in rows if "".join(row[1]).strip())
    header_row = next((row for row in islice(nonempty_rows, HEADER_SEARCH_ROWS) if is_header(row[1])), None)
    if header_row is None:
        return
    header_number, header_cells = header_row
    names = [cell.strip() for cell in header_cells]
    if duplicate_name := next((name for name, count in Counter(names).items() if name and count > 1), None):
        raise InputError(f"duplicate column name {duplicate_name!r}", location=f"{location_prefix}{header_number}")
    columns = tuple(name or f"column_{number}" for number, name in enumerate(names, 1))
    width, character_count = len(columns), 0
    positions: list[int] = []
    batch_rows: list[Sequence[JsonValue]] = []
    for number, cells in rows:
        text = "".join(cells)
        if not text or text.isspace() or cells == header_cells:  # Concatenated exports repeat the header.
            continue
        if "\ufeff" in text and [cell.strip('\ufeff"') for cell in cells] == header_cells:
            continue
        if len(cells) > width and "".join(cells[width:]).strip():
            raise InputError(
                f"more cells than the {width} columns of the header; quote the message text",
                location=f"{location_prefix}{number}",
            )
        positions.append(number)
        batch_rows.append(cells if len(cells) == width else [*cells[:width], *[MISSING_CELL] * (width - len(cells))])
        character_count += len(text)
        if len(positions) == BATCH_ROWS or character_count > _BATCH_CHARACTERS:
            yield RowBatch(location_prefix, columns, positions, batch_rows)
            positions, batch_rows, character_count = [], [], 0
    if positions:
        yield RowBatch(location_prefix, columns, positions, batch_rows)


def convert_batches_to_records(batches: Iterable[RowBatch]) -> Iterator[LocatedRecord]:
    """Yield each row of `batches` as a record, without the cells that it lacks."""
    for batch in batches:
        for row_index, row in enumerate(batch.rows):
            record = {name: cell for name, cell in zip(batch.columns, row, strict=True) if cell != MISSING_CELL}
            yield LocatedRecord(batch.format_location(row_index), record)


def convert_records_to_batches(records: Iterable[LocatedRecord]) -> Iterator[RowBatch]:
    """Yield consecutive `records` with the same keys as batches."""
    for columns, group in groupby(records, lambda located: tuple(located.record)):
        for chunk in batched(group, BATCH_ROWS, strict=False):
            for location, record in chunk:
                check_nesting_depth(record, location)
            rows = [tuple(record.values()) for _, record in chunk]
            yield RowBatch("", columns, [location for location, _ in chunk], rows)


def iter_parquet_records(input_file: InputFile) -> Iterator[LocatedRecord]:
    """Yield the rows of a Parquet file, with dates, times and durations as strings, and NaN as None."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        batches = pq.ParquetFile(input_file.stream).iter_batches(batch_size=2048)
        for row_number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
            record = {name: convert_temporal_value(value) if value == value else None for name, value in row.items()}
            yield LocatedRecord(f"{input_file.name}, row {row_number}", record)
    except pa.ArrowException as error:
        raise InputError(
            f"not a readable Parquet file ({summarize_exception(error)})", location=input_file.name
        ) from error


def convert_temporal_value(value: object) -> object:
    """Return a date, time or duration as text, and any other `value` unchanged."""
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value) if isinstance(value, timedelta) else value


def _iter_delimited_rows(text_file: TextFile, delimiter: str) -> Iterator[NumberedRow]:
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    reader = csv.reader(
        text_file.iter_lines(), delimiter=delimiter[0], skipinitialspace=delimiter.endswith(" "), strict=True
    )
    line_number, previous_width = 1, 0
    try:
        for cells in reader:
            # TSV is often written without quoting, so two stray quotation marks can enclose a row boundary.
            if (
                delimiter == "\t"
                and reader.line_num > line_number
                and any("\n" in cell and cell.count("\t") >= len(cells) - 1 > 0 for cell in cells)
            ):
                raise csv.Error("a quoted cell includes the next row")
            if text_file.is_line_unterminated and 1 < len(cells) < previous_width:
                raise InputError(
                    f"the file ends after {len(cells)} of {previous_width} cells of a row; it may be truncated",
                    location=f"{text_file.name}, line {line_number}",
                )
            if "'" in "".join(cells):
                cells = [cell[1:] if cell[:1] == "'" and FORMULA_PREFIX.match(cell) else cell for cell in cells]
            yield line_number, cells
            line_number, previous_width = reader.line_num + 1, len(cells)
    except csv.Error as error:
        raise InputError(
            f"a quotation mark is unclosed or unescaped ({error}); export the file again from a spreadsheet",
            location=f"{text_file.name}, line {line_number}",
        ) from error
