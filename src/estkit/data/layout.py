"""The directory layout and the manifest of a built dataset, and the reader of its dialogues."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

import orjson

from estkit.errors import InputError, summarize_exception
from estkit.types import Dialogue, Record, Row
from estkit.utils.filesystem import read_json
from estkit.utils.format_versions import check_format_version
from estkit.validation import parse_dialogue

MANIFEST_FILE = "est_dataset.json"
CARD_FILE = "README.md"
CONFIGS = ("joint", "emotion", "transition", "satisfaction", "dialogues")
_READ_BATCH_SIZE = 1024


class IssueSummary(TypedDict):
    """The number of occurrences of one kind of data problem, and descriptions of the first few."""

    count: int
    examples: list[str]


class AuditSummary(TypedDict):
    """The statistics of a dataset. `classes[task][label]` has one count per split, in the order of `splits`."""

    splits: dict[str, dict[str, int]]
    classes: dict[str, dict[str, list[int]]]
    disagreements: IssueSummary
    leaks: IssueSummary


class Manifest(AuditSummary):
    """The content of `MANIFEST_FILE`. `sources` has `Provenance` fields, and `configs` the splits of each config."""

    format_version: int
    sources: list[Record]
    masked: bool
    configs: dict[str, list[str]]


def get_data_file(config: str, split: str) -> str:
    """Return the relative path of the Parquet file of `config` and `split`."""
    return f"{config}/{split}.parquet"


def list_dataset_files(directory: Path) -> dict[str, Path]:
    """Return by relative path the files that the builder wrote to `directory`, ignoring any others."""
    configs = read_manifest(directory)["configs"]
    data_files = [get_data_file(config, split) for config, splits in configs.items() for split in splits]
    return {name: directory / name for name in (MANIFEST_FILE, CARD_FILE, *data_files)}


def read_manifest(directory: Path) -> Manifest:
    """Return the manifest of `directory`. Raise `InputError` if it is missing, malformed or of a newer format."""
    if not (directory / MANIFEST_FILE).is_file():
        raise InputError(f"has no {MANIFEST_FILE}, so it is not a dataset directory", location=directory)
    manifest: Manifest = read_json(directory / MANIFEST_FILE)
    check_format_version("dataset", manifest, directory)
    return manifest


def read_split(directory: Path, split: str) -> Iterator[Dialogue]:
    """Stream one split of a built dataset.

    Args:
        directory: The dataset directory.
        split: "train", "validation" or "test".

    Yields:
        The dialogues, in stored order.

    Raises:
        InputError: `directory` is not a dataset, lacks `split`, or has a corrupt Parquet file.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    if split not in read_manifest(directory)["splits"]:
        raise InputError(f"has no {split} split", location=directory)
    path = directory / get_data_file("dialogues", split)
    try:
        for batch in pq.ParquetFile(path).iter_batches(_READ_BATCH_SIZE):
            yield from (parse_dialogue_row(row, str(path)) for row in batch.to_pylist())
    except pa.ArrowException as error:
        reason = f"corrupt Parquet file ({summarize_exception(error)}); rebuild the dataset"
        raise InputError(reason, location=path) from error


def parse_dialogue_row(row: Row, location: str) -> Dialogue:
    """Convert a `row` of the config "dialogues" to a dialogue. `location` is for error messages."""
    record = _unpack_metadata(row) | {"turns": [_unpack_metadata(turn) for turn in row["turns"]]}
    return parse_dialogue(record, location, default_id="")


def _unpack_metadata(row: Row) -> Record:
    columns = {key: value for key, value in row.items() if value is not None and key != "metadata"}
    return columns | orjson.loads(row["metadata"] or "{}")
