"""Reads predictions and references as one row per customer message."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from estkit.dialogues import iter_reference_rows
from estkit.errors import InputError
from estkit.io.column_names import LABEL_COLUMNS, normalize_column_name
from estkit.io.columns import ColumnMapper
from estkit.io.dialogue_ids import parse_id
from estkit.io.input_files import list_input_files, open_input_file
from estkit.io.options import ReadOptions
from estkit.io.reader import iter_dialogues
from estkit.io.records import iter_file_records
from estkit.io.vendors.registry import detect_format
from estkit.labels import EMOTIONS, TASKS
from estkit.types import Record, Row

_CANONICAL_COLUMNS = {normalize_column_name(name): name for name in ("dialogue_id", "turn", "text")} | LABEL_COLUMNS
_REQUIRED_FLOAT_COLUMNS = ("confidence", "valence")
_OPTIONAL_FLOAT_COLUMNS = ("risk", *(f"p_{emotion}" for emotion in EMOTIONS))


def read_predictions(path: str | Path, encoding: str | None = None) -> list[Record]:
    """Read a prediction file that estkit wrote.

    Args:
        path: A .jsonl, .csv, .xlsx or .parquet file, or a directory of them.
        encoding: The text encoding. None detects it.

    Returns:
        One dict per customer message. `turn` is an int, and `confidence`, `valence`, `risk` and `p_<emotion>` are
        floats. Other values have the type that the file stores. Empty cells are omitted.

    Raises:
        InputError: The file is missing or malformed, or its rows are not predictions.
    """
    rows = list(map(parse_prediction_row, iter_table_rows([path], ReadOptions(encoding=encoding))))
    if not rows:
        raise InputError("has no prediction rows", location=path)
    return rows


def read_label_rows(path: str | Path, options: ReadOptions | None = None) -> list[Record]:
    """Read the labels of each customer message, from a label table or from labeled transcripts.

    Args:
        path: A table with the columns `dialogue_id` and `turn`, such as a prediction file, or any transcript input.
        options: Overrides for column names, speaker names and the encoding.

    Returns:
        One row per message. For transcripts, missing labels are derived from the emotions.

    Raises:
        InputError: The input is missing or malformed.
    """
    options = options or ReadOptions()
    return list(iter_table_rows([path], options)) or list(iter_reference_rows(iter_dialogues([path], options)))


def iter_table_rows(paths: Sequence[str | Path], options: ReadOptions) -> Iterator[Record]:
    """Yield the rows of label tables, which have `dialogue_id` and `turn` but no role. Transcripts yield nothing.

    Raises:
        InputError: `paths` mixes label tables and transcripts, or a row has an invalid key.
    """
    table_name = transcript_name = None
    for path in list_input_files(paths):
        with open_input_file(path) as input_file:
            records = iter_file_records(input_file, options.encoding, _has_key_columns)
            first_record = next(records, None)
            is_table = first_record is not None and _is_label_table(first_record.record, options)
            if is_table:
                table_name = input_file.name
            else:
                transcript_name = input_file.name
            if table_name and transcript_name:
                raise InputError(
                    f"{table_name} is a table of labels, but {transcript_name} is not; inputs must be of one kind"
                )
            if first_record and is_table:
                yield from (_parse_table_row(record, location) for location, record in chain([first_record], records))


def parse_prediction_row(row: Row) -> Record:
    """Return a copy of the table row `row` with its scores as floats. Raise `InputError` if it is no prediction."""
    float_columns = [*_REQUIRED_FLOAT_COLUMNS, *(name for name in _OPTIONAL_FLOAT_COLUMNS if name in row)]
    try:
        labels = {task: row[task] for task in TASKS}
        scores = {name: float(row[name]) for name in float_columns}
    except KeyError, TypeError, ValueError:
        raise InputError(
            f"neither a transcript nor a prediction row, which requires {', '.join(TASKS)}, "
            f"and numeric {' and '.join(_REQUIRED_FLOAT_COLUMNS)}",
            location=f"dialogue {row['dialogue_id']}, turn {row['turn']}",
        ) from None
    return {**row, **labels, **scores, "text": str(row.get("text", ""))}


def _is_label_table(record: Record, options: ReadOptions) -> bool:
    column_names = list(record)
    # Probability columns take precedence, because a prediction's metadata may include a column such as "sender".
    has_probabilities = "confidence" in column_names and any(name.startswith("p_") for name in column_names)
    has_role = bool(ColumnMapper(options).find_columns(column_names, "role", use_fallbacks=False))
    return _has_key_columns(column_names) and (has_probabilities or not (has_role or detect_format(record)))


def _has_key_columns(cells: Sequence[str]) -> bool:
    return {"dialogueid", "turn"} <= set(map(normalize_column_name, cells))


def _parse_table_row(record: Record, location: str) -> Record:
    row = {
        _CANONICAL_COLUMNS.get(normalize_column_name(name), name): value
        for name, value in record.items()
        if value not in ("", None)
    }
    parse_id(row.get("dialogue_id"), location)
    try:
        return row | {"dialogue_id": str(row["dialogue_id"]).strip(), "turn": int(float(row["turn"]))}
    except KeyError, TypeError, ValueError, OverflowError:
        raise InputError("a row must have a dialogue_id and an integer turn", location=location) from None
