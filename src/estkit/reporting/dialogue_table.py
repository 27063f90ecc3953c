"""Writes the table with one row per dialogue."""

import tempfile
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime
from pathlib import Path

from estkit.io.writers import RowFactory, write_rows
from estkit.reporting.findings import ModelInfo
from estkit.text.dates import parse_date_candidates
from estkit.types import Record, Row
from estkit.utils.filesystem import write_file_atomically

_MIN_UNIX_TIME_DIGITS = 10


def build_table_row(
    summary: Row, day: date | None, topic: str | None, categories: list[str], model: ModelInfo | None
) -> Record:
    """Return `summary` with the columns of the report. Metadata with one of their names is prefixed `input_`."""
    columns = {
        "dialogue_date": day and day.isoformat(),
        "discovered_topic": topic,
        "matched_categories": categories,
        "label_model": model and model.name,
        "label_model_version": model and model.version,
        "label_model_terms": model and model.terms,
    }
    return {f"input_{key}" if key in columns else key: value for key, value in summary.items()} | columns


def write_table(path: Path, get_rows: RowFactory) -> None:
    """Write rows like `write_rows`. In Parquet, the columns of ISO 8601 or Unix times have temporal types."""
    if path.suffix.lower() != ".parquet":
        write_rows(path, get_rows)
        return
    import pyarrow as pa
    import pyarrow.parquet as pq

    arrow_types = {"date": pa.date32(), "naive": pa.timestamp("us"), "aware": pa.timestamp("us", "UTC")}
    type_by_column = {name: arrow_types[kind] for name, kind in _infer_time_columns(get_rows()).items()}
    with tempfile.TemporaryDirectory() as directory, write_file_atomically(path) as temporary_path:
        write_rows(untyped_path := Path(directory, "table.parquet"), get_rows)
        with pq.ParquetFile(untyped_path) as reader:
            schema = pa.schema(
                (field.name, type_by_column.get(field.name, field.type)) for field in reader.schema_arrow
            )
            with pq.ParquetWriter(temporary_path, schema, compression="zstd") as writer:
                for batch in reader.iter_batches():
                    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
                    for name in type_by_column:
                        columns[name] = [_parse_time(name, value) for value in columns[name].to_pylist()]
                    writer.write_table(pa.table(columns, schema))


def _infer_time_columns(rows: Iterable[Row]) -> Mapping[str, str]:
    """Return "date", "naive" or "aware" for each column whose values are all times of that kind."""
    kind_by_column: dict[str, str | None] = {}
    for row in rows:
        for name, value in row.items():
            if value not in (None, "") and kind_by_column.get(name, True):
                time = _parse_time(name, value)
                kind = ("aware" if time.tzinfo else "naive") if isinstance(time, datetime) else time and "date"
                kind_by_column[name] = kind if kind_by_column.get(name, kind) == kind else None
    return {name: kind for name, kind in kind_by_column.items() if kind}


def _parse_time(column: str, value: object) -> date | datetime | None:
    """Parse `value`, or return None if that would lose information or `column` is not named for a time."""
    day, text = parse_date_candidates(column, value).get("year first"), str(value).strip()
    if day is None or text == day.isoformat():
        return day
    seconds, fraction = text[:_MIN_UNIX_TIME_DIGITS], text[_MIN_UNIX_TIME_DIGITS:].replace(".", "")
    try:
        if text.startswith("1") and len(text.partition(".")[0]) in (10, 13, 16) and seconds.isdecimal():
            return datetime.fromtimestamp(float(f"{seconds}.{fraction}"), UTC)
        return datetime.fromisoformat(text)
    except ValueError:
        return None
