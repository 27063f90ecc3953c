"""Parses the responses of an OpenAI-compatible chat completions endpoint."""

import json
import re
from contextlib import suppress

from estkit.types import JsonValue

_INCOMPLETE_FINISH_REASONS = ("length", "max_tokens", "content_filter", "sensitive", "error")
_CONTENT_FILTER_STATUSES = (200, 400, 403, 422, 451)
_CONTENT_FILTER_ERROR = re.compile(
    r"content.?(?:filter|policy|management|exists risk)|data.?inspection.?failed|inappropriate content|"
    r"was flagged|sensitive content|敏感内容",
    re.IGNORECASE,
)


def parse_completion(body: bytes) -> str | None:
    """Return the answer in `body`: empty if it is truncated, filtered or refused, and None if `body` is malformed."""
    try:
        choice = json.loads(body)["choices"][0]
        if choice.get("finish_reason") in _INCOMPLETE_FINISH_REASONS:
            return ""
        content = choice["message"].get("content") or ""
        return "".join(map(_get_part_text, content if isinstance(content, list) else [content]))
    except ValueError, LookupError, TypeError, AttributeError:
        return None


def parse_error_message(body: bytes) -> str:
    """Return the server's message in the error response `body`, or the whole body if it has no known structure."""
    text = body.decode(errors="replace")
    with suppress(ValueError):
        message = json.loads(text)
        for key in ("error", "message", "detail"):
            message = message.get(key) or message if isinstance(message, dict) else message
        text = message if isinstance(message, str) else json.dumps(message, ensure_ascii=False)
    return text


def is_content_filter_error(status: int, body: bytes) -> bool:
    """Return whether an error response rejects the text of this one prompt."""
    description = body.decode(errors="replace") + parse_error_message(body)  # The code, and the unescaped message.
    return status in _CONTENT_FILTER_STATUSES and bool(_CONTENT_FILTER_ERROR.search(description))


def is_temperature_error(status: int, body: bytes) -> bool:
    """Return whether an error response rejects the parameter `temperature`."""
    return status in (400, 422) and b"temperature" in body.lower()


def _get_part_text(part: JsonValue) -> str:
    """Return the text of a content part. A reasoning or refusal part has none."""
    if isinstance(part, str):
        return part
    return str(part["text"]) if part.get("type", "text") in ("text", "output_text") else ""
