"""Encodes consecutive rows as a block, which a CSV or JSONL writer copies to its file without decoding it."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from types import NoneType
from typing import NamedTuple

import msgspec
import orjson

from estkit.io.tables import FORMULA_PREFIX
from estkit.types import JsonValue, Record, Row
from estkit.utils.serialization import encode_json

type Schema = dict[str, set[str]]
"""The type names of the non-null values of each column, with columns in order of first appearance."""
type _Columns = dict[str, list[JsonValue]]

_FLOAT64_MAX_EXACT_INTEGER = 2**53


class RowBlock(NamedTuple):
    """Rows in the encoding for one output format.

    Attributes:
        schema: The columns. It is empty for JSONL output, and has no type names for CSV output.
        data: CSV lines without a header for CSV output, and otherwise JSON lines.
    """

    schema: Schema
    data: bytes


def encode_block(rows: Sequence[Row], suffix: str) -> RowBlock:
    """Encode `rows` for an output file with the lowercase `suffix`."""
    if suffix == ".csv":
        columns = _transpose_rows(rows)
        data = _encode_csv_lines(zip(*map(_format_csv_column, columns.values()), strict=True))
        return RowBlock({name: set() for name in columns}, data)
    buffer = io.BytesIO()
    buffer.writelines(encode_json(row) + b"\n" for row in rows)
    return RowBlock(infer_schema(rows, suffix), buffer.getvalue())


def infer_schema(rows: Sequence[Row], suffix: str) -> Schema:
    """Return the schema of `rows`, which is empty if `suffix` is .jsonl."""
    if suffix == ".jsonl":
        return {}
    return {name: _get_type_names(values) for name, values in _transpose_rows(rows).items()}


def merge_schemas(schemas: Iterable[Schema]) -> Schema:
    """Return the union of `schemas`."""
    merged_schema: Schema = {}
    for schema in schemas:
        for name, type_names in schema.items():
            merged_schema.setdefault(name, set()).update(type_names)
    return merged_schema


def iter_json_rows(blocks: Iterable[RowBlock]) -> Iterator[Record]:
    """Decode `blocks` of JSON lines."""
    return chain.from_iterable(map(orjson.loads, block.data.splitlines()) for block in blocks)


def encode_csv_header(column_names: Sequence[str]) -> bytes:
    """Return the CSV line of `column_names`."""
    return _encode_csv_lines([map(_escape_formula, column_names)])


def align_csv_block(block: RowBlock, column_names: list[str]) -> bytes:
    """Return the CSV lines of `block` with the columns `column_names`, which include those of `block`."""
    if list(block.schema) == column_names or not block.data:
        return block.data
    csv.field_size_limit(max(csv.field_size_limit(), len(block.data)))
    lines = csv.reader(io.StringIO(block.data.decode(), newline=""))
    columns = dict(zip(block.schema, zip(*lines, strict=True), strict=True))
    return _encode_csv_lines(zip(*(columns.get(name, repeat("")) for name in column_names), strict=False))


def format_cell(value: JsonValue) -> str:
    """Return the text of a JSON `value` in a table. A list of strings is joined, and other containers are JSON."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "; ".join(value)
    return encode_json(value).decode() if isinstance(value, list | dict) else str(value)


def _transpose_rows(rows: Sequence[Row]) -> _Columns:
    headers = dict.fromkeys(map(tuple, rows))
    if len(headers) == 1:
        return dict(zip(rows[0], map(list, zip(*(row.values() for row in rows), strict=True)), strict=True))
    return {name: [row.get(name) for row in rows] for name in dict.fromkeys(chain.from_iterable(headers))}


def _get_type_names(values: Sequence[JsonValue]) -> set[str]:
    """Return the type names of the non-null `values`. An integer that a float64 would round counts as `str`."""
    types = set(map(type, values)) - {NoneType}
    if int in types and any(type(value) is int and abs(value) >= _FLOAT64_MAX_EXACT_INTEGER for value in values):
        types.add(str)
    return {value_type.__name__ for value_type in types}


def _format_csv_column(values: Sequence[JsonValue]) -> Iterable[str]:
    types = set(map(type, values)) - {NoneType}
    if types <= {int, float}:  # One call for the column is several times faster than `repr` for each float.
        return msgspec.json.encode(values).decode()[1:-1].replace("null", "").split(",")
    if types == {str}:
        cell_by_value = {value: _escape_formula(value or "") for value in set(values)}
        return map(cell_by_value.__getitem__, values)
    return ["" if value == [] else _format_csv_cell(value) for value in values]


def _format_csv_cell(value: JsonValue) -> str:
    if value is None or type(value) in (int, float):
        return "".join(_format_csv_column([value]))
    if type(value) not in (str, bool, list, dict):  # A date or a tuple has the same form as in JSON output.
        value = orjson.loads(encode_json(value))
    return _escape_formula(format_cell(value))


def _escape_formula(text: str) -> str:
    return f"'{text}" if FORMULA_PREFIX.match(text) else text


def _encode_csv_lines(lines: Iterable[Iterable[str]]) -> bytes:
    buffer = io.StringIO(newline="")
    csv.writer(buffer).writerows(lines)
    return buffer.getvalue().encode()
