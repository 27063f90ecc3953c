"""Access control: the address that the server may bind, and the requests that it accepts."""

import hmac
import ipaddress
import socket
from functools import lru_cache

from starlette.datastructures import Headers

from estkit.errors import InputError
from estkit.server.schemas import RequestError
from estkit.server.settings import API_KEY_VARIABLE, ServerSettings

_MIN_API_KEY_CHARACTERS = 16


def bind_socket(settings: ServerSettings) -> socket.socket:
    """Return a listening socket. Raise `InputError` if binding fails, or `host` is not loopback and has no key."""
    if 0 < len(settings.api_key) < _MIN_API_KEY_CHARACTERS:
        raise InputError(f"{API_KEY_VARIABLE} must have at least {_MIN_API_KEY_CHARACTERS} characters")
    if not settings.api_key and not is_loopback_host(settings.host):
        raise InputError(f"host {settings.host!r} is not a loopback address, so {API_KEY_VARIABLE} must be set")
    address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=address_family)
    except OSError as error:
        raise InputError(
            f"cannot listen on {settings.host}:{settings.port} ({error.strerror})", options=["host", "port"]
        ) from error


def is_loopback_host(host: str) -> bool:
    """Return whether `host` is "localhost" or a loopback IP address. No name is resolved."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def check_access(headers: Headers, api_key: str) -> None:
    """Raise `RequestError` unless `headers` has the bearer token `api_key`, or, without a key, a loopback Host."""
    if api_key:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(token.encode("latin-1"), api_key.encode()):
            raise RequestError(401, "Authorization", "must be 'Bearer' followed by the API key")
    elif not _is_loopback_authority(headers.get("host", "")):  # Blocks DNS rebinding and unauthenticated proxying.
        raise RequestError(403, "Host", "must be a loopback address, because the server has no API key")


@lru_cache(maxsize=16)
def _is_loopback_authority(authority: str) -> bool:
    host = authority[1:].partition("]")[0] if authority.startswith("[") else authority.partition(":")[0]
    return is_loopback_host(host)
