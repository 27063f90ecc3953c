"""Opens a store by URL."""

from pathlib import Path

from estkit.errors import InputError
from estkit.server.stores.base import Store


def open_store(url: str, ttl_seconds: float) -> Store:
    """Open a store.

    Args:
        url: "sqlite:///PATH", or a "redis://" or "rediss://" URL.
        ttl_seconds: The lifetime of a conversation after its last message, and of an undelivered event.

    Returns:
        The store.

    Raises:
        InputError: `url` is invalid.
        RemoteError: The database cannot be opened.
    """
    if url.startswith("sqlite:///") and (path := url.removeprefix("sqlite:///")):
        from estkit.server.stores.sqlite import SqliteStore

        return SqliteStore(Path(path).expanduser().absolute(), ttl_seconds)
    if url.startswith(("redis://", "rediss://")):
        from estkit.server.stores.redis import RedisStore

        return RedisStore(url, ttl_seconds)
    raise InputError("the store URL must be sqlite:///PATH, redis://HOST or rediss://HOST", options=["store"])
