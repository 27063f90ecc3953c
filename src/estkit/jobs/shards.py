"""Checkpoints of a job: one file per batch, named by a hash of the batch and the settings.

A shard has three parts: a line with the checksum of its name and the other parts, a line with its header, and the
rows, which are already encoded for the output format.
"""

import logging
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec

from estkit.errors import InputError
from estkit.io.row_blocks import RowBlock, Schema, encode_block, merge_schemas
from estkit.io.writers import check_output_path, write_blocks
from estkit.jobs.protocols import Predictor
from estkit.models.llm.answers import log_invalid_answers
from estkit.types import Dialogue, Row
from estkit.utils.disk_space import translate_disk_full_errors
from estkit.utils.filesystem import write_file_atomically

logger = logging.getLogger(__name__)

_LOCK_FILE = "job.lock"


class ShardSettings(NamedTuple):
    """How the rows of a shard are stored: for an output file with the lowercase `suffix`, and masked if `redact`."""

    suffix: str
    redact: bool


class _ShardHeader(msgspec.Struct):
    schema: Schema
    invalid_answer_count: int


class ShardStore:
    """The shards of one job, in input order. Create it with `open_shard_store`."""

    def __init__(self, directory: Path, output_path: Path, fingerprint: str, redact: bool) -> None:
        self.settings = ShardSettings(output_path.suffix.lower(), redact)
        self._directory, self._output_path = directory, output_path
        self._job_key = (version("estkit"), fingerprint, self.settings)
        self._shard_paths: list[Path] = []

    def register_batch(self, batch: Sequence[Dialogue]) -> Path | None:
        """Append `batch` to the job. Return the path of the shard to write, or None if an intact one exists."""
        key = msgspec.json.encode((self._job_key, batch), enc_hook=str)
        shard_path = self._directory / f"{sha256(key).hexdigest()[:32]}.shard"
        self._shard_paths.append(shard_path)
        if shard_path.exists():
            if _read_verified_content(shard_path) is not None:
                return None
            logger.warning("%s: the shard is corrupt, so its dialogues are predicted again", shard_path)
        return shard_path

    def write_output(self) -> None:
        """Concatenate the shards into the output file, and log the number of invalid answers in them."""
        schema: Schema = {}
        invalid_answer_count = 0
        for header, _ in map(_read_shard, self._shard_paths):
            schema = merge_schemas([schema, header.schema])
            invalid_answer_count += header.invalid_answer_count
        blocks = (RowBlock(header.schema, data) for header, data in map(_read_shard, self._shard_paths))
        write_blocks(self._output_path, schema, blocks)
        log_invalid_answers(invalid_answer_count)


@contextmanager
def open_shard_store(output_path: Path, fingerprint: str, redact: bool) -> Iterator[ShardStore]:
    """Lock the hidden shard directory next to `output_path` for the duration of the block.

    If the block succeeds, the output file is written and the directory is deleted. Otherwise the shards remain.

    Raises:
        InputError: `output_path` is invalid, or another job holds the lock.
        OSError: The disk is full.
    """
    check_output_path(output_path)
    directory = output_path.absolute().with_name(f".{output_path.name}.parts")
    with translate_disk_full_errors(output_path, directory), _lock_directory(directory, output_path):
        shard_store = ShardStore(directory, output_path, fingerprint, redact)
        yield shard_store
        shard_store.write_output()
        for path in directory.iterdir():
            if path.name != _LOCK_FILE:
                with suppress(OSError):
                    path.unlink()


def write_shard[RowT: Row](
    predictor: Predictor[RowT], batch: Sequence[Dialogue], shard_path: Path, settings: ShardSettings
) -> None:
    """Predict `batch` and write its rows to `shard_path` atomically."""
    rows_by_dialogue = predictor.predict_batch(batch)
    if settings.redact:
        from estkit.text.redaction import mask_predictions

        rows_by_dialogue = [mask_predictions(*pair)[1] for pair in zip(batch, rows_by_dialogue, strict=True)]
    rows = list(chain.from_iterable(rows_by_dialogue))
    invalid_answer_count = predictor.count_invalid_answers(rows)
    block = encode_block(rows, settings.suffix)
    content = b"%b\n%b" % (msgspec.json.encode(_ShardHeader(block.schema, invalid_answer_count)), block.data)
    with write_file_atomically(shard_path) as temporary_path, temporary_path.open("wb") as file:
        file.writelines([_compute_checksum_line(shard_path, content), content])


@contextmanager
def _lock_directory(directory: Path, output_path: Path) -> Iterator[None]:
    """Create and lock `directory`, and delete it afterwards if it is empty. The lock ends with the process."""
    from filelock import FileLock, Timeout

    directory.mkdir(0o700, parents=True, exist_ok=True)
    lock = FileLock(directory / _LOCK_FILE, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            "another job is writing this file; wait until it ends, or use another path", location=output_path
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):  # Before the release, because the file may belong to another job after it.
            (directory / _LOCK_FILE).unlink()
        lock.release()
        with suppress(OSError):
            directory.rmdir()


def _compute_checksum_line(shard_path: Path, content: bytes) -> bytes:
    return b"%08x\n" % zlib.crc32(content, zlib.crc32(shard_path.name.encode()))


def _read_verified_content(shard_path: Path) -> bytes | None:
    """Return the header and rows of a shard, or None if they do not match its checksum."""
    with shard_path.open("rb") as file:
        checksum_line, content = file.readline(), file.read()
    return content if checksum_line == _compute_checksum_line(shard_path, content) else None


def _read_shard(shard_path: Path) -> tuple[_ShardHeader, bytes]:
    if not shard_path.exists() or (content := _read_verified_content(shard_path)) is None:
        raise InputError("the shard changed during the job; run the job again to rebuild it", location=shard_path)
    header, _, data = content.partition(b"\n")
    return msgspec.json.decode(header, type=_ShardHeader), data
