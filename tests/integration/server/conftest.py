import os
import shutil
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient
from helpers.servers import WEBHOOK_SECRET, run_redis
from standardwebhooks import Webhook

from estkit.server import settings
from estkit.server.application import create_app
from estkit.server.stores.factory import open_store
from estkit.server.webhooks import WebhookSender


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch):
    for variable in (settings.API_KEY_VARIABLE, settings.CHATWOOT_SECRET_VARIABLE, settings.STORE_VARIABLE):
        monkeypatch.delenv(variable, raising=False)
    for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv(settings.WEBHOOK_SECRET_VARIABLE, WEBHOOK_SECRET)


@pytest.fixture
def redis_server(tmp_path):
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    with run_redis(tmp_path) as (process, url):
        yield SimpleNamespace(process=process, url=url)


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path}/store.sqlite3"


@pytest.fixture(params=["sqlite", "redis"])
def store_url(request, sqlite_url):
    return sqlite_url if request.param == "sqlite" else request.getfixturevalue("redis_server").url


@pytest.fixture
def create_client(tiny_tracker, sqlite_url):
    """Start the application in this process, and return a client whose `store` is the application's."""
    with ExitStack() as stack:

        def start_application(store_url=sqlite_url, tracker=tiny_tracker, **options):
            server_settings = settings.ServerSettings(**options)
            store = stack.enter_context(closing(open_store(store_url, server_settings.ttl_seconds)))
            sender = stack.enter_context(closing(WebhookSender(server_settings))) if "webhook_url" in options else None
            app = create_app(tracker, store, server_settings, sender)
            client = stack.enter_context(TestClient(app, base_url="http://127.0.0.1"))
            client.store = store
            return client

        yield start_application


@pytest.fixture
def webhook_mock(start_http_server, monkeypatch):
    """A receiver that verifies signatures, responds with `status`, and records every request in `attempts`."""
    monkeypatch.setattr(ThreadingHTTPServer, "request_queue_size", 128)  # The default of 5 drops connections.
    mock = SimpleNamespace(status=204, attempts=[])

    class WebhookHandler(BaseHTTPRequestHandler):
        def do_POST(self):
            body, status = self.rfile.read(int(self.headers["Content-Length"])), mock.status
            event = Webhook(WEBHOOK_SECRET).verify(body, dict(self.headers))
            mock.attempts.append(
                SimpleNamespace(event_id=self.headers["webhook-id"], event=event, status=status, path=self.path)
            )
            self.send_response(status)
            self.send_header("Location", "/redirected")
            self.end_headers()

    mock.url = f"{start_http_server(WebhookHandler)}/alerts"
    return mock
