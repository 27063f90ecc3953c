"""The HTTP API, in this process."""

import hmac
import json
import time
from unittest.mock import Mock

import pytest
import redis
from helpers.samples import SAMPLE_DIALOGUE, get_probabilities, make_dialogues
from helpers.servers import API_KEY, post_message, wait_until

from estkit import AlertRules, Tracker
from estkit.errors import InputError
from estkit.server.prediction import predict_requests
from estkit.server.schemas import MAX_BODY_BYTES
from estkit.validation import MAX_MESSAGE_CHARACTERS, MAX_TURNS, parse_dialogue

MESSAGES_PATH = "/v1/conversations/c/messages"
MESSAGE = {"message_id": "1", "role": "customer", "text": "hello"}
JSON_HEADERS = {"Content-Type": "application/json"}
CHATWOOT_EVENT = {
    "event": "message_created",
    "id": 5,
    "content": "how dare you",
    "message_type": "incoming",
    "private": False,
    "sender": {"id": 3, "name": "Tom"},
    "conversation": {"id": 12},
    "account": {"id": 1},
}


@pytest.fixture
def alerting_tracker(tiny_tracker):
    """Triggers an alert on every agent message."""
    return Tracker(tiny_tracker.model, tiny_tracker.adapter, AlertRules(risk=0))


def test_predict_equals_tracker(create_client, tiny_tracker):
    dialogues = [SAMPLE_DIALOGUE, {"turns": []}, {"turns": [{"role": "user", "text": "you idiots"}]}]
    client = create_client()
    assert client.post("/v1/predict", json={"dialogues": dialogues}).json()["rows"] == tiny_tracker.predict(dialogues)
    assert client.post("/v1/predict", json={"dialogues": []}).json() == {"rows": []}


def test_batched_predict_requests_receive_only_their_rows(tiny_tracker):
    requests = [[parse_dialogue(item, "test", "") for item in make_dialogues(count)] for count in (2, 0, 3, 1)]
    for dialogues, body in zip(requests, predict_requests(tiny_tracker, requests), strict=True):
        rows, expected_rows = json.loads(body)["rows"], tiny_tracker.predict(dialogues)
        assert [row["text"] for row in rows] == [row["text"] for row in expected_rows]
        assert get_probabilities(rows) == pytest.approx(get_probabilities(expected_rows), abs=2e-3)


def test_conversation_lifecycle(create_client, store_url, tiny_tracker):
    client, session, expected_rows = create_client(store_url), tiny_tracker.session(dialogue_id="会话 1"), []
    for index, turn in enumerate(SAMPLE_DIALOGUE["turns"]):
        expected_rows.append({"message_id": str(index), "role": turn["role"], **session.add(**turn)})
        del expected_rows[-1]["text"]
        response = post_message(client, "会话 1", index, **turn)
        assert response.json() == expected_rows[-1] and "Idempotent-Replayed" not in response.headers
    response = post_message(client, "会话 1", "0", "many thanks")
    assert response.json() == expected_rows[0] and response.headers["Idempotent-Replayed"] == "true"
    path = "/v1/conversations/会话 1"
    assert client.get(path).json() == {"conversation_id": "会话 1", "messages": expected_rows}
    assert [client.request(method, path).status_code for method in ("DELETE", "GET", "DELETE")] == [204, 404, 404]
    assert post_message(client, "会话 1", "2", "hello").json()["turn"] == 0
    metrics_text = client.get("/metrics").text
    assert "estkit_messages_total 4.0" in metrics_text and "会话" not in metrics_text
    assert 'estkit_request_duration_seconds_count{operation="get_conversation",status="404"} 1.0' in metrics_text


