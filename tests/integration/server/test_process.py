"""`est serve` in a subprocess: durability after SIGKILL, and schemathesis."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import urllib3
from helpers.servers import API_KEY, run_server, wait_until

from estkit.server.settings import API_KEY_VARIABLE
from estkit.server.stores.factory import open_store

CLIENT_COUNT = 16
CONVERSATION_COUNT = 8
ACKNOWLEDGED_COUNT_BEFORE_KILL = 160


def send_message(pool, conversation_id, message_id):
    role = "customer" if message_id % 3 else "agent"
    body = {"message_id": message_id, "role": role, "text": "how dare you"}
    response = pool.request("POST", f"/v1/conversations/{conversation_id}/messages", json=body)
    assert response.status == 200
    return response.json()


def create_pool(url):
    return urllib3.connection_from_url(url, maxsize=CLIENT_COUNT, retries=False, timeout=120)


def test_sigkill_under_load_loses_no_acknowledged_message_or_alert(tiny_adapter_directory, store_url, webhook_mock):
    arguments = ["--model", tiny_adapter_directory, "--store", store_url, "--alert-risk", 0]
    arguments += ["--webhook-url", webhook_mock.url, "--webhook-timeout", 1]
    acknowledged_rows, message_ids = [], count()

    def send_until_disconnected(pool, conversation_id):
        while True:
            message_id = next(message_ids)
            try:
                acknowledged_rows.append(send_message(pool, conversation_id, message_id))
            except urllib3.exceptions.HTTPError:
                return conversation_id, message_id

    # The outbox has delivered, failed and leased events at the time of the signal.
    with ThreadPoolExecutor(CLIENT_COUNT) as executor, run_server(*arguments) as (process, url):
        pool = create_pool(url)
        futures = [
            executor.submit(send_until_disconnected, pool, f"c{index % CONVERSATION_COUNT}")
            for index in range(CLIENT_COUNT)
        ]
        wait_until(lambda: webhook_mock.attempts)
        webhook_mock.status = 503
        target_count = len(acknowledged_rows) + ACKNOWLEDGED_COUNT_BEFORE_KILL
        wait_until(lambda: len(acknowledged_rows) >= target_count)
        process.kill()
    assert process.returncode == -9

    webhook_mock.status = 204
    with closing(open_store(store_url, 600)) as store, run_server(*arguments) as (process, url):
        pool = create_pool(url)
        acknowledged_rows += [send_message(pool, *future.result()) for future in futures]
        for conversation_id in {row["dialogue_id"] for row in acknowledged_rows}:
            rows = pool.request("GET", f"/v1/conversations/{conversation_id}").json()["messages"]
            expected_rows = [row for row in acknowledged_rows if row["dialogue_id"] == conversation_id]
            assert rows == sorted(expected_rows, key=lambda row: row["turn"])
            assert [row["turn"] for row in rows] == list(range(len(rows)))
        wait_until(lambda: store.count_events() == 0)
        process.terminate()
        assert process.wait(120) in (0, -15)

    def list_alerts(row):
        return [(row["dialogue_id"], json.dumps(alert)) for alert in row["alerts"]]

    alerts_by_event = {
        attempt.event_id: list_alerts(attempt.event["data"])
        for attempt in webhook_mock.attempts
        if attempt.status == 204
    }
    expected_alerts = {alert for row in acknowledged_rows for alert in list_alerts(row)}
    assert len(expected_alerts) > ACKNOWLEDGED_COUNT_BEFORE_KILL / 2
    assert sorted(alert for alerts in alerts_by_event.values() for alert in alerts) == sorted(expected_alerts)


def test_schemathesis_finds_no_server_error(tiny_adapter_directory, store_url, tmp_path, monkeypatch):
    monkeypatch.setenv(API_KEY_VARIABLE, API_KEY)
    check_names = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    with run_server("--model", tiny_adapter_directory, "--store", store_url) as (_, url):
        command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"]
        command += [f"{url}/openapi.json", "--header", f"Authorization: Bearer {API_KEY}", "--checks", check_names]
        command += ["--phases", "coverage,fuzzing", "--max-examples", "15", "--seed", "0", "--no-shrink"]
        command += ["--suppress-health-check", "all", "--request-timeout", "120"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert result.returncode == 0, result.stdout + result.stderr
        metrics_text = create_pool(url).request("GET", "/metrics", headers={"Authorization": f"Bearer {API_KEY}"}).data
    assert b'status="5' not in metrics_text
    for operation in ("add_message", "predict_dialogues", "receive_chatwoot_event"):
        assert f'operation="{operation}",status="200"'.encode() in metrics_text
