"""Checks that a command's output cannot replace its input."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from estkit.data.layout import list_dataset_files
from estkit.data.sources import parse_source
from estkit.errors import InputError
from estkit.io.input_files import list_input_files
from estkit.io.options import ReadOptions
from estkit.io.prediction_files import iter_table_rows
from estkit.io.reader import iter_dialogues


def check_output_conflicts(
    sources: Sequence[str], output_path: Path, options: ReadOptions, is_prediction_file: bool
) -> None:
    """Check that writing `output_path` leaves `sources` unchanged.

    The file behind a pipe is unknown, so input from a pipe conflicts with any existing file that could be its origin.

    Args:
        sources: Paths, "-" for standard input, or dataset splits.
        output_path: The file to write.
        options: The options with which `sources` are read.
        is_prediction_file: Whether the output is a prediction file, as opposed to a part of a report.

    Raises:
        InputError: `output_path` is or may be an input, or the next run would read it as one.
    """
    is_page = output_path.suffix.lower() in (".html", ".htm")
    for directory in filter(Path.is_dir, map(Path, sources)):
        if not is_page and output_path.resolve().is_relative_to(directory.resolve()):
            raise InputError(f"is inside the input directory {directory}; use another path", location=output_path)
    if not output_path.is_file():
        return
    output_status = output_path.stat()
    input_statuses = [_get_file_status(path) for source in sources for path in _list_source_files(source)]
    if any(status and os.path.samestat(status, output_status) for status in input_statuses):
        raise InputError("is also an input; use another path", location=output_path)
    has_pipe = not all(status and S_ISREG(status.st_mode) for status in input_statuses)
    if has_pipe and output_status.st_size and not is_page and _may_be_input(output_path, options, is_prediction_file):
        raise InputError(
            "exists, and may be the origin of the piped input; delete it, or use another path", location=output_path
        )


def _list_source_files(source: str) -> list[Path]:
    """Return the local files of `source`. The reader reports an invalid source."""
    name, split = parse_source(source)
    with suppress(InputError):
        if split is None:
            return list_input_files([source])
        return list(filter(Path.is_file, list_dataset_files(Path(name)).values()))
    return []


def _get_file_status(path: Path) -> os.stat_result | None:
    """Return the status of `path`, or None for a standard input without a file descriptor."""
    with suppress(OSError):
        return os.fstat(sys.stdin.fileno()) if str(path) == "-" else path.stat()
    return None


def _may_be_input(path: Path, options: ReadOptions, is_prediction_file: bool) -> bool:
    """A prediction file replaces only another one. A report's table replaces any file that a report cannot read."""
    with suppress(InputError):
        if any(iter_table_rows([path], ReadOptions())):
            return not is_prediction_file
    with suppress(InputError):
        return is_prediction_file or any(iter_dialogues([path], options))
    return False
