"""Opens files, directories, gzip files and standard input as named byte or text streams."""

import codecs
import gzip
import io
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import IO, TextIO, cast

from estkit.errors import InputError, LimitError, summarize_exception
from estkit.io.encoding import detect_encoding
from estkit.io.summary import ReadSummary

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
JSON_SUFFIXES = (*JSON_LINES_SUFFIXES, ".json")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
INPUT_SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv", ".txt", ".parquet", *WORKBOOK_SUFFIXES, ".vtt", ".srt", ".eml")
MAX_LINE_CHARACTERS = 16_000_000
MAX_DOCUMENT_BYTES = 256_000_000
"""The size limit of an e-mail, and of a JSON document on a single line."""
_SAMPLE_BYTES = 1 << 20


@dataclass(frozen=True)
class InputFile:
    """An open, seekable input. `name` is for error messages, and `suffix` is lowercase and excludes .gz."""

    name: str
    suffix: str
    stream: IO[bytes]

    def check_document_size(self) -> None:
        """Raise `LimitError` if the content exceeds `MAX_DOCUMENT_BYTES`, without loading it."""
        self.stream.seek(MAX_DOCUMENT_BYTES)
        if self.stream.read(1):
            raise LimitError(f"a single line or message has more than {MAX_DOCUMENT_BYTES:,} bytes", location=self.name)
        self.stream.seek(0)

    def read_bytes(self) -> bytes:
        """Return the content. Raise `LimitError` if it exceeds `MAX_DOCUMENT_BYTES`."""
        self.check_document_size()
        return self.stream.read()


class TextFile:
    """An input decoded with `encoding`, or with the detected encoding if that is None.

    Attributes:
        name: The name in error messages.
        sample: The text of the first mebibyte, for format detection.
        is_line_unterminated: Whether the latest line from `iter_lines` has no line break.
    """

    def __init__(self, input_file: InputFile, encoding: str | None) -> None:
        self.name = input_file.name
        self._stream = input_file.stream
        sample = self._stream.read(_SAMPLE_BYTES)
        self._stream.seek(0)
        encoding = encoding or detect_encoding(sample, self.name)
        self._encoding = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        self.sample = io.TextIOWrapper(io.BytesIO(sample), self._encoding, "replace").read().lstrip("\ufeff")
        self.is_line_unterminated = False

    def iter_lines(self, max_characters: int = MAX_LINE_CHARACTERS) -> Iterator[str]:
        """Yield the lines. Raise `LimitError` as soon as one exceeds `max_characters`."""
        text_stream = io.TextIOWrapper(self._stream, self._encoding)
        for line_number, line in enumerate(iter(partial(text_stream.readline, max_characters + 1), ""), 1):
            if line[-1] != "\n":
                if len(line) > max_characters:
                    raise LimitError(
                        f"the line has more than {max_characters:,} characters",
                        location=f"{self.name}, line {line_number}",
                    )
                self.is_line_unterminated = True
            yield line


def list_input_files(paths: Iterable[str | Path], summary: ReadSummary | None = None) -> list[Path]:
    """Return `paths` with each directory replaced by the supported files below it. `summary` counts the others."""
    file_paths = []
    for path in map(Path, paths):
        if path.is_dir():
            directory_files = sorted(_iter_supported_files(path, summary or ReadSummary()))
            if not directory_files:
                raise InputError(f"the directory has no {', '.join(INPUT_SUFFIXES)} file", location=path)
            file_paths += directory_files
        elif _is_standard_input(path) or path.exists():
            file_paths.append(path)
        else:
            raise InputError("no such file or directory, or permission denied", location=path)
    return file_paths


def remove_gzip_suffix(path: Path) -> Path:
    """Return `path` without a final .gz."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def format_input_name(path: str | Path) -> str:
    """Return the name of `path` for error messages."""
    return "standard input" if _is_standard_input(path) else str(path)


@contextmanager
def open_input_file(path: Path) -> Iterator[InputFile]:
    """Open `path`, and convert decoding and decompression errors in the block to `InputError`."""
    name = format_input_name(path)
    with ExitStack() as stack:
        if not _is_standard_input(path) and path.is_file():
            stream: IO[bytes] = stack.enter_context(path.open("rb"))
        else:
            stream = stack.enter_context(open(_spool_pipe(path, sys.stdin).fileno(), "rb", closefd=False))
            stream.seek(0)
        if path.suffix.lower() == ".gz":
            stream = cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=stream)))
        try:
            yield InputFile(name, remove_gzip_suffix(path).suffix.lower(), stream)
        except UnicodeError as error:
            raise InputError(
                f"cannot be decoded as text ({error}); an xlsx or Parquet file must have its file extension",
                location=name,
                options=("encoding",),
            ) from error
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise InputError(f"invalid gzip file ({summarize_exception(error)})", location=name) from error


def _is_standard_input(path: str | Path) -> bool:
    return str(path) == "-"


@lru_cache(maxsize=8)
def _spool_pipe(pipe_path: Path, standard_input: TextIO) -> IO[bytes]:
    """Copy a pipe to a temporary file. The result is cached, so that the input can be read more than once."""
    spool_file = tempfile.TemporaryFile()  # noqa: SIM115
    with nullcontext(standard_input.buffer) if _is_standard_input(pipe_path) else pipe_path.open("rb") as stream:
        shutil.copyfileobj(stream, spool_file)
    spool_file.flush()
    return spool_file


def _iter_supported_files(directory: Path, summary: ReadSummary) -> Iterator[Path]:
    """Walk `directory` with `stat`, which raises for the unreadable paths that `rglob` and `is_file` ignore."""
    for path in sorted(directory.iterdir()):
        if path.name.startswith((".", "~$")):
            continue
        if S_ISDIR(path.lstat().st_mode):
            yield from _iter_supported_files(path, summary)
        elif remove_gzip_suffix(path).suffix.lower() in INPUT_SUFFIXES and S_ISREG(path.stat().st_mode):
            yield path
        else:
            summary.add_count("skipped files of unsupported types", path)