def test_invalid_requests_name_the_field(create_client):
    turn = {"role": "agent", "text": ""}
    cases = [
        (MESSAGES_PATH, {"role": "customer", "text": ""}, 422, "message_id"),
        *((MESSAGES_PATH, MESSAGE | {"message_id": value}, 422, "message_id") for value in ("", "a\0", "a\n", 2**63)),
        (MESSAGES_PATH, MESSAGE | {"role": "robot"}, 422, "role"),
        (MESSAGES_PATH, MESSAGE | {"text": None}, 422, "text"),
        (MESSAGES_PATH, MESSAGE | {"text": "x" * (MAX_MESSAGE_CHARACTERS + 1)}, 422, "text"),
        (MESSAGES_PATH, MESSAGE | {"text": "\ud800"}, 400, "body"),
        (MESSAGES_PATH, [], 422, "body"),
        (MESSAGES_PATH, b"", 400, "body"),
        (MESSAGES_PATH, b'{"text": "\xff"}', 400, "body"),
        (MESSAGES_PATH, b'{"other": ' + b"[" * 1_000_000, 400, "body"),
        (MESSAGES_PATH, b" " * (MAX_BODY_BYTES + 1), 413, "body"),
        (f"/v1/conversations/{'x' * 201}/messages", MESSAGE, 422, "conversation_id"),
        ("/v1/conversations/a%00/messages", MESSAGE, 422, "conversation_id"),
        ("/v1/predict", {"dialogues": [{"turns": [turn, {"role": "agent"}]}]}, 422, "dialogues[0].turns[1].text"),
        ("/v1/predict", {"dialogues": [{"turns": [], "dialogue_id": 2}, {"turns": []}]}, 422, "dialogue_id"),
        ("/v1/predict", {"dialogues": [{"turns": [turn] * MAX_TURNS}, {"turns": [turn]}]}, 413, "dialogues"),
        ("/v1/chatwoot", CHATWOOT_EVENT | {"conversation": {}}, 422, "conversation.id"),
        ("/v1/unknown", {}, 404, "path"),
        ("/healthz", {}, 405, "method"),
    ]
    client = create_client()
    for path, body, expected_status, expected_field in cases:
        response = client.post(path, content=body if type(body) is bytes else json.dumps(body), headers=JSON_HEADERS)
        assert (response.status_code, response.json().get("field")) == (expected_status, expected_field)
        assert response.json()["message"].startswith(f"{expected_field}: ")
    response = client.post(MESSAGES_PATH, content=json.dumps(MESSAGE), headers={"Content-Type": "text/plain"})
    assert (response.status_code, response.json()["field"]) == (415, "Content-Type")
    assert client.get("/v1/conversations/c").status_code == 404


@pytest.mark.parametrize(
    ("options", "headers", "expected_status"),
    [
        ({"api_key": API_KEY}, {}, 401),
        ({"api_key": API_KEY}, {"Authorization": f"Bearer {API_KEY}x"}, 401),
        ({}, {"Host": "127.0.0.1.invalid"}, 403),
    ],
)
def test_every_operation_except_health_checks_access(create_client, options, headers, expected_status):
    client = create_client(**options)
    for path, operations in client.get("/openapi.json").json()["paths"].items():
        for method in operations:
            response = client.request(method, path.format(conversation_id="c"), json=MESSAGE, headers=headers)
            assert response.status_code == (200 if path == "/healthz" else expected_status)
    assert post_message(client, "c", "1", "hello", headers={"Authorization": f"Bearer {API_KEY}"}).status_code == 200


def test_language_model_is_refused(create_client):
    with pytest.raises(InputError, match="has message text"):
        create_client(tracker=Mock(**{"adapter.recipe.method": "generative"}))


def test_store_failure_returns_503(create_client, redis_server):
    client = create_client(redis_server.url)
    with redis.from_url(redis_server.url) as redis_client:
        redis_client.execute_command("ACL", "SETUSER", "default", "-@scripting")
        assert [post_message(client, "c", "1", "hi").status_code, client.get("/healthz").status_code] == [503, 503]
        assert "estkit_outbox_size NaN" in client.get("/metrics").text
        redis_client.execute_command("ACL", "SETUSER", "default", "+@scripting")
    assert post_message(client, "c", "1", "hi").json()["turn"] == 0


