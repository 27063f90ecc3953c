"""The embedded store: one SQLite file in WAL mode, with one fsync per transaction."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from estkit.errors import RemoteError
from estkit.server.stores.base import ConversationSnapshot, ConversationUpdate, OutboxEvent

# `conversations` changes on every message, so `expires_at` has no index; only the periodic purge scans it.
_SCHEMA_SQL = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA foreign_keys = ON;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS conversations (
    id TEXT PRIMARY KEY, revision TEXT NOT NULL, expires_at REAL NOT NULL, state TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS messages (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE, id TEXT NOT NULL, row TEXT NOT NULL,
    PRIMARY KEY (conversation_id, id)
);
CREATE TABLE IF NOT EXISTS outbox (
    id TEXT PRIMARY KEY, attempt_count INTEGER NOT NULL, due_at REAL NOT NULL, expires_at REAL NOT NULL,
    payload TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS outbox_due_at ON outbox (due_at);
"""
# A batch is one JSON parameter, because each executed statement releases and reacquires the GIL.
_SELECT_SNAPSHOTS_SQL = """
SELECT coalesce(revision, ''), coalesce(state, ''), (
    SELECT json_group_object(messages.id, row) FROM messages
    WHERE conversation_id = conversations.id AND messages.id IN (SELECT value FROM json_each(request.value))
)
FROM json_each(:batch) AS request LEFT JOIN conversations ON conversations.id = request.key AND expires_at > :now
ORDER BY request.id
"""
_SELECT_REVISIONS_SQL = """
SELECT json_group_object(id, revision) FROM conversations
WHERE id IN (SELECT value FROM json_each(:batch)) AND expires_at > :now
"""
_UPSERT_CONVERSATION_SQL = """
INSERT INTO conversations VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
SET revision = excluded.revision, expires_at = excluded.expires_at, state = excluded.state
"""
_CLAIM_EVENTS_SQL = """
UPDATE outbox SET due_at = :lease_end, attempt_count = attempt_count + 1
WHERE id IN (SELECT id FROM outbox WHERE due_at <= :now AND expires_at > :now ORDER BY due_at LIMIT :limit)
RETURNING id, payload, attempt_count
"""


class SqliteStore:
    """A `Store` in the file `path`."""

    def __init__(self, path: Path, ttl_seconds: float) -> None:
        self._path, self._ttl_seconds, self._lock = path, ttl_seconds, threading.Lock()
        try:
            if not path.exists():
                path.touch(mode=0o600)
            self._connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            self._connection.executescript(_SCHEMA_SQL)
        except (sqlite3.Error, OSError) as error:
            raise RemoteError(f"cannot open the SQLite store ({error})", location=path, options=["store"]) from error

    def load_conversations(self, message_ids: Mapping[str, Sequence[str]]) -> list[ConversationSnapshot]:
        with self._begin_transaction("DEFERRED") as connection:
            records = connection.execute(_SELECT_SNAPSHOTS_SQL, _bind_batch(message_ids)).fetchall()
        return [ConversationSnapshot(revision, state, msgspec.json.decode(rows)) for revision, state, rows in records]

    def commit_updates(self, updates: Sequence[ConversationUpdate]) -> list[bool]:
        with self._begin_transaction() as connection:
            parameters = _bind_batch([update.conversation_id for update in updates])
            revisions = msgspec.json.decode(connection.execute(_SELECT_REVISIONS_SQL, parameters).fetchone()[0])
            matches = [revisions.get(update.conversation_id, "") == update.expected_revision for update in updates]
            self._write_updates([update for update, is_match in zip(updates, matches, strict=True) if is_match])
        return matches

    def list_rows(self, conversation_id: str) -> list[str]:
        with self._begin_transaction("DEFERRED") as connection:
            cursor = connection.execute(
                "SELECT row FROM messages JOIN conversations ON conversations.id = conversation_id "
                "WHERE conversation_id = ? AND expires_at > ?",
                (conversation_id, time.time()),
            )
            return [row for (row,) in cursor]

    def delete_conversation(self, conversation_id: str) -> bool:
        with self._begin_transaction() as connection:
            cursor = connection.execute(
                "DELETE FROM conversations WHERE id = ? RETURNING expires_at", [conversation_id]
            )
            return any(expires_at > time.time() for (expires_at,) in cursor.fetchall())

    def claim_events(self, limit: int, lease_seconds: float) -> list[OutboxEvent]:
        with self._begin_transaction() as connection:
            now = time.time()
            cursor = connection.execute(
                _CLAIM_EVENTS_SQL, {"now": now, "lease_end": now + lease_seconds, "limit": limit}
            )
            return [OutboxEvent(*record) for record in cursor]

    def settle_events(self, delivered_ids: Sequence[str], retry_delays: Mapping[str, float]) -> None:
        with self._begin_transaction() as connection:
            connection.executemany("DELETE FROM outbox WHERE id = ?", [[event_id] for event_id in delivered_ids])
            connection.executemany(
                "UPDATE outbox SET due_at = ? WHERE id = ?",
                [(time.time() + delay, event_id) for event_id, delay in retry_delays.items()],
            )

    def count_events(self) -> int:
        with self._begin_transaction("DEFERRED") as connection:
            return int(connection.execute("SELECT count(*) FROM outbox").fetchone()[0])

    def purge_expired(self) -> int:
        with self._begin_transaction() as connection:
            connection.execute("DELETE FROM conversations WHERE expires_at <= ?", [time.time()])
            return connection.execute("DELETE FROM outbox WHERE expires_at <= ?", [time.time()]).rowcount

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _write_updates(self, updates: Sequence[ConversationUpdate]) -> None:
        now, execute_many = time.time(), self._connection.executemany
        expires_at = now + self._ttl_seconds
        # A new conversation can reuse the id of an expired one that is not yet purged.
        execute_many(
            "DELETE FROM conversations WHERE id = ?",
            [[update.conversation_id] for update in updates if not update.expected_revision],
        )
        execute_many(
            _UPSERT_CONVERSATION_SQL,
            [(update.conversation_id, update.revision, expires_at, update.state) for update in updates],
        )
        execute_many(
            "INSERT INTO messages VALUES (?, ?, ?)",
            [(update.conversation_id, *item) for update in updates for item in update.rows.items()],
        )
        execute_many(
            "INSERT INTO outbox (id, payload, attempt_count, due_at, expires_at) VALUES (?, ?, 0, ?, ?)",
            [(*item, now, expires_at) for update in updates for item in update.events.items()],
        )

    @contextmanager
    def _begin_transaction(self, mode: str = "IMMEDIATE") -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._connection as connection:
                connection.execute(f"BEGIN {mode}")
                yield connection
        except sqlite3.Error as error:
            raise RemoteError(f"the SQLite store failed ({error})", location=self._path) from error


def _bind_batch(batch: object) -> dict[str, object]:
    return {"batch": msgspec.json.encode(batch).decode(), "now": time.time()}
