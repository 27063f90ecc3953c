"""The ShareGPT chat format."""

from estkit.io.vendors.builders import build_dialogue, build_turn, has_messages
from estkit.types import Record


def is_transcript(record: Record) -> bool:
    """Return whether the messages have `from`, and their text under no other key than `value`."""
    has_other_text = any(has_messages(record, "conversations", (key,)) for key in ("text", "content"))
    return has_messages(record, "conversations", ("from",)) and not has_other_text


def convert_transcript(record: Record) -> Record:
    """Convert the messages, except system prompts."""
    turns = [
        None if message["from"] == "system" else build_turn(message["from"], message["value"])
        for message in record["conversations"]
    ]
    return build_dialogue(record, turns, excluded_keys=("system", "tools"))
