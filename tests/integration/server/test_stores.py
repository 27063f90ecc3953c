"""The contract of `Store`, on both implementations."""

from contextlib import closing

import pytest
import redis
from helpers.servers import wait_until

from estkit.errors import InputError, RemoteError
from estkit.server.stores.base import ConversationUpdate
from estkit.server.stores.factory import open_store

MISSING_SNAPSHOT = ("", "", {})


def build_update(conversation_id="c", expected_revision="", revision="r1", events=None):
    rows = {f"m-{revision}": f'"{revision}"'}
    return ConversationUpdate(conversation_id, expected_revision, revision, f"s-{revision}", rows, events or {})


@pytest.fixture
def store(store_url):
    with closing(open_store(store_url, 600)) as store:
        yield store


def test_commit_applies_only_updates_with_current_revision(store):
    assert store.commit_updates([build_update("a"), build_update("b")]) == [True, True]
    updates = [build_update("a", "", "r2", {"e1": "{}"}), build_update("b", "r1", "r2"), build_update("c", "r1")]
    assert store.commit_updates(updates) == [False, True, False]
    assert store.load_conversations({"c": ["m-r1"], "b": ["m-r2", "other"], "a": ["m-r1", "m-r2"]}) == [
        MISSING_SNAPSHOT,
        ("r2", "s-r2", {"m-r2": '"r2"'}),
        ("r1", "s-r1", {"m-r1": '"r1"'}),
    ]
    assert sorted(store.list_rows("b")) == ['"r1"', '"r2"']
    assert store.count_events() == 0


@pytest.mark.parametrize("key", ["007", "1e3", "state", "revision", "a'\"\\b", "$.x[0]", "会话😀", "a*:b", "null"])
def test_ids_are_opaque_strings(store, key):
    row = '{"text": "\\u4e2d 文"}'
    assert store.commit_updates([ConversationUpdate(key, "", "r1", "{}", {key: row}, {})]) == [True]
    assert store.load_conversations({key: [key], "7": ["7"]}) == [("r1", "{}", {key: row}), MISSING_SNAPSHOT]
    assert store.commit_updates([build_update(key, "r1", "r2")]) == [True]


def test_delete_removes_rows_and_keeps_events(store):
    store.commit_updates([build_update(events={"e1": "{}"})])
    assert [store.delete_conversation("c"), store.delete_conversation("c")] == [True, False]
    assert store.commit_updates([build_update("c", "r1", "r2"), build_update("d")]) == [False, True]
    store.commit_updates([build_update("c", "", "r3")])
    assert store.list_rows("c") == ['"r3"']
    assert store.count_events() == 1


def test_events_are_leased_until_settled(store):
    store.commit_updates([build_update(events={"e1": "1", "e2": "2", "e3": "3"})])
    claimed_events = store.claim_events(2, 600) + store.claim_events(2, 600)
    assert sorted(claimed_events) == [("e1", "1", 1), ("e2", "2", 1), ("e3", "3", 1)]
    assert store.claim_events(9, 600) == []
    store.settle_events(["e1"], {"e1": 0, "e2": 0, "e3": 600})
    assert wait_until(lambda: store.claim_events(9, 0.01)) == [("e2", "2", 2)]
    assert wait_until(lambda: store.claim_events(9, 600)) == [("e2", "2", 3)]
    assert store.count_events() == 2


def test_conversations_rows_and_events_expire(store_url, store):
    with closing(open_store(store_url, 0.01)) as expiring_store:
        expiring_store.commit_updates([build_update("a", events={"e1": "{}"}), build_update("b")])
    wait_until(lambda: store.list_rows("b") == [] and store.claim_events(9, 0) == [])
    assert store.load_conversations({"a": ["m-r1"]}) == [MISSING_SNAPSHOT]
    assert store.commit_updates([build_update("a", "", "r2"), build_update("b", "r1", "r2")]) == [True, False]
    assert store.list_rows("a") == ['"r2"']
    wait_until(lambda: store.claim_events(9, 0) == [] and store.purge_expired() == 1)
    assert store.count_events() == 0


def test_sqlite_purge_erases_private_file(sqlite_url, tmp_path):
    with closing(open_store(sqlite_url, 0)) as store:
        store.commit_updates([build_update("expired-id", events={"expired-event": "{}"})])
        assert store.purge_expired() == 1
    assert b"expired-" not in (tmp_path / "store.sqlite3").read_bytes()
    assert (tmp_path / "store.sqlite3").stat().st_mode & 0o077 == 0


def test_every_redis_key_has_ttl(redis_server):
    with closing(open_store(redis_server.url, 600)) as store, redis.from_url(redis_server.url) as client:
        store.commit_updates([build_update(events={"e1": "{}"})])
        store.claim_events(1, 0)
        store.settle_events([], {"e1": 1, "unknown": 1})
        assert [client.ttl(key) > 0 for key in client.scan_iter()] == [True] * 3


@pytest.mark.parametrize("url", ["store.db", "sqlite:///", "sqlite://store.db", "redis://:secret@127.0.0.1:secret"])
def test_invalid_url_is_rejected_without_echo(url):
    with pytest.raises(InputError, match="URL must be") as error_info:
        open_store(url, 1)
    assert "secret" not in str(error_info.value)


@pytest.mark.parametrize("name", ["missing/store.sqlite3", "notes.txt"])
def test_unusable_sqlite_path_is_named(tmp_path, name):
    (tmp_path / "notes.txt").write_text("not a database")
    with pytest.raises(RemoteError, match=f"{name}: cannot open"):
        open_store(f"sqlite:///{tmp_path / name}", 1)
    assert (tmp_path / "notes.txt").read_text() == "not a database"
