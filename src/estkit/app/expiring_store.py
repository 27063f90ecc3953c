"""Holds visitors' data in memory for a limited time."""

import threading
import time
from collections.abc import Callable

from cachetools import TTLCache

TTL_SECONDS = 900
CLEANUP_INTERVAL_SECONDS = 60


class ExpiringStore[ValueT]:
    """A thread-safe cache. An entry expires `TTL_SECONDS` after its last use, or earlier above `max_size`."""

    def __init__(
        self, max_size: int, get_size: Callable[[ValueT], int], timer: Callable[[], float] = time.monotonic
    ) -> None:
        self._cache: TTLCache[str, ValueT] = TTLCache(max_size, TTL_SECONDS, timer, get_size)
        self._lock = threading.Lock()
        threading.Thread(target=self._run_cleanup_loop, daemon=True).start()

    def set_value(self, key: str, value: ValueT) -> None:
        """Store `value` under `key`."""
        with self._lock:
            self._cache[key] = value

    def get_value(self, key: str) -> ValueT | None:
        """Return the value of `key` and reset its expiry time, or return None."""
        with self._lock:
            if (value := self._cache.get(key)) is not None:
                self._cache[key] = value
            return value

    def pop_value(self, key: str) -> ValueT | None:
        """Remove and return the value of `key`, or return None."""
        with self._lock:
            return self._cache.pop(key, None)

    def _run_cleanup_loop(self) -> None:
        """Free expired entries periodically, because `TTLCache` only does so on a write."""
        while True:
            time.sleep(CLEANUP_INTERVAL_SECONDS)
            with self._lock:
                self._cache.expire()
