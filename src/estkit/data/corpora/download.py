"""Reads a corpus file from a local directory, or downloads it and verifies its pinned hash."""

import gzip
import io
import zipfile
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3

from estkit.errors import InputError, RemoteError, summarize_exception
from estkit.utils.filesystem import read_json, write_file_atomically
from estkit.utils.resources import get_cache_directory

_UPSTREAM_PATH = Path(__file__).with_name("upstream.json")
_TIMEOUT_SECONDS = 60.0
_RETRY_POLICY = urllib3.Retry(total=None, connect=2, read=2, other=0, status=0, redirect=10)


@dataclass(frozen=True)
class RemoteFile:
    """An upstream file of a corpus.

    Attributes:
        subdirectory: The subdirectory of a local copy that may contain the file.
        name: The file name.
        url: The URL of the file, or of a ZIP archive with the member `data/<name>`.
        sha256: The hash of the file, after extraction from any ZIP archive.
    """

    subdirectory: str
    name: str
    url: str
    sha256: str

    def read_bytes(self, local_directory: Path | None) -> bytes:
        """Return the content of the file.

        Args:
            local_directory: A directory with a copy, which may be gzip-compressed and is not checked against `sha256`.
                None uses the download cache, and replaces a corrupt entry.

        Raises:
            InputError: `local_directory` has no copy.
            RemoteError: The download fails, or does not match `sha256`.
        """
        return self._read_cached_download() if local_directory is None else self._read_local_copy(local_directory)

    def _read_local_copy(self, local_directory: Path) -> bytes:
        for directory in (local_directory / self.subdirectory, local_directory):
            if (path := directory / self.name).is_file():
                return path.read_bytes()
            if (path := directory / f"{self.name}.gz").is_file():
                return gzip.decompress(path.read_bytes())
        reason = f"has no {self.name} or {self.name}.gz, at the top level or in {self.subdirectory}/"
        raise InputError(reason, location=local_directory)

    def _read_cached_download(self) -> bytes:
        cache_path = get_cache_directory("corpora") / self.sha256
        if cache_path.is_file() and sha256(content := cache_path.read_bytes()).hexdigest() == self.sha256:
            return content
        try:
            content = _download_url(self.url)
            if self.url.endswith(".zip"):
                content = zipfile.ZipFile(io.BytesIO(content)).read(f"data/{self.name}")
        except (urllib3.exceptions.HTTPError, OSError, KeyError, zipfile.BadZipFile) as error:
            reason = f"cannot download {self.name} ({summarize_exception(error)})"
            raise RemoteError(reason, location=self.url, options=("local_directory",)) from error
        if sha256(content).hexdigest() != self.sha256:
            reason = f"{self.name} does not match the pinned hash, which is not checked for a local copy"
            raise RemoteError(reason, location=self.url, options=("local_directory",))
        with write_file_atomically(cache_path) as temporary_path:
            temporary_path.write_bytes(content)
        return content


def get_remote_file(key: str) -> RemoteFile:
    """Return the entry of upstream.json for `key`, which has the form "subdirectory/name"."""
    subdirectory, name = key.split("/")
    return RemoteFile(subdirectory, name, **read_json(_UPSTREAM_PATH)[key])


def _download_url(url: str) -> bytes:
    with _create_pool_manager(url) as pool_manager:
        response = pool_manager.request("GET", url, timeout=_TIMEOUT_SECONDS, retries=_RETRY_POLICY)
    if response.status != 200:
        raise urllib3.exceptions.HTTPError(f"HTTP status {response.status}")
    return response.data


def _create_pool_manager(url: str) -> urllib3.PoolManager:
    """Return a client for `url` that follows the system's proxy settings, which urllib3 does not read."""
    url_parts = urlsplit(url)
    proxy_url = getproxies().get(url_parts.scheme)
    if not proxy_url or proxy_bypass(url_parts.netloc):
        return urllib3.PoolManager()
    proxy = urllib3.util.parse_url(proxy_url if "://" in proxy_url else f"http://{proxy_url}")
    headers = urllib3.make_headers(proxy_basic_auth=unquote(proxy.auth)) if proxy.auth else None
    return urllib3.ProxyManager(proxy.url, proxy_headers=headers)
