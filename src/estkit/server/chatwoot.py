"""Converts Chatwoot's webhook events to live messages."""

import hmac
import time
from typing import Literal

import msgspec
from starlette.datastructures import Headers

from estkit.io.vendors.registry import detect_format
from estkit.server.conversations import LiveMessage
from estkit.server.schemas import IntegerId, RequestError, StringId, Text, decode_body
from estkit.validation import parse_turn

_MAX_CLOCK_SKEW_SECONDS = 300


class ChatwootEvent(msgspec.Struct):
    """Any Chatwoot event."""

    event: str


class ChatwootReference(msgspec.Struct):
    """A Chatwoot account or conversation."""

    id: IntegerId


class ChatwootMessage(msgspec.Struct):
    """Chatwoot's `message_created` event."""

    event: Literal["message_created"]
    id: StringId | IntegerId
    message_type: Literal["incoming", "outgoing", "activity", "template", 0, 1, 2, 3]
    conversation: ChatwootReference
    account: ChatwootReference | None = None
    content: Text | None = None
    private: bool | None = None


_EVENT_DECODER, _MESSAGE_DECODER = msgspec.json.Decoder(ChatwootEvent), msgspec.json.Decoder(ChatwootMessage)


def check_signature(headers: Headers, body: bytes, secret: str) -> None:
    """Raise `RequestError` unless `headers` has a recent timestamp and Chatwoot's HMAC of it and `body`."""
    timestamp, signature = headers.get("x-chatwoot-timestamp", ""), headers.get("x-chatwoot-signature", "")
    digest = hmac.digest(secret.encode(), timestamp.encode() + b"." + body, "sha256").hex()
    if not hmac.compare_digest(signature.encode(), f"sha256={digest}".encode()):
        raise RequestError(401, "X-Chatwoot-Signature", "does not match the body and the Chatwoot secret")
    if not timestamp.isdecimal() or abs(time.time() - float(timestamp)) > _MAX_CLOCK_SKEW_SECONDS:
        raise RequestError(401, "X-Chatwoot-Timestamp", f"must be within {_MAX_CLOCK_SKEW_SECONDS} s of the server")


def parse_event(body: bytes) -> LiveMessage | None:
    """Return the message in the event `body`, or None for a private note, an activity or another event type."""
    if decode_body(body, _EVENT_DECODER).event != "message_created":
        return None
    message = decode_body(body, _MESSAGE_DECODER)
    page = {"payload": [msgspec.to_builtins(message)]}
    page_format = detect_format(page)
    assert page_format
    turns = page_format.convert_transcript(page)["turns"]
    if not any(turns):
        return None
    turn = parse_turn({"role": turns[0]["role"], "text": turns[0]["text"]}, "content")
    # Chatwoot numbers the conversations of each account separately.
    prefix = f"chatwoot-{message.account.id}" if message.account else "chatwoot"
    return LiveMessage(f"{prefix}-{message.conversation.id}", str(message.id), turn)
