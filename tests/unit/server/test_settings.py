"""Start-up validation. `socket.create_server` is a mock, so no test binds an address."""

import socket
from unittest.mock import Mock

import pytest
from helpers.servers import API_KEY, WEBHOOK_SECRET

from estkit.server import settings
from estkit.server.security import bind_socket
from estkit.server.settings import ServerSettings
from estkit.server.webhooks import compute_retry_delay


@pytest.fixture(autouse=True)
def create_server_mock(monkeypatch):
    for variable in (settings.API_KEY_VARIABLE, settings.WEBHOOK_SECRET_VARIABLE, settings.STORE_VARIABLE):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(socket, "create_server", Mock(side_effect=OSError(98, "Address already in use")))
    return socket.create_server


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "localhost.invalid"])
def test_non_loopback_host_requires_api_key(run_cli, create_server_mock, host):
    assert settings.API_KEY_VARIABLE in run_cli("serve", "--host", host, expect_error=True)
    create_server_mock.assert_not_called()


@pytest.mark.parametrize(("host", "api_key"), [("localhost", ""), ("::1", ""), ("0.0.0.0", API_KEY)])
def test_permitted_host_is_bound(create_server_mock, host, api_key):
    create_server_mock.side_effect = None
    assert bind_socket(ServerSettings(host, api_key=api_key)) is create_server_mock.return_value


@pytest.mark.parametrize(
    ("arguments", "environment", "expected_message"),
    [
        ([], {}, "cannot listen on 127.0.0.1:8000 (Address already in use); set --host or --port"),
        (["--port", 70000], {}, "port must be between 0 and 65535"),
        (["--ttl", 10**20], {}, "set --ttl"),
        (["--webhook-timeout", 301], {}, "set --webhook-timeout"),
        ([], {settings.API_KEY_VARIABLE: "short"}, "at least 16 characters"),
        (["--webhook-url", "http://127.0.0.1/"], {}, settings.WEBHOOK_SECRET_VARIABLE),
        (["--webhook-url", "http://127.0.0.1/"], {settings.WEBHOOK_SECRET_VARIABLE: "not base64!" * 9}, "base64"),
        (["--webhook-url", "alerts"], {settings.WEBHOOK_SECRET_VARIABLE: WEBHOOK_SECRET}, "set --webhook-url"),
    ],
)
def test_invalid_setting_is_reported(run_cli, monkeypatch, arguments, environment, expected_message):
    for variable, value in environment.items():
        monkeypatch.setenv(variable, value)
    assert expected_message in run_cli("serve", *arguments, expect_error=True)


def test_store_url_precedence(monkeypatch):
    assert ServerSettings().resolve_store_url() == settings.DEFAULT_STORE_URL
    monkeypatch.setenv(settings.STORE_VARIABLE, "sqlite:///environment")
    assert ServerSettings().resolve_store_url() == "sqlite:///environment"
    assert ServerSettings(store_url="sqlite:///flag").resolve_store_url() == "sqlite:///flag"


@pytest.mark.parametrize(("attempt_count", "max_delay"), [(1, 1), (4, 8), (10, 300), (10**6, 300)])
def test_retry_delay_doubles_up_to_cap(attempt_count, max_delay):
    assert max_delay / 2 <= compute_retry_delay(attempt_count) <= max_delay
