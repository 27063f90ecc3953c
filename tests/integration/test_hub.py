"""Tests publishing and loading against a mock Hub on loopback."""

import base64
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from textwrap import dedent
from urllib.parse import unquote, urlsplit

import pytest
from helpers.samples import ROOT, SAMPLE_DIALOGUE, get_probabilities

from estkit import InputError, Tracker
from estkit.utils.filesystem import list_directory_files
from estkit.utils.resources import get_resource_directory

COMMIT_HASH = "a" * 40


@dataclass
class MockRepo:
    private: bool
    files: dict[str, bytes] = field(default_factory=dict)


class MockHubHandler(BaseHTTPRequestHandler):
    """Implements the Hub endpoints for creating, uploading and downloading. A subclass sets `repos`."""

    repos: dict[str, MockRepo]

    @property
    def base_url(self):
        return f"http://127.0.0.1:{self.server.server_port}"

    def send_body(self, body, status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def create_repo(self, request):
        if request.get("sdk") == "gradio" and request["organization"] == "free":
            return self.send_body({"error": "payment required"}, 402)
        repo_id = f"{request['organization']}/{request['name']}"
        self.repos.setdefault(repo_id, MockRepo(request.get("visibility") == "private" or bool(request.get("private"))))
        url_prefix = {"dataset": "datasets/", "space": "spaces/"}.get(request.get("type"), "")
        return self.send_body({"url": f"{self.base_url}/{url_prefix}{repo_id}"})

    def apply_commit(self, repo_id, operations):
        files = self.repos[repo_id].files
        for operation in operations:
            if operation["key"] == "deletedFile":
                del files[operation["value"]["path"]]
        added_files = [operation["value"] for operation in operations if operation["key"] == "file"]
        files |= {file["path"]: base64.b64decode(file["content"]) for file in added_files}
        self.send_body({"commitUrl": f"{self.base_url}/{repo_id}/commit/{COMMIT_HASH}", "commitOid": COMMIT_HASH})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/api/repos/create":
            return self.create_repo(json.loads(body))
        if "/preupload/" in self.path:
            entries = [
                {"path": file["path"], "uploadMode": "regular", "shouldIgnore": False}
                for file in json.loads(body)["files"]
            ]
            return self.send_body({"files": entries})
        if match := re.match(r"/api/\w+/([^/]+/[^/]+)/commit/", self.path):
            return self.apply_commit(match[1], list(map(json.loads, body.splitlines())))
        return self.send_body({})

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        if path == "/api/whoami-v2":
            return self.send_body({"name": "me"})
        repo_id, subpath = re.match(r"(?:/api/\w+)?/([^/]+/[^/]+)(.*)", path).groups()
        if repo_id not in self.repos:
            return self.send_body({}, 404, X_Error_Code="RepoNotFound")
        repo = self.repos[repo_id]
        if subpath.startswith("/resolve/"):
            content = repo.files[subpath.split("/", 3)[3]]
            return self.send_body(content, ETag=hashlib.sha1(content).hexdigest(), X_Repo_Commit=COMMIT_HASH)
        if subpath.startswith("/tree/"):
            entries = [
                {"type": "file", "path": name, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}
                for name, content in repo.files.items()
            ]
            return self.send_body(entries)
        siblings = [{"rfilename": name} for name in repo.files]
        return self.send_body({"id": repo_id, "private": repo.private, "sha": COMMIT_HASH, "siblings": siblings})

    do_HEAD = do_GET


@dataclass
class MockHub:
    url: str
    repos: dict[str, MockRepo]
    cache_directory: str

    def run_python(self, *arguments):
        """Run Python in a subprocess whose Hub client uses this mock."""
        environment = os.environ | {
            "HF_ENDPOINT": self.url,
            "HF_TOKEN": "dummy-token",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_CACHE": self.cache_directory,
        }
        return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)

    def run_publish(self, *arguments):
        return self.run_python("-m", "estkit", "publish", *arguments)


@pytest.fixture
def mock_hub(start_http_server, tmp_path):
    class Handler(MockHubHandler):
        repos = {"me/public": MockRepo(private=False)}  # noqa: RUF012

    return MockHub(start_http_server(Handler), Handler.repos, str(tmp_path / "hub"))


