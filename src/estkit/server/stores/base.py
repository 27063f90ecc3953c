"""The interface of a store. Its values are JSON strings that it does not interpret."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol


class ConversationSnapshot(NamedTuple):
    """A stored conversation. `revision` and `state` are empty if it does not exist or has expired."""

    revision: str
    state: str
    rows: dict[str, str]
    """The stored rows of the requested message ids."""


class ConversationUpdate(NamedTuple):
    """A compare-and-swap write, which applies only if the stored revision equals `expected_revision`."""

    conversation_id: str
    expected_revision: str
    revision: str
    state: str
    rows: dict[str, str]
    """The new rows, by message id."""
    events: dict[str, str]
    """The new outbox payloads, by event id."""


class OutboxEvent(NamedTuple):
    """A claimed event. `attempt_count` includes the attempt for which it was claimed."""

    event_id: str
    payload: str
    attempt_count: int


class Store(Protocol):
    """Thread-safe and process-safe storage. Every method raises `RemoteError` if the database fails."""

    def load_conversations(self, message_ids: Mapping[str, Sequence[str]]) -> list[ConversationSnapshot]:
        """Return a snapshot of each conversation id in `message_ids`, with the rows of its listed messages."""

    def commit_updates(self, updates: Sequence[ConversationUpdate]) -> list[bool]:
        """Write `updates` in one transaction and reset their TTL. Return False for each revision conflict."""

    def list_rows(self, conversation_id: str) -> list[str]:
        """Return all rows of a conversation, in any order."""

    def delete_conversation(self, conversation_id: str) -> bool:
        """Delete the state and rows of a conversation, and return whether it existed."""

    def claim_events(self, limit: int, lease_seconds: float) -> list[OutboxEvent]:
        """Return up to `limit` due events, and make them due again after `lease_seconds`."""

    def settle_events(self, delivered_ids: Sequence[str], retry_delays: Mapping[str, float]) -> None:
        """Delete the events `delivered_ids`, and make each event in `retry_delays` due after its seconds."""

    def count_events(self) -> int:
        """Return the number of events in the outbox."""

    def purge_expired(self) -> int:
        """Delete expired data, and return the number of undelivered events in it."""

    def close(self) -> None:
        """Close the connections."""
