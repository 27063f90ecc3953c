"""The settings of the server. Secrets come from the environment, because a command line is visible to other users."""

import os
from dataclasses import dataclass, field

from estkit.errors import InputError

API_KEY_VARIABLE = "ESTKIT_SERVER_API_KEY"
WEBHOOK_SECRET_VARIABLE = "ESTKIT_WEBHOOK_SECRET"
CHATWOOT_SECRET_VARIABLE = "ESTKIT_CHATWOOT_SECRET"
STORE_VARIABLE = "ESTKIT_STORE"
DEFAULT_STORE_URL = "sqlite:///est-server.sqlite3"
_MAX_TTL_SECONDS = 3650 * 24 * 3600
_MAX_WEBHOOK_TIMEOUT_SECONDS = 300


def _create_environment_field(variable: str) -> str:
    return field(default_factory=lambda: os.environ.get(variable, "").strip(), repr=False)


@dataclass(frozen=True)
class ServerSettings:
    """Everything that configures the server, except the tracker. An empty string disables a setting."""

    host: str = "127.0.0.1"
    port: int = 8000
    store_url: str = field(default="", repr=False)
    ttl_seconds: float = 7 * 24 * 3600
    webhook_url: str = field(default="", repr=False)
    webhook_timeout_seconds: float = 10
    api_key: str = _create_environment_field(API_KEY_VARIABLE)
    webhook_secret: str = _create_environment_field(WEBHOOK_SECRET_VARIABLE)
    chatwoot_secret: str = _create_environment_field(CHATWOOT_SECRET_VARIABLE)

    def __post_init__(self) -> None:
        for option, value, minimum, maximum in (
            ("port", self.port, 0, 65535),
            ("ttl", self.ttl_seconds, 1, _MAX_TTL_SECONDS),
            ("webhook_timeout", self.webhook_timeout_seconds, 1, _MAX_WEBHOOK_TIMEOUT_SECONDS),
        ):
            if not minimum <= value <= maximum:
                raise InputError(f"{option} must be between {minimum} and {maximum}, got {value}", options=[option])

    def resolve_store_url(self) -> str:
        """Return `store_url`, or else the URL in the environment, or else the default."""
        return self.store_url or os.environ.get(STORE_VARIABLE) or DEFAULT_STORE_URL
