"""The Prometheus metrics of one server process. No label value comes from a request."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class ServerMetrics:
    """The collectors, in their own `registry`."""

    def __init__(self) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.request_duration = Histogram(
            "estkit_request_duration_seconds", "Request latency.", ["operation", "status"], registry=registry
        )
        self.batch_size = Histogram(
            "estkit_batch_size",
            "Requests per batch.",
            ["queue"],
            buckets=[2**exponent for exponent in range(9)],
            registry=registry,
        )
        self.messages = Counter("estkit_messages", "Live messages stored, without duplicates.", registry=registry)
        self.alerts = Counter("estkit_alerts", "Alerts on live messages.", ["rule"], registry=registry)
        self.webhook_attempts = Counter("estkit_webhook_attempts", "Delivery attempts.", ["result"], registry=registry)
        self.outbox_size = Gauge("estkit_outbox_size", "Undelivered events in the store.", registry=registry)
        self.expired_events = Counter("estkit_expired_events", "Events that expired undelivered.", registry=registry)
