import ast
import re

import gradio as gr
import pytest
from helpers.samples import ROOT

from estkit.app.error_messages import convert_api_errors, find_messages, localize_error
from estkit.app.uploads import get_upload_directory
from estkit.errors import InputError

PACKAGE_DIRECTORY = ROOT / "src" / "estkit"
UNREACHABLE_MODULES = {"writers.py", "row_blocks.py", "options.py", "dropped_columns.py"}
UNREACHABLE_REASONS = (
    "the app requires",
    "the directory has no",
    "has no prediction rows",
    "neither a transcript",
    "1 is a table of",
)


def iter_error_reasons():
    """Yield the reason of each input error that the app or the reader creates, with 1 for each variable."""
    paths = [*PACKAGE_DIRECTORY.glob("app/*.py"), *PACKAGE_DIRECTORY.glob("io/**/*.py")]
    for path in [*paths, PACKAGE_DIRECTORY / "validation.py"]:
        for node in () if path.name in UNREACHABLE_MODULES else ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            match node:
                case ast.Call(ast.Name("InputError" | "LimitError"), [ast.Constant(reason)]):
                    yield reason
                case ast.Call(ast.Name("InputError" | "LimitError"), [ast.JoinedStr(parts)]):
                    yield "".join(part.value if isinstance(part, ast.Constant) else "1" for part in parts)


def test_every_reader_error_has_entry_in_error_messages_toml():
    reasons = [reason for reason in iter_error_reasons() if not reason.startswith(UNREACHABLE_REASONS)]
    assert reasons and [reason for reason in reasons if not find_messages(reason)] == []
    assert all(re.search("[一-鿿]", find_messages(reason)["zh"]) for reason in reasons)


def test_message_translates_location_and_omits_options():
    error = InputError("duplicate column name '{0}'", location="a.xlsx, sheet B, row 3", options=("id_column",))
    assert localize_error(error) == {
        "en": "a.xlsx, sheet B, row 3: Two columns are named '{0}'. Rename one.",
        "zh": "a.xlsx，工作表 B，第 3 行：有两列都叫 '{0}'，请重命名其中一列。",
    }


def test_unknown_reason_is_displayed_without_upload_directory():
    path = get_upload_directory() / "0a1b" / "chats.csv"
    error = InputError(f"{path} is invalid", location=f"{path}, line 2")
    assert localize_error(error)["en"] == "chats.csv, line 2: This input cannot be used: chats.csv is invalid"


def test_api_error_is_html_escaped():
    with pytest.raises(gr.Error) as exception_info, convert_api_errors():
        raise InputError("unknown role '<b>'")
    assert exception_info.value.message.endswith("unknown role '&lt;b&gt;'")
