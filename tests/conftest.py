import os
import threading
from http.server import ThreadingHTTPServer

import pytest
from helpers.samples import ROOT, make_dialogues, write_jsonl
from helpers.tiny_models import create_tiny_encoder

os.environ.setdefault("OMP_NUM_THREADS", "1")
# The Hub client reads this on import, and its HTTP transport overflows on very large timeouts.
if "HF_HUB_ETAG_TIMEOUT" in os.environ:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(os.environ["HF_HUB_ETAG_TIMEOUT"]), 600))


def pytest_collection_modifyitems(items):
    for item in items:
        if not item.path.is_relative_to(ROOT / "tests" / "unit"):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def isolated_caches(tmp_path_factory):
    directory = tmp_path_factory.mktemp("caches")
    for name in ("ESTKIT_CACHE", "HF_DATASETS_CACHE", "HF_MODULES_CACHE", "HF_METRICS_CACHE"):
        os.environ[name] = str(directory / name.lower())


@pytest.fixture(scope="session")
def tiny_base_directory(tmp_path_factory):
    return create_tiny_encoder(tmp_path_factory.mktemp("base"))


@pytest.fixture(scope="session")
def labeled_file(tmp_path_factory):
    return write_jsonl(tmp_path_factory.mktemp("data") / "labeled.jsonl", make_dialogues(160))


@pytest.fixture(scope="session")
def tiny_adapter_directory(tmp_path_factory, tiny_base_directory, labeled_file):
    from estkit.cli.main import main

    directory = tmp_path_factory.mktemp("adapters") / "tiny"
    assert main(["train", "--data", str(labeled_file), "--base", str(tiny_base_directory), "-o", str(directory)]) == 0
    return directory


@pytest.fixture(scope="session")
def tiny_tracker(tiny_adapter_directory):
    from estkit import Tracker

    return Tracker.from_pretrained(tiny_adapter_directory, device="cpu")


@pytest.fixture(scope="session")
def default_tracker():
    from estkit import Tracker

    return Tracker.from_pretrained(device="cpu")


@pytest.fixture
def run_cli(capsys):
    """Run an `est` command and return its stdout, or with `expect_error` its single line of stderr."""
    from estkit.cli.main import main

    def run_command(*arguments, expect_error=False):
        capsys.readouterr()
        exit_code = main(list(map(str, arguments)))
        captured_output = capsys.readouterr()
        assert exit_code == expect_error, captured_output.err
        assert not expect_error or captured_output.err.count("\n") == 1
        return captured_output.err if expect_error else captured_output.out

    return run_command


@pytest.fixture
def start_http_server():
    """Serve a request handler class on loopback, and return the base URL."""
    servers = []

    def start_server(handler):
        handler.log_message = lambda *_: None
        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start_server
    for server in servers:
        server.shutdown()
        server.server_close()
