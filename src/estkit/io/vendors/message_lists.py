"""Objects with a list of messages that each have a role and a text, such as the OpenAI chat format."""

from collections.abc import Sequence
from functools import lru_cache

from estkit.errors import InputError
from estkit.io.column_names import COLUMN_ALIASES, FALLBACK_ALIASES
from estkit.io.columns import find_first_column
from estkit.io.time_order import sort_records_by_time
from estkit.io.vendors.builders import build_dialogue, build_turn, select_scalar_fields
from estkit.types import JsonValue, Record

MESSAGES_KEYS = ("turns", "messages", "conversations", "conversation", "dialogue", "dialog", "utterances", "transcript")
_ROLE_KEYS = (*COLUMN_ALIASES["role"], "sender_type", "author_type", "author", "from")
_TEXT_KEYS = ("content", *COLUMN_ALIASES["text"], *FALLBACK_ALIASES["text"])


def is_transcript(record: Record, known_keys_only: bool = False) -> bool:
    """Return whether `record` has a list of messages, under one of `MESSAGES_KEYS` if `known_keys_only`."""
    return bool(_find_messages_keys(record, known_keys_only))


def has_dialogue_ids(items: Sequence[Record], min_count: int) -> bool:
    """Return whether `items` are message rows with at least `min_count` distinct dialogue ids."""
    id_key = find_first_column(list(items[0]), COLUMN_ALIASES["dialogue_id"])
    return id_key is not None and len({str(item.get(id_key)) for item in items}) >= min_count


def convert_transcript(record: Record) -> Record:
    """Convert the messages, except system prompts, private notes and assistant messages without text."""
    messages_key, *other_keys = _find_messages_keys(record, known_keys_only=False) or ["messages"]
    if other_keys and messages_key not in MESSAGES_KEYS:
        raise InputError(f"both {messages_key!r} and {other_keys[0]!r} hold messages; rename one to 'messages'")
    turns: list[Record | None] = []
    for message in sort_records_by_time(record[messages_key]):
        role_key, text_key = _find_keys(tuple(message))
        role_key, text_key = role_key or "role", text_key or "content"
        role, text = message[role_key], _join_parts(message.get(text_key))
        if isinstance(role, dict):
            role = role.get("role") or role.get("type") or role["name"]
        is_prompt = role == "system" and role_key == "role" and messages_key != "turns"
        is_note = message.get("private") is True or message.get("public") is False
        if is_prompt or is_note or (role == "assistant" and not text):
            turns.append(None)
        else:
            turns.append(select_scalar_fields(message, (role_key, text_key)) | build_turn(role, text))
    return build_dialogue(record, turns, excluded_keys=("system", "tools"))


def _find_messages_keys(record: Record, known_keys_only: bool) -> list[str]:
    known_keys = [key for key in MESSAGES_KEYS if _is_message_list(record.get(key))]
    if known_keys or known_keys_only:
        return known_keys
    return [key for key, value in record.items() if _is_message_list(value)]


def _is_message_list(value: JsonValue) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) and all(_find_keys(tuple(item))) for item in value)


@lru_cache(maxsize=256)
def _find_keys(keys: tuple[str, ...]) -> tuple[str | None, str | None]:
    """Return the role key and the text key among `keys`."""
    return find_first_column(keys, _ROLE_KEYS), find_first_column(keys, _TEXT_KEYS)


def _join_parts(content: JsonValue) -> JsonValue:
    if not isinstance(content, list):
        return content
    return "\n".join(filter(None, (part if isinstance(part, str) else part.get("text") for part in content)))
