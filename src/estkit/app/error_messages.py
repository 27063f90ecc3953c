"""Converts library errors to messages for visitors, in English and Chinese."""

import html
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import gradio as gr

from estkit.app.localization import APP_DIRECTORY, DEFAULT_LANGUAGE
from estkit.app.uploads import get_upload_directory
from estkit.errors import EstError

PASTED_TEXT_NAME = "the text"
_FALLBACK_MESSAGES = {"en": "This input cannot be used: {}", "zh": "无法使用该输入，技术原因：{}"}
_CHINESE_LOCATION_PARTS = {
    rf"^{PASTED_TEXT_NAME}(?=,|$)": "粘贴的文本",
    r", (?:line|row) (\d+)": r"，第 \1 行",
    r", column (\d+)": r"，第 \1 列",
    r", (?:item|record|message) (\d+)": r"，第 \1 项",
    r", turn (\d+)": r"，轮次 \1",
    r"^turn (\d+)$": r"轮次 \1",
    r", sheet ": "，工作表 ",
    r", dialogue ": "，对话 ",
    r"^dialogue ": "对话 ",
}


def localize_error(error: EstError) -> dict[str, str]:
    """Return the location, cause and remedy of `error` by language, without the server's directories."""
    reason = _remove_upload_directory(error.reason)
    messages = find_messages(reason) or {
        language: template.format(reason) for language, template in _FALLBACK_MESSAGES.items()
    }
    if not error.location:
        return messages
    location = chinese_location = _remove_upload_directory(error.location)
    for pattern, replacement in _CHINESE_LOCATION_PARTS.items():
        chinese_location = re.sub(pattern, replacement, chinese_location)
    location = re.sub(rf"^{PASTED_TEXT_NAME}(?=,|$)", "Pasted text", location)
    return {"en": f"{location}: {messages['en']}", "zh": f"{chinese_location}：{messages['zh']}"}


def find_messages(reason: str) -> dict[str, str] | None:
    """Return the messages of the first pattern in error_messages.toml that matches the start of `reason`."""
    for pattern, templates in _load_message_templates().items():
        if match := re.match(pattern, reason):
            return {language: template.format(*match.groups()) for language, template in templates.items()}
    return None


@contextmanager
def convert_api_errors(language: str = DEFAULT_LANGUAGE) -> Iterator[None]:
    """Convert `EstError` to `gr.Error`. The message is escaped, because Gradio renders it as HTML."""
    try:
        yield
    except EstError as error:
        raise gr.Error(html.escape(localize_error(error)[language], quote=False), print_exception=False) from None


def _remove_upload_directory(text: str) -> str:
    return re.sub(rf"{re.escape(str(get_upload_directory()))}[/\\][^/\\]+[/\\]", "", text)


@cache
def _load_message_templates() -> dict[str, dict[str, str]]:
    return tomllib.loads((APP_DIRECTORY / "error_messages.toml").read_text(encoding="utf-8"))
