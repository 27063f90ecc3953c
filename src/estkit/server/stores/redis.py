"""The shared store. Each operation is one atomic Lua script or command, so a batch costs one round trip."""

import math
import time
from collections.abc import Mapping, Sequence

import msgspec
import redis

from estkit.errors import InputError, RemoteError, summarize_exception
from estkit.server.stores.base import ConversationSnapshot, ConversationUpdate, OutboxEvent
from estkit.types import JsonValue

_TIMEOUT_SECONDS = 5
# A conversation is a hash with `revision`, `state` and `row:<message id>`. An event is a hash with `payload` and
# `attempt_count`. The sorted set `outbox` scores event ids by due time.
_SCRIPT_PRELUDE = """
local function get_conversation_key(id) return 'estkit:conversation:' .. id end
local function get_event_key(id) return 'estkit:event:' .. id end
local outbox_key, now, batch = 'estkit:outbox', tonumber(ARGV[1]), cjson.decode(ARGV[2])
local results = {}
"""
_LOAD_CONVERSATIONS_SCRIPT = """
for index, request in ipairs(batch) do
    local key = get_conversation_key(request[1])
    results[index] = redis.call('HMGET', key, 'revision', 'state')
    for _, message_id in ipairs(request[2]) do
        table.insert(results[index], redis.call('HGET', key, 'row:' .. message_id))
    end
end
return results
"""
_COMMIT_UPDATES_SCRIPT = """
local ttl_milliseconds = ARGV[3]
for index, update in ipairs(batch) do
    local conversation_id, expected_revision, revision, state, rows, events = unpack(update)
    local key = get_conversation_key(conversation_id)
    results[index] = 0
    if (redis.call('HGET', key, 'revision') or '') == expected_revision then
        results[index] = 1
        redis.call('HSET', key, 'revision', revision, 'state', state)
        for message_id, row in pairs(rows) do redis.call('HSET', key, 'row:' .. message_id, row) end
        redis.call('PEXPIRE', key, ttl_milliseconds)
        for event_id, payload in pairs(events) do
            redis.call('HSET', get_event_key(event_id), 'payload', payload)
            redis.call('PEXPIRE', get_event_key(event_id), ttl_milliseconds)
            redis.call('ZADD', outbox_key, now, event_id)
            -- The index outlives its events, so that the purge can count them.
            local index_ttl = math.max(redis.call('PTTL', outbox_key), ttl_milliseconds + 3600000)
            redis.call('PEXPIRE', outbox_key, string.format('%d', index_ttl))
        end
    end
end
return results
"""
_LIST_ROWS_SCRIPT = """
local fields = redis.call('HGETALL', get_conversation_key(batch[1]))
for index = 1, #fields, 2 do
    if fields[index]:sub(1, 4) == 'row:' then table.insert(results, fields[index + 1]) end
end
return results
"""
_DELETE_CONVERSATION_SCRIPT = "return redis.call('DEL', get_conversation_key(batch[1]))"
# An expired event gets the score infinity, which is never due, until the purge counts and removes it.
_CLAIM_EVENTS_SCRIPT = """
local limit, lease_seconds = unpack(batch)
for _, event_id in ipairs(redis.call('ZRANGEBYSCORE', outbox_key, '-inf', now, 'LIMIT', 0, limit)) do
    local payload = redis.call('HGET', get_event_key(event_id), 'payload')
    redis.call('ZADD', outbox_key, payload and now + lease_seconds or '+inf', event_id)
    if payload then
        table.insert(results, {event_id, payload, redis.call('HINCRBY', get_event_key(event_id), 'attempt_count', 1)})
    end
end
return results
"""
_SETTLE_EVENTS_SCRIPT = """
for _, event_id in ipairs(batch[1]) do
    redis.call('ZREM', outbox_key, event_id)
    redis.call('DEL', get_event_key(event_id))
end
for event_id, delay in pairs(batch[2]) do redis.call('ZADD', outbox_key, 'XX', now + delay, event_id) end
"""
_COUNT_EVENTS_SCRIPT = "return redis.call('ZCOUNT', outbox_key, '-inf', '(+inf')"
_PURGE_EXPIRED_SCRIPT = "return redis.call('ZREMRANGEBYSCORE', outbox_key, '+inf', '+inf')"


class RedisStore:
    """A `Store` in the Redis database at `url`. Redis expires the keys itself."""

    def __init__(self, url: str, ttl_seconds: float) -> None:
        self._ttl_milliseconds = math.ceil(ttl_seconds * 1000)
        try:
            self._client = redis.Redis.from_url(
                url, decode_responses=True, socket_timeout=_TIMEOUT_SECONDS, socket_connect_timeout=_TIMEOUT_SECONDS
            )
        except ValueError as error:  # The message can quote part of the password.
            raise InputError("the Redis URL must be redis://[USER:PASSWORD@]HOST:PORT/DB", options=["store"]) from error
        self.count_events()

    def load_conversations(self, message_ids: Mapping[str, Sequence[str]]) -> list[ConversationSnapshot]:
        records = self._run_script(_LOAD_CONVERSATIONS_SCRIPT, list(message_ids.items()))
        return [
            ConversationSnapshot(
                revision or "", state or "", {key: row for key, row in zip(requested_ids, rows, strict=True) if row}
            )
            for requested_ids, (revision, state, *rows) in zip(message_ids.values(), records, strict=True)
        ]

    def commit_updates(self, updates: Sequence[ConversationUpdate]) -> list[bool]:
        return list(map(bool, self._run_script(_COMMIT_UPDATES_SCRIPT, updates)))

    def list_rows(self, conversation_id: str) -> list[str]:
        return list(self._run_script(_LIST_ROWS_SCRIPT, [conversation_id]))

    def delete_conversation(self, conversation_id: str) -> bool:
        return bool(self._run_script(_DELETE_CONVERSATION_SCRIPT, [conversation_id]))

    def claim_events(self, limit: int, lease_seconds: float) -> list[OutboxEvent]:
        return [OutboxEvent(*record) for record in self._run_script(_CLAIM_EVENTS_SCRIPT, [limit, lease_seconds])]

    def settle_events(self, delivered_ids: Sequence[str], retry_delays: Mapping[str, float]) -> None:
        self._run_script(_SETTLE_EVENTS_SCRIPT, [delivered_ids, retry_delays])

    def count_events(self) -> int:
        return int(self._run_script(_COUNT_EVENTS_SCRIPT))

    def purge_expired(self) -> int:
        return int(self._run_script(_PURGE_EXPIRED_SCRIPT))

    def close(self) -> None:
        self._client.close()

    def _run_script(self, script: str, batch: Sequence[object] = ()) -> JsonValue:
        arguments = (time.time(), msgspec.json.encode(batch), self._ttl_milliseconds)
        try:
            return self._client.register_script(_SCRIPT_PRELUDE + script)(args=arguments)
        except redis.RedisError as error:
            raise RemoteError(f"the Redis store failed ({summarize_exception(error)})") from error
