"""Chatwoot message pages and webhook events. One conversation can span many of them."""

from collections.abc import Sequence

from estkit.errors import InputError
from estkit.io.vendors.builders import build_dialogue, build_turn, has_messages
from estkit.types import AGENT, CUSTOMER, Record

_ROLE_BY_MESSAGE_TYPE = {0: CUSTOMER, "incoming": CUSTOMER, 1: AGENT, "outgoing": AGENT, 3: AGENT, "template": AGENT}
_ACTIVITY_TYPES = (2, "activity")
_OTHER_EVENT_PREFIXES = ("conversation_", "contact_", "webwidget_")


def is_message(record: Record) -> bool:
    """Return whether `record` is a message object."""
    has_message_type = record.get("message_type", "") in (*_ROLE_BY_MESSAGE_TYPE, *_ACTIVITY_TYPES)
    return has_message_type and "role" not in record and "content" in record


def is_event(record: Record) -> bool:
    """Return whether `record` is a webhook event, or a message outside a page."""
    if is_message(record):
        return "event" in record or "private" in record
    return str(record.get("event")).startswith(_OTHER_EVENT_PREFIXES) and "role" not in record


def is_conversation(record: Record) -> bool:
    """Return whether `record` is a conversation object."""
    return has_messages(record, "messages", ("message_type",)) and all(
        isinstance(message, dict) and is_message(message) for message in record["messages"]
    )


def convert_event(record: Record) -> Record:
    """Convert a message event. Other events have no turn."""
    return _convert_messages({}, [record]) if is_message(record) else {"turns": [None]}


def convert_page(record: Record) -> Record:
    """Convert one page of the messages API."""
    return _convert_messages(record, record["payload"])


def convert_conversation(record: Record) -> Record:
    """Convert a conversation object to which the messages were added. The API includes only the last one."""
    if len(record["messages"]) < 2:
        raise InputError(
            "this Chatwoot export holds only one message of each conversation; "
            "export /conversations/{id}/messages instead"
        )
    dialogue = _convert_messages(record, record["messages"])
    return dialogue | {"dialogue_id": record.get("id", dialogue["dialogue_id"])}


def _convert_messages(record: Record, messages: Sequence[Record]) -> Record:
    """Convert `messages`, except activity events and private notes."""
    turns: list[Record | None] = []
    for message in messages:
        if message["message_type"] in _ACTIVITY_TYPES or message.get("private"):
            turns.append(None)
        else:
            speaker = _ROLE_BY_MESSAGE_TYPE.get(message["message_type"], message["message_type"])
            turn = build_turn(speaker, message["content"], message.get("created_at"))
            turns.append(turn | {"message_id": message.get("id")})
    conversation_ids = {
        message.get("conversation_id", (message.get("conversation") or {}).get("id")) for message in messages
    } - {None}
    if len(conversation_ids) > 1:
        raise InputError("a Chatwoot page has messages of several conversations; store one message per line instead")
    return build_dialogue(record, turns) | {"dialogue_id": next(iter(conversation_ids), None)}
