"""Builds the dialogue dicts that format modules return. The registry validates them."""

from collections.abc import Collection, Sequence

from estkit.types import Record

ID_KEYS = ("dialogue_id", "conversation_id", "session_id", "ticket_id", "id", "tid")
"""The keys that may hold a dialogue's id, in order of precedence."""


def has_messages(record: Record, messages_key: str, message_keys: Collection[str]) -> bool:
    """Return whether `record[messages_key]` is a list in which an object has all of `message_keys`."""
    messages = record.get(messages_key)
    return isinstance(messages, list) and any(
        isinstance(message, dict) and all(key in message for key in message_keys) for message in messages
    )


def build_turn(speaker: object, text: object, timestamp: object = None) -> Record:
    """Return a turn dict. `speaker` is a role or any known speaker name; `timestamp` becomes the metadata `time`."""
    return {"role": speaker, "text": text} | ({} if timestamp is None else {"time": timestamp})


def build_dialogue(record: Record, turns: Sequence[Record | None], excluded_keys: Collection[str] = ()) -> Record:
    """Return a dialogue dict with `turns`, and with the id and the scalar fields of `record` but `excluded_keys`."""
    id_key = next((key for key in ID_KEYS if record.get(key) is not None), "")
    metadata = select_scalar_fields(record, (*excluded_keys, id_key))
    return {**metadata, "dialogue_id": record.get(id_key), "turns": list(turns)}


def select_scalar_fields(record: Record, excluded_keys: Collection[str]) -> Record:
    """Return the string, number and boolean fields of `record` whose key is not in `excluded_keys`."""
    return {
        key: value for key, value in record.items() if key not in excluded_keys and isinstance(value, str | int | float)
    }
