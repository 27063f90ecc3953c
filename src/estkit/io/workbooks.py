"""Reads the sheets of xlsx, xls and ods workbooks as row batches."""

import zipfile
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import PurePosixPath
from xml.parsers import expat

from estkit.errors import InputError, LimitError, summarize_exception
from estkit.io.input_files import InputFile
from estkit.io.summary import ReadSummary
from estkit.io.tables import (
    HEADER_SEARCH_ROWS,
    HeaderPredicate,
    NumberedRow,
    RowBatch,
    convert_temporal_value,
    infer_header,
    iter_row_batches,
)
from estkit.validation import ROLE_BY_SPEAKER, normalize_speaker

MAX_SPARSE_CELLS = 2_000_000
"""The size of the used range above which a sheet must have `_MIN_FILL_RATIO` of its cells filled."""
_MIN_FILL_RATIO = 0.05
_MAX_SHARED_STRING_BYTES = 1 << 30
_MAX_EXACT_NUMBER = 1e15
"""Spreadsheets keep 15 significant digits."""


class Workbook:
    """Iterates over the rows of every sheet that has a header.

    Attributes:
        unrecognized_header: After iteration, the probable column names of the first sheet without a header.
    """

    def __init__(self, input_file: InputFile, is_header: HeaderPredicate, summary: ReadSummary) -> None:
        self._input_file = input_file
        self._is_header = is_header
        self._summary = summary
        self.unrecognized_header: list[str] = []

    def __iter__(self) -> Iterator[RowBatch]:
        from python_calamine import CalamineError

        try:
            _check_used_ranges(self._input_file)
            yield from self._iter_batches()
        except (CalamineError, zipfile.BadZipFile, zlib.error, expat.ExpatError) as error:
            raise InputError(
                f"not a readable workbook ({summarize_exception(error)})", location=self._input_file.name
            ) from error

    def _iter_batches(self) -> Iterator[RowBatch]:
        from python_calamine import CalamineWorkbook

        workbook = CalamineWorkbook.from_filelike(self._input_file.stream)
        has_rows, headerless_locations = False, []
        for sheet_name in workbook.sheet_names:
            location = f"{self._input_file.name}, sheet {sheet_name}"
            sheet = workbook.get_sheet_by_name(sheet_name, load_merged_cells=False)
            if sheet.start is None:
                continue
            rows: Iterator[NumberedRow] = (
                (number, list(map(_format_cell, row)))
                for number, row in enumerate(sheet.iter_rows(), 1)
                if row.count("") < len(row)
            )
            first_rows = list(islice(rows, HEADER_SEARCH_ROWS))
            batches = iter_row_batches(chain(first_rows, rows), f"{location}, row ", self._is_header)
            if first_batch := next(batches, None):
                has_rows = True
                yield from chain([first_batch], batches)
                continue
            self._summary.add_count("skipped sheets without messages", location)
            self.unrecognized_header = self.unrecognized_header or infer_header(cells for _, cells in first_rows)
            if any(normalize_speaker(cell) in ROLE_BY_SPEAKER for _, cells in first_rows[1:] for cell in cells):
                headerless_locations.append(location)
        if has_rows and headerless_locations:
            raise InputError(
                "has messages but no header; add a header or remove the sheet", location=headerless_locations[0]
            )


def _format_cell(cell: object) -> str:
    if isinstance(cell, float | int) and not isinstance(cell, bool) and float(cell).is_integer():
        return str(int(cell)) if abs(cell) < _MAX_EXACT_NUMBER else f"{cell:.15G}"
    return str(convert_temporal_value(cell))


def _check_used_ranges(input_file: InputFile) -> None:
    """Raise `LimitError` for a large, sparse sheet, because calamine allocates every cell of the used range."""
    if zipfile.is_zipfile(input_file.stream):
        with zipfile.ZipFile(input_file.stream) as archive:
            for member in archive.infolist():
                path = PurePosixPath(member.filename)
                if path.name == "sharedStrings.xml" and member.file_size > _MAX_SHARED_STRING_BYTES:
                    raise LimitError("the workbook has more than 1 GiB of text; use CSV", location=input_file.name)
                if path.match("worksheets/*.xml") or member.filename == "content.xml":
                    used_range = _UsedRange(f"{input_file.name}, {path.stem}")
                    parser = expat.ParserCreate()
                    parser.StartElementHandler = used_range.handle_element
                    with archive.open(member) as stream:
                        parser.ParseFile(stream)
                    used_range.check_size()
    input_file.stream.seek(0)


class _UsedRange:
    """Measures the filled cells in the XML of an xlsx sheet, or of the sheets of an ods file."""

    _row: int
    _column: int
    _last_row: int
    _last_column: int
    _cell_count: int

    def __init__(self, location: str) -> None:
        self._location = location
        self._reset_sheet()

    def handle_element(self, name: str, attributes: dict[str, str]) -> None:
        match name.rpartition(":")[2]:
            case "c":
                letters = attributes.get("r", "").rstrip("0123456789")
                self._column = _parse_column_number(letters) if letters else self._column + 1
                self._row = _parse_count(attributes.get("r", "")[len(letters) :], self._row)
            case "v" | "is":
                self._add_cell()
            case "row":
                self._row, self._column = _parse_count(attributes.get("r"), self._row + 1), 0
            case "table-cell" | "covered-table-cell":
                self._column += _parse_count(attributes.get("table:number-columns-repeated"), 1)
                if "office:value-type" in attributes:
                    self._add_cell()
            case "table-row":
                self._row += _parse_count(attributes.get("table:number-rows-repeated"), 1)
                self._column = 0
            case "table":
                self.check_size()
                self._reset_sheet()

    def check_size(self) -> None:
        if self._last_row * self._last_column > max(MAX_SPARSE_CELLS, self._cell_count / _MIN_FILL_RATIO):
            raise LimitError(
                f"the used range extends to row {self._last_row:,} and column {self._last_column:,}, but only "
                f"{self._cell_count:,} cells are filled; delete the cells outside the table",
                location=self._location,
            )

    def _add_cell(self) -> None:
        self._cell_count += 1
        self._last_row, self._last_column = max(self._last_row, self._row), max(self._last_column, self._column)

    def _reset_sheet(self) -> None:
        self._row = self._column = self._last_row = self._last_column = self._cell_count = 0


def _parse_column_number(letters: str) -> int:
    number = 0
    for letter in letters[:7].upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


def _parse_count(text: str | None, default: int) -> int:
    return int(text[:18]) if text and text.isdecimal() else default
