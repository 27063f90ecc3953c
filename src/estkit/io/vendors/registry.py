"""The table of JSON transcript formats, and the functions that detect them by structure."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from estkit.io.vendors import (
    aliyun,
    amazon_connect,
    canonical,
    chatwoot,
    convlab,
    google_insights,
    intercom,
    message_lists,
    sharegpt,
    whisperx,
    zendesk,
)
from estkit.io.vendors.builders import has_messages
from estkit.types import Record

_ENVELOPE_KEYS = ("tickets", "dialogues", "conversations", "data", "payload", "results", "items", "records", "messages")


@dataclass(frozen=True)
class TranscriptFormat:
    """A JSON format with one object per dialogue, or per fragment of a dialogue.

    Attributes:
        name: The name in error messages.
        is_transcript: Returns whether an object has the structure of this format.
        convert_transcript: Converts an object to a dialogue dict, in which None stands for an omitted message. It
            needs no error handling for malformed input.
        empty_key: The key under which an empty list is a dialogue without messages.
        is_id_from_file_name: Whether the file name is the default id, for formats with one dialogue per file.
        is_fragment: Whether objects with the same id are merged across files. Their turns have a `message_id`.
    """

    name: str
    is_transcript: Callable[[Record], bool]
    convert_transcript: Callable[[Record], Record]
    empty_key: str | None = None
    is_id_from_file_name: bool = False
    is_fragment: bool = False


def _require_messages(messages_key: str, *message_keys: str) -> Callable[[Record], bool]:
    return partial(has_messages, messages_key=messages_key, message_keys=message_keys)


TRANSCRIPT_FORMATS = (
    TranscriptFormat("canonical", _require_messages("turns", "role", "text"), canonical.convert_transcript, "turns"),
    TranscriptFormat("ConvLab-3", _require_messages("turns", "speaker", "utterance"), convlab.convert_transcript),
    TranscriptFormat("Chatwoot event", chatwoot.is_event, chatwoot.convert_event, is_fragment=True),
    TranscriptFormat(
        "Chatwoot", _require_messages("payload", "message_type"), chatwoot.convert_page, "payload", is_fragment=True
    ),
    TranscriptFormat(
        "Chatwoot conversation", chatwoot.is_conversation, chatwoot.convert_conversation, is_fragment=True
    ),
    TranscriptFormat("ShareGPT", sharegpt.is_transcript, sharegpt.convert_transcript, "conversations"),
    TranscriptFormat("Amazon Connect", amazon_connect.is_transcript, amazon_connect.convert_transcript, "Transcript"),
    TranscriptFormat(
        "Google CCAI Insights",
        _require_messages("entries", "role"),
        google_insights.convert_transcript,
        "entries",
        is_id_from_file_name=True,
    ),
    TranscriptFormat("Aliyun", _require_messages("dialogue", "words"), aliyun.convert_transcript, "dialogue"),
    TranscriptFormat("Intercom", intercom.is_transcript, intercom.convert_transcript),
    TranscriptFormat("Zendesk", _require_messages("comments", "author_id"), zendesk.convert_transcript, "comments"),
    TranscriptFormat(
        "WhisperX",
        _require_messages("segments", "start", "text"),
        whisperx.convert_transcript,
        is_id_from_file_name=True,
    ),
    TranscriptFormat("message list", message_lists.is_transcript, message_lists.convert_transcript, "messages"),
)
"""The supported formats. The first match is used."""


def detect_format(record: Record, is_message: bool = False) -> TranscriptFormat | None:
    """Return the entry of `TRANSCRIPT_FORMATS` that matches `record`, or None.

    Args:
        record: A JSON object.
        is_message: Whether `record` has the id, role and text of a message, so that its lists may be metadata.
    """
    if is_message and not message_lists.is_transcript(record, known_keys_only=True):
        return next((entry for entry in TRANSCRIPT_FORMATS if entry.is_fragment and entry.is_transcript(record)), None)
    for entry in TRANSCRIPT_FORMATS:
        if entry.is_transcript(record):
            return entry
    if isinstance(record.get("turns"), list) and not is_message:
        return TRANSCRIPT_FORMATS[0]
    return next((entry for entry in TRANSCRIPT_FORMATS if entry.empty_key and record.get(entry.empty_key) == []), None)


def unwrap_envelope(record: Record) -> list[Record]:
    """Return the transcripts or message rows in an envelope such as {"tickets": [...]}, or [] if it is not one."""
    content = record["data"] if isinstance(record.get("data"), dict) and "turns" not in record else record
    for key in _ENVELOPE_KEYS:
        items = content.get(key)
        if not (isinstance(items, list) and items and all(isinstance(item, dict) for item in items)):
            continue
        if "message_type" in items[0] and key in ("payload", "messages") and chatwoot.is_message(items[0]):
            return [] if content is record else [content]
        if all(map(detect_format, items)):
            return [item | {"users": content["users"]} for item in items] if "users" in content else items
        if message_lists.has_dialogue_ids(items, 2 if key in message_lists.MESSAGES_KEYS else 1):
            return items
    return []
