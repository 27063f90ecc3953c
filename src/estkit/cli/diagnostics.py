"""Renders the library's errors and log records for the terminal."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from estkit.errors import EstError
from estkit.utils.disk_space import get_disk_full_code

_IRREGULAR_FLAGS = {
    "agent_roles": "--agent-role",
    "customer_roles": "--customer-role",
    "skip_roles": "--skip-role",
    "drop_columns": "--drop-column",
    "local_directory": "--from DIR",
    "data": "--data FILE",
}


def format_flag(option: str) -> str:
    """Return the flag for the Python keyword `option`, such as "--id-column" for "id_column"."""
    return _IRREGULAR_FLAGS.get(option) or f"--{option.replace('_', '-')}"


def format_error(error: EstError | OSError) -> str:
    """Return the message of `error` on one line, with its options as flags."""
    message = error.format_message(format_flag) if isinstance(error, EstError) else str(error)
    if isinstance(error, OSError) and error.filename and not error.filename2:
        message = f"{error.filename}: {error.strerror}"
    return " ".join(message.splitlines())


def silence_disk_full_in_finalizers() -> None:
    """Hide the tracebacks of the files that a library left open on a full disk, and that fail again when closed."""
    previous_hook = sys.unraisablehook

    def handle_unraisable(unraisable: sys.UnraisableHookArgs) -> None:
        if not get_disk_full_code(unraisable.exc_value):
            previous_hook(unraisable)

    sys.unraisablehook = handle_unraisable


class _StderrHandler(logging.Handler):
    """Writes each record as a plain line, above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(self.format(record), file=sys.stderr)


@contextmanager
def log_to_stderr() -> Iterator[None]:
    """Write estkit's log records of level INFO and above to stderr, for the duration of the block."""
    logger, handler = logging.getLogger("estkit"), _StderrHandler()
    previous_level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.setLevel(previous_level)
        logger.removeHandler(handler)
