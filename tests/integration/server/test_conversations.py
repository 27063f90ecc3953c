"""Batched live updates, without HTTP."""

import json
import random
from contextlib import closing
from copy import copy
from unittest.mock import Mock

import pytest
from helpers.samples import make_dialogues

from estkit import AlertRules, Tracker
from estkit.errors import RemoteError
from estkit.inference.session import advance_sessions
from estkit.server import conversations
from estkit.server.conversations import ConversationService, LiveMessage
from estkit.server.metrics import ServerMetrics
from estkit.server.stores.factory import open_store
from estkit.types import Turn
from estkit.utils.batching import iter_batches


def assert_rows_match(row, expected_row):
    for key, expected_value in expected_row.items():
        if key != "text":
            assert row[key] == (
                pytest.approx(expected_value, abs=2e-3) if type(expected_value) is float else expected_value
            )


def build_message(message_id, conversation_id="c", text="how dare you", role="customer"):
    return LiveMessage(conversation_id, message_id, Turn(role, text))


@pytest.fixture
def store(store_url):
    with closing(open_store(store_url, 600)) as store:
        yield store


@pytest.fixture
def create_service(tiny_tracker, store):
    return lambda tracker=tiny_tracker, store=store: ConversationService(tracker, store, ServerMetrics(), True)


def test_advance_sessions_equals_add_in_one_call_per_rule_set(tiny_tracker):
    model = copy(tiny_tracker.model)
    model.run_dialogues = Mock(wraps=model.run_dialogues)
    trackers = [Tracker(model, rules=AlertRules(risk=risk)) for risk in (0, 0, 0, 1, 1)]
    turn_lists = [[Turn(turn["role"], turn["text"]) for turn in item["turns"]] for item in make_dialogues(5)]
    sessions = [tracker.session() for tracker in trackers]
    first_rows = advance_sessions([(session, turns[:1]) for session, turns in zip(sessions, turn_lists, strict=True)])
    later_rows = advance_sessions([(session, turns[1:]) for session, turns in zip(sessions, turn_lists, strict=True)])
    assert model.run_dialogues.call_count == 4
    for index, tracker in enumerate(trackers):
        session = tracker.session()
        for row, turn in zip(first_rows[index] + later_rows[index], turn_lists[index], strict=True):
            assert_rows_match(row, session.add(turn.role, turn.text))


def test_interleaved_messages_with_duplicates_on_two_workers_equal_sessions(create_service, tiny_tracker):
    rng, dialogues = random.Random(0), make_dialogues(12)
    turn_iterators = {dialogue["dialogue_id"]: enumerate(dialogue["turns"]) for dialogue in dialogues}
    conversation_ids = [dialogue["dialogue_id"] for dialogue in dialogues for _ in dialogue["turns"]]
    rng.shuffle(conversation_ids)
    messages = []
    for conversation_id in conversation_ids:
        index, turn = next(turn_iterators[conversation_id])
        messages.append(build_message(str(index), conversation_id, turn["text"], turn["role"]))
        if rng.random() < 0.4:
            messages.append(rng.choice(messages[-5:])._replace(turn=Turn("customer", "you idiots")))
    services, first_rows = [create_service(), create_service()], {}
    for batch in iter_batches(messages, 7):
        for message, result in zip(batch, rng.choice(services).add_messages(batch), strict=True):
            assert result.is_duplicate == (message[:2] in first_rows)
            assert result.row == first_rows.setdefault(message[:2], result.row)
    for dialogue in dialogues:
        session = tiny_tracker.session(dialogue_id=dialogue["dialogue_id"])
        for row, turn in zip(services[0].list_rows(dialogue["dialogue_id"]), dialogue["turns"], strict=True):
            assert_rows_match(row, session.add(turn["role"], turn["text"]))


def test_revision_conflict_is_retried_on_new_state(create_service, store):
    other_service, racing_store = create_service(), Mock(wraps=store)

    def commit_after_other_worker(updates):
        other_service.add_messages([build_message("first"), build_message("shared")])
        return store.commit_updates(updates)

    racing_store.commit_updates = commit_after_other_worker
    messages = [build_message("shared"), build_message("last"), build_message("only", "other")]
    results = create_service(store=racing_store).add_messages(messages)
    assert [(json.loads(row)["turn"], is_duplicate) for row, is_duplicate in results] == [
        (1, True),
        (2, False),
        (0, False),
    ]


def test_failed_commit_does_not_advance_cached_session(create_service, store):
    failing_store = Mock(wraps=store)
    service = create_service(store=failing_store)
    service.add_messages([build_message("0")])
    failing_store.commit_updates.side_effect = RemoteError("disk full")
    with pytest.raises(RemoteError):
        service.add_messages([build_message("1")])
    failing_store.commit_updates.side_effect = None
    assert json.loads(service.add_messages([build_message("1")])[0].row)["turn"] == 1


def test_rejected_conversation_does_not_fail_its_batch(create_service, tiny_tracker, monkeypatch):
    other_model = copy(tiny_tracker.model)
    other_model.digest = "other"
    create_service(Tracker(other_model)).add_messages([build_message("0", "stale")])
    monkeypatch.setattr(conversations, "MAX_TURNS", 1)
    service = create_service()
    service.add_messages([build_message("0", "full")])
    stale_result, limit_result, valid_result = service.add_messages(
        [build_message("1", name) for name in ("stale", "full", "valid")]
    )
    assert (stale_result.status_code, limit_result.status_code, valid_result.is_duplicate) == (409, 409, False)
    assert "another adapter" in stale_result.reason and "more than 1 messages" in limit_result.reason


def test_each_alert_is_enqueued_once(create_service, tiny_tracker, store):
    service = create_service(Tracker(tiny_tracker.model, rules=AlertRules(False, 0, risk=0)))
    for index, role in [*enumerate(["customer", "agent", "customer", "customer"])] * 2:
        service.add_messages([build_message(str(index), role=role)])
    rows = [json.loads(event.payload)["data"] for event in store.claim_events(9, 600)]
    assert sorted((row["message_id"], row["alerts"]) for row in rows) == [
        ("1", [{"rule": "risk", "turns": [1]}]),
        ("3", [{"rule": "risk", "turns": [2]}]),
    ]