def test_publish_uploads_dry_run_files_to_private_repos(run_cli, mock_hub, tmp_path):
    dry_run_directory = tmp_path / "dry_run"
    run_cli("publish", "me", "--dry-run", dry_run_directory)
    assert mock_hub.run_publish("me").stderr.count("est: ") == 0
    directories = sorted(dry_run_directory.iterdir())
    expected_names = {"est", "est_metric", "est-default", "est-commercial", "est-demo"}
    assert {directory.name for directory in directories} >= expected_names
    for directory in directories:
        repo = mock_hub.repos[f"me/{directory.name}"]
        assert repo.private
        assert repo.files == {name: path.read_bytes() for name, path in list_directory_files(directory).items()}
        assert b"https://huggingface.co/spaces/me/est-demo" in repo.files["README.md"]
        assert not re.search(rb"(?m)^est(kit)?\b", repo.files.get("requirements.txt", b""))
    assert "already contains other files" in run_cli("publish", "me", "--dry-run", dry_run_directory, expect_error=True)


def test_publish_deletes_stale_data_files_only(mock_hub):
    repo = mock_hub.repos["me/est"] = MockRepo(private=True, files={"joint/old.parquet": b"old", "notes.md": b"notes"})
    assert mock_hub.run_publish("me", "--dataset", ROOT / "est").returncode == 0
    assert {"joint/old.parquet", "notes.md", "joint/test.parquet"} - repo.files.keys() == {"joint/old.parquet"}


def test_publish_uploads_nothing_if_any_repo_is_public(mock_hub):
    mock_hub.repos["me/est-demo"] = MockRepo(private=False)
    assert "me/est-demo: exists and is public" in mock_hub.run_publish("me").stderr
    assert "me/est" not in mock_hub.repos


def test_publish_reports_failure_cause_and_uploaded_repos(mock_hub):
    result = mock_hub.run_publish("free")
    assert "paid plan" in result.stderr
    uploaded_names = [url.rpartition("/")[2] for url in result.stdout.splitlines()]
    assert uploaded_names == [
        "est",
        "est_metric",
        "est-commercial",
        "est-commercial-fast",
        "est-default",
        "est-fast",
        "est-generative",
    ]


def test_publish_and_init_exclude_user_files_in_checkout(run_cli, tmp_path, monkeypatch):
    checkout_directory, output_directory = tmp_path / "checkout", tmp_path / "output"
    directory_by_resource = {
        "models": "models",
        "dataset": "est",
        "metric": "evaluate_metric",
        "space": "spaces",
        "results": "results",
    }
    for resource, directory in directory_by_resource.items():
        package_directory = shutil.copytree(ROOT / directory, checkout_directory / f"estkit_{resource}")
        (package_directory / "secret.json").write_text("{}")
        (package_directory / "secret.py").write_text("")
    shutil.copytree(ROOT / "models" / "default", checkout_directory / "estkit_models" / "secret")
    monkeypatch.syspath_prepend(checkout_directory)
    assert (get_resource_directory("results") / "secret.json").exists()
    run_cli("publish", "me", "--dry-run", output_directory)
    run_cli("init", output_directory / "init")
    assert not list(output_directory.rglob("*secret*"))


def test_pushed_adapter_loads_by_hub_id(mock_hub, default_tracker):
    # This also caches the base model, which the mock does not serve.
    expected_probabilities = get_probabilities(default_tracker.predict(SAMPLE_DIALOGUE))
    code = f"""
        import json, estkit
        estkit.Tracker.from_pretrained(device="cpu").push_to_hub("adapter")
        print(json.dumps(estkit.Tracker.from_pretrained("me/adapter", device="cpu").predict({SAMPLE_DIALOGUE!r})))
        estkit.Tracker.from_pretrained(device="cpu").push_to_hub("me/public")
    """
    result = mock_hub.run_python("-c", dedent(code))
    assert "me/public: exists and is public" in result.stderr
    assert (get_probabilities(json.loads(result.stdout)) == expected_probabilities).all()
    assert b'from_pretrained("me/adapter")' in mock_hub.repos["me/adapter"].files["README.md"]
    assert mock_hub.repos["me/public"].files == {}


def test_push_rejects_adapter_with_local_base_model(mock_hub, tiny_adapter_directory, monkeypatch):
    tracker = Tracker.from_pretrained(tiny_adapter_directory)
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", mock_hub.url)
    with pytest.raises(InputError, match="local directory"):
        tracker.push_to_hub("me/adapter", token="dummy-token")
    assert "me/adapter" not in mock_hub.repos
