"""Fetches a URL with urllib3, through the system's proxy if there is one."""

from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3

_TIMEOUT_SECONDS = 60.0
_RETRY_POLICY = urllib3.Retry(total=None, connect=2, read=2, other=0, status=0, redirect=10)


def download_url(url: str) -> bytes:
    """Return the response body. Raise `urllib3.exceptions.HTTPError` unless the status is 200."""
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
