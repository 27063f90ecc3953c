"""Live conversations on a store: one read, one model call and one commit for each batch of messages."""

import itertools
import secrets
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from estkit.errors import InputError, RemoteError
from estkit.inference.session import Session, advance_sessions
from estkit.inference.tracker import Tracker
from estkit.server.metrics import ServerMetrics
from estkit.server.schemas import RequestError
from estkit.server.stores.base import ConversationSnapshot, ConversationUpdate, Store
from estkit.server.webhooks import encode_alert_event
from estkit.types import Alert, Prediction, Record, Turn
from estkit.validation import MAX_TURNS

_MAX_CACHED_SESSIONS = 4096
_MAX_COMMIT_ATTEMPTS = 50


class LiveMessage(NamedTuple):
    """A request to append `turn` to a conversation."""

    conversation_id: str
    message_id: str
    turn: Turn


class MessageResult(NamedTuple):
    """The stored row of a message, as JSON, and whether an earlier request stored it."""

    row: str
    is_duplicate: bool


class StoredState(msgspec.Struct):
    """The stored state of a conversation. `session` is the result of `Session.to_json`."""

    session: msgspec.Raw
    message_count: int
    last_alerts: list[Alert]


@dataclass(slots=True)
class Conversation:
    """The decoded state of a conversation, and the changes that are not yet committed."""

    conversation_id: str
    revision: str
    session: Session
    message_count: int = 0
    last_alerts: list[Alert] = field(default_factory=list)
    new_turns: dict[str, Turn] = field(default_factory=dict)
    new_alerts: list[Alert] = field(default_factory=list)


type ResultsByKey = dict[tuple[str, str], MessageResult | Exception]


