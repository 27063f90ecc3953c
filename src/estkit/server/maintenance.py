"""The background thread that delivers the outbox and purges expired data."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from estkit.errors import RemoteError
from estkit.server.metrics import ServerMetrics
from estkit.server.stores.base import Store
from estkit.server.webhooks import WebhookSender

logger = logging.getLogger(__name__)

_POLL_INTERVAL_SECONDS = 0.2
_ERROR_DELAY_SECONDS = 2
_PURGE_INTERVAL_SECONDS = 60


@contextmanager
def run_maintenance(store: Store, sender: WebhookSender | None, metrics: ServerMetrics) -> Iterator[None]:
    """Run the thread for the duration of the block."""
    stop_event = threading.Event()

    def run_loop() -> None:
        delay = next_purge_time = 0.0
        while not stop_event.wait(delay):
            try:
                if time.monotonic() >= next_purge_time:
                    next_purge_time = time.monotonic() + _PURGE_INTERVAL_SECONDS
                    if expired_count := store.purge_expired():
                        metrics.expired_events.inc(expired_count)
                        logger.warning("%d webhook events expired undelivered", expired_count)
                delay = 0 if sender and sender.deliver_due_events(store, metrics) else _POLL_INTERVAL_SECONDS
            except Exception as error:  # The thread must survive, or no later event would be delivered.
                logger.error("store maintenance failed: %s", error, exc_info=not isinstance(error, RemoteError))
                delay = _ERROR_DELAY_SECONDS

    thread = threading.Thread(target=run_loop, name="estkit-maintenance", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()
