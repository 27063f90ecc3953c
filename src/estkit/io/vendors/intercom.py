"""Intercom conversations."""

from estkit.errors import InputError
from estkit.io.markup import convert_html_to_text
from estkit.io.time_order import sort_records_by_time
from estkit.io.vendors.builders import build_dialogue, build_turn
from estkit.types import AGENT, Record


def is_transcript(record: Record) -> bool:
    """Return whether `record` has conversation parts, or an opening message with an author."""
    return (
        isinstance(record.get("conversation_parts"), dict | list) or {"author", "body"} <= _get_opening(record).keys()
    )


def convert_transcript(record: Record) -> Record:
    """Convert the opening message and the parts with a body, except internal notes. Keep the tags and the rating."""
    parts = record.get("conversation_parts")
    if parts is None:
        raise InputError(
            "this Intercom export holds only one message of each conversation; export /conversations/{id} instead"
        )
    parts = sort_records_by_time(parts["conversation_parts"] if isinstance(parts, dict) else parts)
    opening = [{**_get_opening(record), "created_at": record.get("created_at")}] if _get_opening(record) else []
    turns: list[Record | None] = []
    for part in (*opening, *parts):
        if part.get("body") and not (part.get("part_type") or "").startswith("note"):
            speaker = AGENT if part["author"]["type"] == "team" else part["author"]["type"]
            turns.append(build_turn(speaker, convert_html_to_text(part["body"]), part.get("created_at")))
        else:
            turns.append(None)
    tags, rating = record.get("tags") or [], record.get("conversation_rating") or {}
    tags = tags["tags"] if isinstance(tags, dict) else tags
    metadata = {
        "tags": list(filter(None, (tag.get("name") if isinstance(tag, dict) else tag for tag in tags))),
        "rating": rating.get("rating"),
        "rating_remark": rating.get("remark"),
    }
    return build_dialogue(record, turns, excluded_keys=("type",)) | {
        key: value for key, value in metadata.items() if value
    }


def _get_opening(record: Record) -> Record:
    """Return the first message, which API versions before 2.0 call `conversation_message`."""
    return next((record[key] for key in ("source", "conversation_message") if isinstance(record.get(key), dict)), {})
