import gzip
import io
import os
import zipfile
from hashlib import sha256
from http.server import BaseHTTPRequestHandler

import pytest

from estkit import InputError, RemoteError
from estkit.data.corpora.download import RemoteFile, get_remote_file
from estkit.data.corpora.registry import CORPORA

CONTENT = b"content"
CONTENT_HASH = sha256(CONTENT).hexdigest()


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("ESTKIT_CACHE", str(tmp_path / "cache"))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def requested_paths():
    return []


@pytest.fixture
def server_url(start_http_server, requested_paths):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zip_file:
        zip_file.writestr("data/a.txt", CONTENT)

    class UpstreamHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            requested_paths.append(self.path)
            self.send_response({"/missing.txt": 404, "/redirect.zip": 302}.get(self.path, 200))
            self.send_header("Location", "/archive.zip")
            self.end_headers()
            self.wfile.write(archive.getvalue() if self.path == "/archive.zip" else CONTENT)

    return start_http_server(UpstreamHandler)


def test_download_is_verified_and_cached(server_url, requested_paths):
    remote_file = RemoteFile("corpus", "a.txt", f"{server_url}/a.txt", CONTENT_HASH)
    assert remote_file.read_bytes(None) == remote_file.read_bytes(None) == CONTENT
    assert requested_paths == ["/a.txt"]
    with pytest.raises(RemoteError, match="pinned hash"):
        RemoteFile("corpus", "b.txt", f"{server_url}/b.txt", "0" * 64).read_bytes(None)


def test_download_follows_redirect_and_extracts_zip_member(server_url):
    assert RemoteFile("corpus", "a.txt", f"{server_url}/redirect.zip", CONTENT_HASH).read_bytes(None) == CONTENT


def test_download_reports_http_error_status(server_url):
    with pytest.raises(RemoteError, match="HTTP status 404") as exception_info:
        RemoteFile("corpus", "a.txt", f"{server_url}/missing.txt", CONTENT_HASH).read_bytes(None)
    assert exception_info.value.options == ("local_directory",)


def test_download_uses_proxy_from_environment(server_url, requested_paths, monkeypatch):
    monkeypatch.setenv("http_proxy", server_url)
    assert RemoteFile("corpus", "a.txt", f"{server_url}/a.txt", CONTENT_HASH).read_bytes(None) == CONTENT
    assert requested_paths == [f"{server_url}/a.txt"]  # A request to a proxy has an absolute URL.


def test_local_copy_may_be_compressed(tmp_path):
    remote_file = RemoteFile("corpus", "a.txt", "", "")
    with pytest.raises(InputError, match=r"has no a\.txt"):
        remote_file.read_bytes(tmp_path)
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus" / "a.txt.gz").write_bytes(gzip.compress(CONTENT))
    assert remote_file.read_bytes(tmp_path) == CONTENT


def test_every_registered_file_has_url_and_hash():
    for key in {key for corpus in CORPORA.values() for key in corpus.files}:
        remote_file = get_remote_file(key)
        assert remote_file.url.startswith("https://")
        assert len(bytes.fromhex(remote_file.sha256)) == 32


@pytest.mark.parametrize("corrupt_content", [b"", b"cont", b"c0ntent"])
def test_corrupt_cache_entry_is_downloaded_again(server_url, requested_paths, tmp_path, corrupt_content):
    remote_file = RemoteFile("corpus", "a.txt", f"{server_url}/a.txt", CONTENT_HASH)
    remote_file.read_bytes(None)
    (tmp_path / "cache" / "corpora" / CONTENT_HASH).write_bytes(corrupt_content)
    assert remote_file.read_bytes(None) == remote_file.read_bytes(None) == CONTENT
    assert len(requested_paths) == 2
