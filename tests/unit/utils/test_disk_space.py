import errno
import sqlite3

import pytest

from estkit.cli.commands import init
from estkit.utils.filesystem import write_directory_atomically, write_file_atomically


@pytest.mark.parametrize("write_atomically", [write_file_atomically, write_directory_atomically])
@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.ENOSPC, "Error writing bytes to file"),
        OSError("1000 requested and 24 written"),
        RuntimeError("PytorchStreamWriter failed writing file data/0: file write failed"),
        RuntimeError("basic_ios::clear: iostream error"),
        Exception("Error while serializing: I/O error: No space left on device (os error 28)"),
    ],
)
def test_full_disk_error_names_destination(tmp_path, write_atomically, error):
    with pytest.raises(OSError, match="No space left on device") as exception_info, write_atomically(tmp_path / "a"):
        raise error
    assert (exception_info.value.errno, exception_info.value.filename) == (errno.ENOSPC, str(tmp_path / "a"))
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(("inner_name", "expected_name"), [("weights", "adapter"), ("../cache", "cache")])
def test_nested_write_names_outer_destination_only_if_inside_it(tmp_path, inner_name, expected_name):
    with (
        pytest.raises(OSError, match="No space left on device") as exception_info,
        write_directory_atomically(tmp_path / "adapter") as directory,
        write_file_atomically((directory / inner_name).resolve()),
    ):
        raise OSError(errno.ENOSPC, "full")
    assert exception_info.value.filename == str(tmp_path / expected_name)


def test_other_errors_are_unchanged(tmp_path):
    with pytest.raises(RuntimeError, match="other"), write_file_atomically(tmp_path / "a"):
        raise RuntimeError("other")


def test_full_temporary_database_gives_one_line(run_cli, monkeypatch):
    def raise_disk_full(arguments):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(init, "run_command", raise_disk_full)
    assert run_cli("init", expect_error=True) == "est: standard output or a temporary file: No space left on device\n"
