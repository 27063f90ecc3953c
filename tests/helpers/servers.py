"""Starts `est serve` and Redis on loopback, and builds requests for them."""

import base64
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

WEBHOOK_SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()
API_KEY = "test-key-0123456789"


def wait_until(condition, timeout_seconds=120):
    """Poll `condition`, and return its first true result."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"the condition is still false after {timeout_seconds} s"
        time.sleep(0.02)
    return result


@contextmanager
def run_redis(directory):
    """Start redis-server on a free loopback port, and yield its process and URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe_socket:
        port = probe_socket.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--dir", directory, "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert any("Ready to accept connections" in line for line in process.stdout)
            yield process, f"redis://127.0.0.1:{port}/0"
        finally:
            process.kill()


@contextmanager
def run_server(*arguments):
    """Start `est serve` on a free loopback port, and yield its process and base URL."""
    command = [sys.executable, "-m", "estkit", "serve", "--port", "0", "--device", "cpu", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("Listening on http://127.0.0.1:")
            yield process, line.split()[-1]
        finally:
            process.kill()


def post_message(client, conversation_id, message_id, text, role="customer", **options):
    """Post one live message with the httpx `client`, and return the response."""
    body = {"message_id": message_id, "role": role, "text": text}
    return client.post(f"/v1/conversations/{conversation_id}/messages", json=body, **options)
