"""Detects a corrupt cache entry by the checksums in its manifest, in a few milliseconds."""

import os
import zlib
from functools import partial
from pathlib import Path

import msgspec

MANIFEST_FILE = "checksums.json"
_MAX_ALWAYS_HASHED_BYTES = 32 << 20
"""A larger file is hashed only if its modification time differs from the manifest's."""
_CHUNK_BYTES = 1 << 20


class _FileRecord(msgspec.Struct):
    size: int
    modification_time_ns: int
    crc32: int


def write_manifest(directory: Path) -> None:
    """Record the files of `directory`, after flushing them so that a power failure cannot corrupt them unnoticed."""
    records = {}
    for path in directory.iterdir():
        with path.open("r+b") as file:
            os.fsync(file)
        status = path.stat()
        records[path.name] = _FileRecord(status.st_size, status.st_mtime_ns, _compute_crc32(path))
    (directory / MANIFEST_FILE).write_bytes(msgspec.json.encode(records))


def verify_directory(directory: Path) -> bool:
    """Return whether `directory` has a manifest, and each file in the manifest matches its record."""
    try:
        records = msgspec.json.decode((directory / MANIFEST_FILE).read_bytes(), type=dict[str, _FileRecord])
        return bool(records) and all(_verify_file(directory / name, record) for name, record in records.items())
    except OSError, ValueError:
        return False


def _verify_file(path: Path, record: _FileRecord) -> bool:
    status = path.stat()
    is_trusted = record.size > _MAX_ALWAYS_HASHED_BYTES and status.st_mtime_ns == record.modification_time_ns
    return status.st_size == record.size and (is_trusted or _compute_crc32(path) == record.crc32)


def _compute_crc32(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        for chunk in iter(partial(file.read, _CHUNK_BYTES), b""):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
