"""Directory listing, JSON files and atomic writes."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from estkit.errors import InputError
from estkit.types import JsonValue
from estkit.utils.disk_space import translate_disk_full_errors


def list_directory_files(directory: Path) -> dict[str, Path]:
    """Return the files below `directory` by relative path, without hidden files, lock files and bytecode caches."""
    files = {path.relative_to(directory).as_posix(): path for path in sorted(directory.rglob("*")) if path.is_file()}
    return {name: path for name, path in files.items() if not re.search(r"(?:^|/)(?:\.|__pycache__)|\.lock$", name)}


def read_json(path: Path) -> JsonValue:
    """Parse the JSON file `path`. Raise `InputError` if it is malformed."""
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"invalid JSON ({error})", location=path) from error


def write_json(path: Path, value: JsonValue) -> None:
    """Write `value` to `path` atomically, as indented UTF-8 JSON."""
    with write_file_atomically(path) as temporary_path:
        temporary_path.write_text(json.dumps(value, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


@contextmanager
def write_file_atomically(path: Path, overwrite: bool = True) -> Iterator[Path]:
    """Yield a temporary path that replaces the file `path` if the block succeeds.

    Raises:
        OSError: The disk is full, or `path` exists after the block and `overwrite` is false.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = _make_temporary_path(path)
    try:
        with translate_disk_full_errors(path, temporary_path):
            yield temporary_path
        if not overwrite:
            path.touch(exist_ok=False)
        if path.is_file():
            shutil.copymode(path, temporary_path)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def check_directory_replaceable(directory: Path, *marker_files: str) -> None:
    """Raise `InputError` if `directory` is not empty and lacks one of `marker_files`, which identify estkit output."""
    has_markers = marker_files and all((directory / name).is_file() for name in marker_files)
    if directory.exists() and not has_markers and (directory.is_file() or any(directory.iterdir())):
        raise InputError("already contains other files; use a new or empty directory", location=directory)


@contextmanager
def write_directory_atomically(directory: Path, *marker_files: str) -> Iterator[Path]:
    """Yield a temporary directory whose files move into `directory` if the block succeeds.

    `marker_files` move last. Other files in `directory` are kept.
    """
    check_directory_replaceable(directory, *marker_files)
    directory = directory.resolve()
    temporary_directory = _make_temporary_path(directory)
    temporary_directory.mkdir(parents=True)
    try:
        with translate_disk_full_errors(directory, temporary_directory):
            yield temporary_directory
        if not directory.exists():
            temporary_directory.rename(directory)
            return
        for path in sorted(filter(Path.is_file, temporary_directory.rglob("*")), key=lambda p: p.name in marker_files):
            destination = directory / path.relative_to(temporary_directory)
            destination.parent.mkdir(parents=True, exist_ok=True)
            path.replace(destination)
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)


def _make_temporary_path(path: Path) -> Path:
    return path.with_name(f".{uuid4().hex[:8]}.{path.name}")
