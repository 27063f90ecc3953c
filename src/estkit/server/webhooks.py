"""Delivers the outbox to the operator's webhook, at least once, in the Standard Webhooks format."""

import base64
import logging
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import msgspec
import urllib3
from standardwebhooks import Webhook

from estkit.errors import InputError
from estkit.server.metrics import ServerMetrics
from estkit.server.settings import WEBHOOK_SECRET_VARIABLE, ServerSettings
from estkit.server.stores.base import OutboxEvent, Store
from estkit.types import Row

logger = logging.getLogger(__name__)

_MAX_CONCURRENT_REQUESTS = 16
_MAX_RETRY_DELAY_SECONDS = 300
_MIN_SECRET_BYTES = 24


def encode_alert_event(row: Row) -> str:
    """Return the webhook payload for the live `row`, which has no text."""
    return msgspec.json.encode({"type": "conversation.alert", "timestamp": datetime.now(UTC), "data": row}).decode()


def compute_retry_delay(attempt_count: int) -> float:
    """Return the seconds to wait after `attempt_count` failures: exponential backoff from 1, with a cap and jitter."""
    return min(1 << min(attempt_count - 1, 16), _MAX_RETRY_DELAY_SECONDS) * random.uniform(0.5, 1)


class WebhookSender:
    """Signs and posts events to `settings.webhook_url`.

    Raises:
        InputError: The URL or the secret is invalid.
    """

    def __init__(self, settings: ServerSettings) -> None:
        self._url, self._signer = settings.webhook_url, Webhook(_decode_secret(settings.webhook_secret))
        self._lease_seconds = 2 * settings.webhook_timeout_seconds
        _check_url(self._url)
        # `retries=False` also disables redirects, so an event goes only to the configured URL.
        self._pool = urllib3.PoolManager(
            maxsize=_MAX_CONCURRENT_REQUESTS,
            timeout=urllib3.Timeout(total=settings.webhook_timeout_seconds),
            retries=False,
        )
        self._executor = ThreadPoolExecutor(_MAX_CONCURRENT_REQUESTS, "estkit-webhook")

    def deliver_due_events(self, store: Store, metrics: ServerMetrics) -> int:
        """Attempt one batch of the due events in `store`, and return the number that were delivered."""
        events = store.claim_events(_MAX_CONCURRENT_REQUESTS, self._lease_seconds)
        if not events:
            return 0
        delivered_ids, retry_delays, failures = [], {}, set()
        for event, failure in zip(events, self._executor.map(self._post_event, events), strict=True):
            metrics.webhook_attempts.labels("failed" if failure else "delivered").inc()
            if failure:
                failures.add(failure)
                retry_delays[event.event_id] = compute_retry_delay(event.attempt_count)
            else:
                delivered_ids.append(event.event_id)
        store.settle_events(delivered_ids, retry_delays)
        if failures:
            logger.warning("%d webhook events will be retried: %s", len(retry_delays), ", ".join(sorted(failures)))
        return len(delivered_ids)

    def close(self) -> None:
        """Stop the threads and close the connections."""
        self._executor.shutdown()
        self._pool.clear()

    def _post_event(self, event: OutboxEvent) -> str | None:
        """Return None for a 2xx response, and otherwise the cause, without the URL, which can contain a token."""
        now = datetime.now(UTC)
        headers = {
            "Content-Type": "application/json",
            "webhook-id": event.event_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(event.event_id, now, event.payload),
        }
        try:
            response = self._pool.request("POST", self._url, body=event.payload.encode(), headers=headers)
        except urllib3.exceptions.HTTPError as error:
            return type(error).__name__
        return None if 200 <= response.status < 300 else f"HTTP {response.status}"


def _check_url(url: str) -> None:
    try:
        parts = urllib3.util.parse_url(url)
    except ValueError:
        parts = urllib3.util.Url()
    if parts.scheme not in ("http", "https") or not parts.host or parts.auth:
        raise InputError("the webhook URL must be http(s)://HOST/PATH, without user info", options=["webhook_url"])


def _decode_secret(secret: str) -> bytes:
    try:
        key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    except ValueError:
        key = b""
    if len(key) < _MIN_SECRET_BYTES:
        raise InputError(
            f"a webhook requires {WEBHOOK_SECRET_VARIABLE} to be at least {_MIN_SECRET_BYTES} bytes in base64, "
            "such as the output of `openssl rand -base64 32`"
        )
    return key
