"""Zendesk tickets with their comments, and responses of the comments API."""

import re

from estkit.io.context import ReadContext
from estkit.io.markup import convert_html_to_text
from estkit.io.options import ReadOptions
from estkit.io.text_messages import MessageScanner
from estkit.io.time_order import sort_records_by_time
from estkit.io.vendors.builders import build_dialogue, build_turn
from estkit.types import AGENT, CUSTOMER, JsonValue, Record

_CHAT_LINE = re.compile(r"^\(\d\d?:\d\d:\d\d(?:\s?[AP]M)?\) ", re.MULTILINE)
_CHAT_CHANNELS = ("chat_transcript", "chat", "native_messaging")
_SYSTEM_AUTHOR_ID = "-1"


def convert_transcript(record: Record) -> Record:
    """Convert the public comments, and split chat transcripts into their messages. Keep the tags and the rating."""
    ticket = record.get("ticket", record)
    requester_id = _get_user_id(ticket, "requester")
    embedded_users = [ticket.get(key) for key in ("requester", "submitter", "assignee")]
    users = [*embedded_users, *(ticket.get("collaborator") or ()), *(record.get("users") or ())]
    user_by_id = {str(user["id"]): user for user in users if isinstance(user, dict) and "id" in user}
    role_by_id = _assign_roles(ticket, record["comments"], user_by_id)
    customer_names = {user.get("name") for user_id, user in user_by_id.items() if role_by_id.get(user_id) == CUSTOMER}
    turns: list[Record | None] = []
    for comment in sort_records_by_time(record["comments"]):
        author_id, text, time = str(comment["author_id"]), _get_text(comment), comment.get("created_at")
        is_chat = author_id == _SYSTEM_AUTHOR_ID or (comment.get("via") or {}).get("channel") in _CHAT_CHANNELS
        if is_chat and (first_line := _CHAT_LINE.search(text or "")):
            turns += _convert_chat(text[first_line.start() :], customer_names, time)
        elif comment.get("public", True):
            is_agent = requester_id is not None or author_id == _SYSTEM_AUTHOR_ID
            turns.append(build_turn(role_by_id.get(author_id, AGENT if is_agent else author_id), text, time))
        else:
            turns.append(None)
    rating = ticket.get("satisfaction_rating")
    metadata = {
        "tags": ticket.get("tags"),
        "rating": rating.get("score") if isinstance(rating, dict) else None,
        "assignee": user_by_id.get(_get_user_id(ticket, "assignee") or "", {}).get("name"),
    }
    dialogue = build_dialogue(ticket, turns, excluded_keys=("description", "count", "next_page", "previous_page"))
    return dialogue | {key: value for key, value in metadata.items() if value}


def _assign_roles(ticket: Record, comments: list[Record], user_by_id: dict[str, Record]) -> dict[str, str]:
    """Return the role by user id. Each rule overrides the previous ones."""
    roles = {
        str(user_id): CUSTOMER for key in ("collaborator_ids", "email_cc_ids") for user_id in ticket.get(key) or ()
    }
    note_author_ids = [comment["author_id"] for comment in comments if not comment.get("public", True)]
    for user_id in map(str, note_author_ids):
        if user_id not in map(str, ticket.get("email_cc_ids") or ()):
            roles[user_id] = AGENT
    roles |= dict.fromkeys(map(str, [*(ticket.get("follower_ids") or ()), _get_user_id(ticket, "assignee")]), AGENT)
    for user_id, user in user_by_id.items():
        if user.get("role"):
            roles[user_id] = AGENT if user["role"] in ("agent", "admin") else CUSTOMER
    if (requester_id := _get_user_id(ticket, "requester")) is not None:
        roles[requester_id] = CUSTOMER
    return roles


def _convert_chat(text: str, customer_names: set[str | None], time: JsonValue) -> list[Record]:
    """Return the messages of a chat. If its customer is identified, the other speakers are agents."""
    context = ReadContext(ReadOptions(customer_roles=list(filter(None, customer_names))))
    scanner = MessageScanner("chat transcript", context, has_only_timestamped_headers=True)
    messages = list(scanner.iter_messages(text.splitlines()))
    roles = [context.speakers.get_role(message.speaker) for message in messages]
    return [
        build_turn(role or (AGENT if CUSTOMER in roles else message.speaker), message.text, time)
        for message, role in zip(messages, roles, strict=True)
    ]


def _get_user_id(ticket: Record, key: str) -> str | None:
    """Return `<key>_id`, or the id of the user object `key`, which the full export has instead."""
    user_id = ticket.get(f"{key}_id", ticket[key].get("id") if isinstance(ticket.get(key), dict) else None)
    return None if user_id is None else str(user_id)


def _get_text(comment: Record) -> JsonValue:
    if "html_body" in comment and comment.keys().isdisjoint(("plain_body", "body")):
        return convert_html_to_text(comment["html_body"])
    text = comment["plain_body"] if "plain_body" in comment else comment["body"]
    return text and text.replace("&nbsp;", " ")
