"""Runs the server."""

import gc
from collections.abc import Callable
from contextlib import ExitStack, closing

import uvicorn

from estkit.inference.tracker import Tracker
from estkit.server.application import create_app
from estkit.server.security import bind_socket
from estkit.server.settings import ServerSettings
from estkit.server.stores.factory import open_store
from estkit.server.webhooks import WebhookSender


def run_server(load_tracker: Callable[[], Tracker], settings: ServerSettings, on_ready: Callable[[str], None]) -> None:
    """Serve until SIGINT or SIGTERM, and then finish the requests in progress.

    Args:
        load_tracker: Loads the model. It is called after `settings` is validated.
        settings: The address, the store, the webhook and the secrets.
        on_ready: Called with the base URL when the model is loaded and the socket accepts connections.

    Raises:
        InputError: A setting is invalid, the address is unavailable, or the model is a language model.
        RemoteError: The store cannot be opened.
    """
    with ExitStack() as stack:
        sender = stack.enter_context(closing(WebhookSender(settings))) if settings.webhook_url else None
        server_socket = stack.enter_context(bind_socket(settings))
        store = stack.enter_context(closing(open_store(settings.resolve_store_url(), settings.ttl_seconds)))
        app = create_app(load_tracker(), store, settings, sender)
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, proxy_headers=False, server_header=False, ws="none"
        )
        gc.freeze()  # Excludes the model and the imported modules from later collections.
        host, port = server_socket.getsockname()[:2]
        on_ready(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
        uvicorn.Server(config).run([server_socket])