@pytest.mark.parametrize("failure_status", [500, 307])
def test_webhook_is_signed_and_retried(create_client, alerting_tracker, webhook_mock, failure_status):
    webhook_mock.status = failure_status
    client = create_client(tracker=alerting_tracker, webhook_url=webhook_mock.url)
    row = post_message(client, "c", "1", "sorry", "agent").json()
    wait_until(lambda: webhook_mock.attempts)
    webhook_mock.status = 204
    wait_until(lambda: client.store.count_events() == 0)
    assert (webhook_mock.attempts[0].status, webhook_mock.attempts[-1].status) == (failure_status, 204)
    assert len({attempt.event_id for attempt in webhook_mock.attempts}) == 1
    assert all(attempt.event["data"] == row and attempt.path == "/alerts" for attempt in webhook_mock.attempts)


def test_store_and_webhook_have_no_text(create_client, store_url, alerting_tracker, webhook_mock, tmp_path):
    webhook_mock.status = 500
    client = create_client(store_url, alerting_tracker, webhook_url=webhook_mock.url)
    for index, role in enumerate(["customer", "agent", "customer"]):
        client.post(MESSAGES_PATH, json={"message_id": index, "role": role, "text": "canary", "note": "canary"})
    client.post("/v1/chatwoot", json=CHATWOOT_EVENT | {"content": "canary", "sender": {"name": "canary"}})
    wait_until(lambda: webhook_mock.attempts)
    if store_url.startswith("redis"):
        with redis.from_url(store_url) as redis_client:
            stored_data = repr([redis_client.hgetall(key) for key in redis_client.scan_iter(_type="hash")]).encode()
    else:
        stored_data = b"".join(path.read_bytes() for path in tmp_path.glob("store.sqlite3*"))
    assert b"conversation.alert" in stored_data and b"chatwoot-1-12" in stored_data
    assert b"canary" not in stored_data + repr(webhook_mock.attempts).encode()


def test_chatwoot_events_become_messages(create_client):
    client = create_client()
    for overrides, expected_status in [
        ({}, 200),
        ({}, 200),
        ({"id": 6, "message_type": "outgoing", "private": True}, 204),
        ({"id": 7, "message_type": "activity"}, 204),
        ({"id": 8, "event": "message_updated"}, 204),
        ({"id": 9, "event": "conversation_created", "conversation": None}, 204),
        ({"id": 10, "message_type": "outgoing", "content": None}, 200),
        ({"id": 11, "account": {"id": 2}}, 200),
    ]:
        assert client.post("/v1/chatwoot", json=CHATWOOT_EVENT | overrides).status_code == expected_status
    rows = client.get("/v1/conversations/chatwoot-1-12").json()["messages"]
    assert [(row["message_id"], row["role"]) for row in rows] == [("5", "customer"), ("10", "agent")]


def test_chatwoot_signature_replaces_api_key(create_client):
    client, body = create_client(api_key=API_KEY, chatwoot_secret="secret"), json.dumps(CHATWOOT_EVENT)
    for secret, age_seconds, expected_status in [(b"secret", 0, 200), (b"other", 0, 401), (b"secret", 3600, 401)]:
        timestamp = str(int(time.time()) - age_seconds)
        signature = hmac.new(secret, f"{timestamp}.{body}".encode(), "sha256").hexdigest()
        headers = JSON_HEADERS | {"X-Chatwoot-Timestamp": timestamp, "X-Chatwoot-Signature": f"sha256={signature}"}
        assert client.post("/v1/chatwoot", content=body, headers=headers).status_code == expected_status
    assert client.post("/v1/chatwoot", json=CHATWOOT_EVENT).status_code == 401
