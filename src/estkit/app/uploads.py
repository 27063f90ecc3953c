"""Validates and deletes uploaded files, and serializes downloads."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import gradio as gr
from msgspec import Struct

from estkit.errors import InputError
from estkit.io.writers import write_rows
from estkit.types import Row

MAX_UPLOAD_BYTES = 50 * 2**20


class Upload(Struct):
    """A file in the upload directory, and its `name` on the visitor's computer."""

    path: str
    name: str


def get_upload_directory() -> Path:
    """Return the directory in which Gradio stores uploads, one per subdirectory."""
    directory = Path(gr.utils.get_upload_folder()).resolve()
    directory.mkdir(parents=True, exist_ok=True)
    return directory


@contextmanager
def create_temporary_directory() -> Iterator[Path]:
    """Yield a subdirectory of the upload directory, and delete it on exit."""
    with tempfile.TemporaryDirectory(dir=get_upload_directory()) as directory:
        yield Path(directory)


@contextmanager
def consume_uploads(uploads: Sequence[Upload]) -> Iterator[list[Path]]:
    """Move `uploads` to one temporary directory, and yield their paths. A duplicate name gets an index prefix.

    With all files in one directory, the dialogue ids that are derived from file names contain no server path.

    Raises:
        InputError: `uploads` is empty, or has a path that is not an existing upload.
    """
    source_paths = [Path(upload.path).resolve() for upload in uploads]
    if not uploads or not all(path.is_relative_to(get_upload_directory()) for path in source_paths):
        raise InputError("no file was uploaded")
    if not all(map(Path.is_file, source_paths)):
        raise InputError("the upload no longer exists")
    with create_temporary_directory() as directory:
        paths = []
        for index, (upload, source_path) in enumerate(zip(uploads, source_paths, strict=True)):
            path = directory / Path(upload.name).name
            paths.append(directory / f"{index}-{Path(upload.name).name}" if path.exists() else path)
            source_path.copy(paths[-1])
        for source_path in source_paths:
            source_path.unlink(missing_ok=True)
        yield paths


def format_csv(rows: Sequence[Row]) -> str:
    """Return `rows` as the library writes them to a .csv file."""
    with create_temporary_directory() as directory:
        write_rows(directory / "table.csv", lambda: rows)
        return (directory / "table.csv").read_bytes().decode()