class ConversationService:
    """Appends messages exactly once, under optimistic concurrency control. `add_messages` is not thread-safe."""

    def __init__(self, tracker: Tracker, store: Store, metrics: ServerMetrics, has_webhook: bool) -> None:
        self._tracker, self._store, self._metrics, self._has_webhook = tracker, store, metrics, has_webhook
        self._cache: OrderedDict[str, Conversation] = OrderedDict()
        # Revisions are unique across processes, so a deleted and recreated conversation never repeats one.
        self._revisions = map(f"{secrets.token_hex(8)}-{{}}".format, itertools.count())

    def add_messages(self, messages: Sequence[LiveMessage]) -> list[MessageResult | Exception]:
        """Label and store `messages`.

        Args:
            messages: The messages of any conversations, in arrival order.

        Returns:
            The committed row of each message, or the error that prevented it from being stored.

        Raises:
            RemoteError: The store failed.
        """
        results: ResultsByKey = {}
        pending_messages = messages
        for _ in range(_MAX_COMMIT_ATTEMPTS):
            self._commit_messages(pending_messages, results)
            if not (pending_messages := [message for message in pending_messages if message[:2] not in results]):
                break
        for message in pending_messages:
            results[message[:2]] = RemoteError("other workers keep modifying the conversation")
        ordered_results = []
        for message in messages:
            ordered_results.append(result := results[message[:2]])
            if isinstance(result, MessageResult):  # The same id can occur again in `messages`.
                results[message[:2]] = MessageResult(result.row, True)
        return ordered_results

    def list_rows(self, conversation_id: str) -> list[Record]:
        """Return the stored rows of a conversation, in turn order."""
        return sorted(map(msgspec.json.decode, self._store.list_rows(conversation_id)), key=lambda row: row["turn"])

    def _commit_messages(self, messages: Sequence[LiveMessage], results: ResultsByKey) -> None:
        """Add the result of each message to `results`, except in conversations that have a revision conflict."""
        conversations = self._load_conversations(messages, results)
        if not conversations:
            return
        predictions = advance_sessions(
            [(conversation.session, list(conversation.new_turns.values())) for conversation in conversations]
        )
        updates = list(map(self._build_update, conversations, predictions, strict=True))
        commit_flags, message_count = self._store.commit_updates(updates), 0
        for conversation, update in itertools.compress(zip(conversations, updates, strict=True), commit_flags):
            for message_id, row in update.rows.items():
                results[update.conversation_id, message_id] = MessageResult(row, False)
            for alert in conversation.new_alerts:
                self._metrics.alerts.labels(alert["rule"]).inc()
            message_count += len(update.rows)
            conversation.revision, conversation.new_turns, conversation.new_alerts = update.revision, {}, []
            self._cache[update.conversation_id] = conversation
        self._metrics.messages.inc(message_count)
        while len(self._cache) > _MAX_CACHED_SESSIONS:
            self._cache.popitem(last=False)

    def _load_conversations(self, messages: Sequence[LiveMessage], results: ResultsByKey) -> list[Conversation]:
        """Return the conversations that have new turns, and add duplicates and rejections to `results`."""
        turns_by_conversation: dict[str, dict[str, Turn]] = {}
        for conversation_id, message_id, turn in messages:
            turns_by_conversation.setdefault(conversation_id, {}).setdefault(message_id, turn)
        snapshots = self._store.load_conversations({key: list(turns) for key, turns in turns_by_conversation.items()})
        conversations = []
        for (conversation_id, turns), snapshot in zip(turns_by_conversation.items(), snapshots, strict=True):
            for message_id, row in snapshot.rows.items():
                results[conversation_id, message_id] = MessageResult(row, True)
                del turns[message_id]
            if not turns:
                continue
            try:
                conversation = self._restore_conversation(conversation_id, snapshot)
                if conversation.message_count + len(turns) > MAX_TURNS:
                    raise InputError(f"a conversation cannot have more than {MAX_TURNS:,} messages")
            except InputError as error:
                conflict = RequestError(409, "conversation_id", f"{error.reason}; or delete the conversation")
                results.update(((conversation_id, message_id), conflict) for message_id in turns)
            else:
                conversation.new_turns = turns
                conversations.append(conversation)
        return conversations

    def _restore_conversation(self, conversation_id: str, snapshot: ConversationSnapshot) -> Conversation:
        # The entry returns to the cache only after a commit, so a failed batch leaves no advanced session there.
        cached_conversation = self._cache.pop(conversation_id, None)
        if cached_conversation and cached_conversation.revision == snapshot.revision:
            return cached_conversation
        if not snapshot.revision:
            return Conversation(conversation_id, "", self._tracker.session(dialogue_id=conversation_id))
        state = msgspec.json.decode(snapshot.state, type=StoredState)
        session = self._tracker.session(bytes(state.session).decode())
        return Conversation(conversation_id, snapshot.revision, session, state.message_count, state.last_alerts)

    def _build_update(self, conversation: Conversation, predictions: Sequence[Prediction]) -> ConversationUpdate:
        rows, events = {}, {}
        for (message_id, turn), prediction in zip(conversation.new_turns.items(), predictions, strict=True):
            row: Record = {"message_id": message_id, "role": turn.role, **prediction}
            del row["text"]
            rows[message_id] = msgspec.json.encode(row).decode()
            # The `risk` alert of an agent row is repeated in the next customer row.
            alerts = [alert for alert in row.get("alerts", ()) if alert not in conversation.last_alerts]
            conversation.last_alerts = row.get("alerts", [])
            conversation.new_alerts += alerts
            if alerts and self._has_webhook:
                events[f"evt_{secrets.token_hex(16)}"] = encode_alert_event(row | {"alerts": alerts})
        conversation.message_count += len(rows)
        session = msgspec.Raw(conversation.session.to_json())
        state = msgspec.json.encode(StoredState(session, conversation.message_count, conversation.last_alerts))
        return ConversationUpdate(
            conversation.conversation_id, conversation.revision, next(self._revisions), state.decode(), rows, events
        )
