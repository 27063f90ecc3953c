"""Assembles the FastAPI application."""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

import msgspec
from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

from estkit import __version__
from estkit.errors import InputError, RemoteError
from estkit.inference.tracker import Tracker
from estkit.server import schemas
from estkit.server.chatwoot import ChatwootMessage
from estkit.server.endpoints import Endpoints
from estkit.server.maintenance import run_maintenance
from estkit.server.metrics import ServerMetrics
from estkit.server.routing import (
    SCHEMA_REFERENCE,
    DirectRoute,
    FastPathApplication,
    create_error_response,
    describe_operation,
)
from estkit.server.settings import ServerSettings
from estkit.server.stores.base import Store
from estkit.server.webhooks import WebhookSender

_CONVERSATION_PATH = "/v1/conversations/{conversation_id}"
# Method, path, endpoint, body type, and result type by status code.
_OPERATIONS: list[tuple[str, str, str, type | None, dict[int, type | None]]] = [
    ("POST", f"{_CONVERSATION_PATH}/messages", "add_message", schemas.MessageBody, {200: schemas.LiveRow}),
    ("POST", "/v1/predict", "predict_dialogues", schemas.PredictBody, {200: schemas.PredictResult}),
    ("POST", "/v1/chatwoot", "receive_chatwoot_event", ChatwootMessage, {200: schemas.LiveRow, 204: None}),
    ("GET", _CONVERSATION_PATH, "get_conversation", None, {200: schemas.ConversationResult}),
    ("DELETE", _CONVERSATION_PATH, "delete_conversation", None, {204: None}),
    ("GET", "/healthz", "get_health", None, {200: schemas.HealthResult}),
    ("GET", "/metrics", "get_metrics", None, {200: None}),
]


def create_app(
    tracker: Tracker, store: Store, settings: ServerSettings, sender: WebhookSender | None = None
) -> FastAPI:
    """Create the ASGI application.

    Args:
        tracker: The model and the alert rules.
        store: The open store. The caller closes it.
        settings: The secrets and the webhook URL.
        sender: Delivers the outbox.

    Returns:
        The application. Its lifespan runs the background threads.

    Raises:
        InputError: `tracker` is a language model.
    """
    if tracker.adapter is None or tracker.adapter.recipe.method == "generative":
        raise InputError("the live state of a language model has message text, so it is not served", options=["model"])
    metrics = ServerMetrics()
    metrics.outbox_size.set_function(lambda: _count_events(store))
    endpoints = Endpoints(tracker, store, settings, metrics)

    @asynccontextmanager
    async def run_lifespan(app: FastAPI) -> AsyncIterator[None]:
        with closing(endpoints), run_maintenance(store, sender, metrics):
            yield

    app = FastPathApplication(
        title="estkit",
        version=__version__,
        lifespan=run_lifespan,
        docs_url=None,  # The interactive pages load scripts from a CDN.
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        exception_handlers={HTTPException: _render_routing_error},
    )
    app.state.metrics = metrics
    for method, path, name, body_type, result_types in _OPERATIONS:
        app.router.add_api_route(
            path,
            getattr(endpoints, name),
            methods=[method],
            status_code=min(result_types),
            operation_id=name,
            response_class=Response,
            route_class_override=DirectRoute,
            openapi_extra=describe_operation(path, body_type, result_types),
        )
    app.set_fast_route("add_message")
    _add_openapi_components(app, bool(settings.api_key))
    return app


def _add_openapi_components(app: FastAPI, has_api_key: bool) -> None:
    """Add the msgspec schemas and the bearer scheme to the cached OpenAPI document of `app`."""
    body_types: list[type] = [schemas.ErrorResult]
    for *_, body_type, result_types in _OPERATIONS:
        body_types += filter(None, [body_type, *result_types.values()])
    document = app.openapi()
    document["components"] = {"schemas": msgspec.json.schema_components(body_types, ref_template=SCHEMA_REFERENCE)[1]}
    if has_api_key:
        document["components"]["securitySchemes"] = {"api_key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"api_key": []}]
        document["paths"]["/healthz"]["get"]["security"] = []


async def _render_routing_error(request: Request, error: HTTPException) -> Response:
    response = create_error_response(error.status_code, "method" if error.status_code == 405 else "path", error.detail)
    response.headers.update(error.headers or {})
    return response


def _count_events(store: Store) -> float:
    """Return the size of the outbox, or NaN, so that the other metrics stay available while the store is not."""
    try:
        return store.count_events()
    except RemoteError:
        return math.nan
