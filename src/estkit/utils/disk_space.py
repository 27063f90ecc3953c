"""Converts the exceptions that libraries raise on a full disk to one `OSError` that names the file."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from estkit.errors import EstError

_DISK_FULL_CODES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# safetensors and Ray, SQLite, NumPy and torch, in that order, report a full disk without an errno.
_DISK_FULL_MESSAGE = re.compile(
    r"No space left on device|database or disk is full|\d+ requested and \d+ written|"
    r"StreamWriter failed writing|basic_ios::clear"
)


def get_disk_full_code(error: BaseException | None) -> int | None:
    """Return the errno of a full disk, quota or file size limit in the chain of `error`, or None if there is none."""
    while isinstance(error, Exception) and not isinstance(error, EstError):
        if isinstance(error, OSError) and error.errno in _DISK_FULL_CODES:
            return error.errno
        if _DISK_FULL_MESSAGE.search(str(error)):
            return errno.ENOSPC
        error = error.__context__
    return None


@contextmanager
def translate_disk_full_errors(location: object, temporary_path: Path | None = None) -> Iterator[None]:
    """Raise a full disk in the block as an `OSError` with a file name.

    Args:
        location: The file name for an error that has none.
        temporary_path: A file or directory that the error calls `location` instead.
    """
    try:
        yield
    except Exception as error:
        if (code := get_disk_full_code(error)) is None:
            raise
        filename = getattr(error, "filename2", None) or getattr(error, "filename", None)
        if not filename or (temporary_path and Path(str(filename)).is_relative_to(temporary_path)):
            filename = location
        raise OSError(code, os.strerror(code), str(filename)) from error
