"""What all routes share: reading the body, rendering errors, latency metrics and the OpenAPI description."""

import logging
import time
from collections.abc import Callable, Coroutine, Mapping
from http import HTTPStatus

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from estkit.errors import RemoteError
from estkit.server.schemas import MAX_BODY_BYTES, MAX_ID_CHARACTERS, ErrorResult, RequestError
from estkit.types import Record

logger = logging.getLogger(__name__)

JSON_MEDIA_TYPE = "application/json"
SCHEMA_REFERENCE = "#/components/schemas/{name}"
_HEADERS_BY_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}


class DirectRoute(APIRoute):
    """Calls its endpoint with only the request, without FastAPI's dependency injection and Pydantic validation."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[object, object, Response]]:
        async def handle_request(request: Request) -> Response:
            start_time, status_code = time.perf_counter(), 500
            try:
                response: Response = await self.endpoint(request)
                status_code = response.status_code
            except RequestError as error:
                response = create_error_response(status_code := error.status_code, error.location, error.reason)
            except RemoteError as error:
                logger.error("%s", error)
                response = create_error_response(status_code := 503, None, "the store is unavailable; retry later")
            finally:
                histogram = request.app.state.metrics.request_duration.labels(self.name, status_code)
                histogram.observe(time.perf_counter() - start_time)
            return response

        return handle_request


class FastPathApplication(FastAPI):
    """Dispatches one route without the middleware stack and the router, which are half of the cost of its request."""

    def set_fast_route(self, name: str) -> None:
        """Select the route `name`. Its path parameters must be strings."""
        self._fast_route = next(route for route in self.routes if isinstance(route, DirectRoute) and route.name == name)
        self._fast_handler = self._fast_route.get_route_handler()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = self._fast_route
        if scope.get("method") in (route.methods or ()) and (match := route.path_regex.match(scope["path"])):
            scope["app"], scope["path_params"] = self, match.groupdict()
            response = await self._fast_handler(Request(scope, receive))
            await response(scope, receive, send)
        else:
            await super().__call__(scope, receive, send)


def create_json_response(value: object, status_code: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """Return `value` as a JSON response."""
    return Response(msgspec.json.encode(value), status_code, headers, JSON_MEDIA_TYPE)


def create_error_response(status_code: int, field: str | None, reason: str) -> Response:
    """Return an `ErrorResult`, whose message starts with `field`."""
    result = ErrorResult(field, f"{field}: {reason}" if field else reason)
    return create_json_response(result, status_code, _HEADERS_BY_STATUS.get(status_code))


async def read_json_body(request: Request) -> bytes:
    """Return the body. Raise `RequestError` if it is not declared as JSON, or exceeds `MAX_BODY_BYTES`."""
    # A web page cannot send this media type to another origin without a preflight request, which fails.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != JSON_MEDIA_TYPE:
        raise RequestError(415, "Content-Type", f"must be {JSON_MEDIA_TYPE}")
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise RequestError(413, "body", f"must have at most {MAX_BODY_BYTES:,} bytes")
    except ClientDisconnect as error:
        raise RequestError(400, "body", "the client disconnected") from error
    return bytes(body)


def describe_operation(path: str, body_type: type | None, result_types: Mapping[int, type | None]) -> Record:
    """Return the OpenAPI fields of an operation, with `result_types` by status code."""
    responses = {
        str(status_code): {"description": HTTPStatus(status_code).phrase, **_describe_content(result_type)}
        for status_code, result_type in result_types.items()
    }
    responses["4XX"] = {"description": "The request is rejected", **_describe_content(ErrorResult)}
    responses["503"] = {"description": "The store is unavailable", **_describe_content(ErrorResult)}
    operation: Record = {"responses": responses}
    if body_type:
        operation["requestBody"] = {"required": True, **_describe_content(body_type)}
    if "{conversation_id}" in path:
        schema = {"type": "string", "minLength": 1, "maxLength": MAX_ID_CHARACTERS}
        operation["parameters"] = [{"name": "conversation_id", "in": "path", "required": True, "schema": schema}]
    return operation


def _describe_content(body_type: type | None) -> Record:
    if body_type is None:
        return {}
    return {"content": {JSON_MEDIA_TYPE: {"schema": {"$ref": SCHEMA_REFERENCE.format(name=body_type.__name__)}}}}
