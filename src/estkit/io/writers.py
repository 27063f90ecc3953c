"""Writes rows as JSONL, CSV, xlsx or Parquet, atomically and in constant memory."""

import codecs
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import batched
from pathlib import Path

from estkit.errors import InputError, LimitError
from estkit.io.row_blocks import (
    RowBlock,
    Schema,
    align_csv_block,
    encode_block,
    encode_csv_header,
    format_cell,
    infer_schema,
    iter_json_rows,
    merge_schemas,
)
from estkit.types import Row
from estkit.utils.filesystem import write_file_atomically

type RowFactory = Callable[[], Iterable[Row]]
"""Returns a new iterable on each call, because a table needs one pass for its columns and one for its cells."""

_XLSX_MAX_ROWS = 1_048_575
_XLSX_MAX_CELL_CHARACTERS = 32_767
_XLSX_MAX_EXACT_NUMBER = 1e15
_BLOCK_ROWS = 2000
_PARQUET_BATCH_ROWS = 10_000


def check_output_path(path: Path) -> None:
    """Raise `InputError` if `path` is a directory or has an unsupported suffix."""
    if path.suffix.lower() not in _WRITER_BY_SUFFIX:
        raise InputError(f"the output path must end in {', '.join(_WRITER_BY_SUFFIX)}", location=path)
    if path.is_dir():
        raise InputError("is a directory", location=path)


def write_rows(path: Path, get_rows: RowFactory, overwrite: bool = True) -> None:
    """Write rows to a file. On failure, an existing file is left unchanged.

    Args:
        path: The output path. Its suffix selects the format: .jsonl, .csv, .xlsx or .parquet.
        get_rows: Returns the rows. It is called twice.
        overwrite: Whether to replace an existing file.

    Raises:
        InputError: `path` is a directory or has an unsupported suffix.
        LimitError: The rows or a cell exceed the capacity of an xlsx sheet.
        OSError: The disk is full, or `path` exists and `overwrite` is false.
    """

    def iter_row_batches() -> Iterator[tuple[Row, ...]]:
        return batched(get_rows(), _BLOCK_ROWS, strict=False)

    suffix = path.suffix.lower()
    schema = merge_schemas(infer_schema(rows, suffix) for rows in iter_row_batches())
    write_blocks(path, schema, (encode_block(rows, suffix) for rows in iter_row_batches()), overwrite)


def write_blocks(path: Path, schema: Schema, blocks: Iterable[RowBlock], overwrite: bool = True) -> None:
    """Like `write_rows`, for `blocks` that are encoded for the suffix of `path`, with their merged `schema`."""
    check_output_path(path)
    with write_file_atomically(path, overwrite) as temporary_path:
        _WRITER_BY_SUFFIX[path.suffix.lower()](temporary_path, schema, blocks)


def _write_jsonl(path: Path, schema: Schema, blocks: Iterable[RowBlock]) -> None:
    with path.open("wb") as file:
        file.writelines(block.data for block in blocks)


def _write_csv(path: Path, schema: Schema, blocks: Iterable[RowBlock]) -> None:
    column_names = list(schema)
    with path.open("wb") as file:
        file.write(codecs.BOM_UTF8 + encode_csv_header(column_names))  # Excel detects UTF-8 by the BOM.
        file.writelines(align_csv_block(block, column_names) for block in blocks)


def _write_xlsx(path: Path, schema: Schema, blocks: Iterable[RowBlock]) -> None:
    from xlsxwriter import Workbook

    # XlsxWriter does not delete its temporary files after an error.
    with (
        tempfile.TemporaryDirectory(prefix=".", dir=path.parent, ignore_cleanup_errors=True) as temporary_directory,
        Workbook(path, {"constant_memory": True, "tmpdir": temporary_directory}) as workbook,
    ):
        sheet, header_format = workbook.add_worksheet(), workbook.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for column_index, name in enumerate(schema):
            sheet.set_column(column_index, column_index, 60 if name == "text" else max(10, len(name) + 2))
            sheet.write_string(0, column_index, name, header_format)
        for row_index, row in enumerate(iter_json_rows(blocks), 1):
            if row_index > _XLSX_MAX_ROWS:
                raise LimitError(f"an xlsx sheet is limited to {_XLSX_MAX_ROWS:,} rows; write .csv or .parquet")
            for column_index, value in enumerate(map(row.get, schema)):
                if _is_xlsx_number(value):
                    sheet.write_number(row_index, column_index, value)
                # write_string returns a nonzero status if it truncates the text.
                elif value is not None and sheet.write_string(row_index, column_index, format_cell(value)):
                    raise LimitError(
                        f"an xlsx cell is limited to {_XLSX_MAX_CELL_CHARACTERS:,} characters; write .csv or .parquet",
                        location=f"dialogue {row.get('dialogue_id')}",
                    )


def _write_parquet(path: Path, schema: Schema, blocks: Iterable[RowBlock]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    arrow_type_by_type_names: dict[frozenset[str], pa.DataType] = {
        frozenset({"bool"}): pa.bool_(),
        frozenset({"int"}): pa.int64(),
        frozenset({"float"}): pa.float64(),
        frozenset({"int", "float"}): pa.float64(),
    }
    arrow_schema = pa.schema(
        (name, arrow_type_by_type_names.get(frozenset(type_names), pa.string())) for name, type_names in schema.items()
    )
    string_columns = [field.name for field in arrow_schema if field.type == pa.string()]
    with pq.ParquetWriter(path, arrow_schema, compression="zstd") as writer:
        for batch in batched(iter_json_rows(blocks), _PARQUET_BATCH_ROWS, strict=False):
            columns = {name: [row.get(name) for row in batch] for name in schema}
            for name in string_columns:
                columns[name] = [
                    value if value is None or type(value) is str else format_cell(value) for value in columns[name]
                ]
            writer.write_table(pa.table(columns, arrow_schema))


def _is_xlsx_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < _XLSX_MAX_EXACT_NUMBER


_WRITER_BY_SUFFIX = {".jsonl": _write_jsonl, ".csv": _write_csv, ".xlsx": _write_xlsx, ".parquet": _write_parquet}
