"""The endpoints. Each docstring is the operation's description in OpenAPI."""

import asyncio
from functools import partial

import msgspec
from fastapi import Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from estkit import __version__
from estkit.inference.tracker import Tracker
from estkit.server import chatwoot
from estkit.server.batching import RequestBatcher
from estkit.server.conversations import ConversationService, LiveMessage, MessageResult
from estkit.server.metrics import ServerMetrics
from estkit.server.prediction import parse_dialogues, predict_requests
from estkit.server.routing import JSON_MEDIA_TYPE, create_json_response, read_json_body
from estkit.server.schemas import (
    HealthResult,
    MessageBody,
    PredictBody,
    RequestError,
    decode_body,
    parse_conversation_id,
)
from estkit.server.security import check_access
from estkit.server.settings import ServerSettings
from estkit.server.stores.base import Store
from estkit.types import Dialogue

_MAX_LIVE_BATCH_SIZE = 256
_MAX_PREDICT_BATCH_SIZE = 16
_MESSAGE_DECODER, _PREDICT_DECODER = msgspec.json.Decoder(MessageBody), msgspec.json.Decoder(PredictBody)


class Endpoints:
    """Whole dialogues and live messages have separate queues, so live messages do not queue behind large requests."""

    def __init__(self, tracker: Tracker, store: Store, settings: ServerSettings, metrics: ServerMetrics) -> None:
        self._tracker, self._store, self._settings, self._metrics = tracker, store, settings, metrics
        self._conversations = ConversationService(tracker, store, metrics, bool(settings.webhook_url))
        self._live_batcher: RequestBatcher[LiveMessage, MessageResult] = RequestBatcher(
            self._conversations.add_messages, _MAX_LIVE_BATCH_SIZE, metrics.batch_size.labels("live")
        )
        self._predict_batcher: RequestBatcher[list[Dialogue], bytes] = RequestBatcher(
            partial(predict_requests, tracker), _MAX_PREDICT_BATCH_SIZE, metrics.batch_size.labels("predict")
        )

    async def add_message(self, request: Request) -> Response:
        """Label and store the next message of a conversation. A repeated `message_id` returns the first row."""
        conversation_id = self._authorize_conversation(request)
        body = decode_body(await read_json_body(request), _MESSAGE_DECODER)
        return await self._submit_message(LiveMessage(conversation_id, str(body.message_id), body.to_turn()))

    async def predict_dialogues(self, request: Request) -> Response:
        """Label whole dialogues. Nothing is stored, and no webhook event is sent."""
        check_access(request.headers, self._settings.api_key)
        dialogues = parse_dialogues(decode_body(await read_json_body(request), _PREDICT_DECODER))
        return Response(await self._predict_batcher.submit_item(dialogues), media_type=JSON_MEDIA_TYPE)

    async def get_conversation(self, request: Request) -> Response:
        """Return the row of each message of a conversation."""
        conversation_id = self._authorize_conversation(request)
        if not (rows := await asyncio.to_thread(self._conversations.list_rows, conversation_id)):
            raise RequestError(404, "conversation_id", "does not exist, or has expired")
        return create_json_response({"conversation_id": conversation_id, "messages": rows})

    async def delete_conversation(self, request: Request) -> Response:
        """Delete the state and the rows of a conversation. Its pending webhook events are still delivered."""
        if not await asyncio.to_thread(self._store.delete_conversation, self._authorize_conversation(request)):
            raise RequestError(404, "conversation_id", "does not exist, or has expired")
        return Response(status_code=204)

    async def receive_chatwoot_event(self, request: Request) -> Response:
        """Add the message of a Chatwoot `message_created` event. Other events and private notes return 204."""
        if not self._settings.chatwoot_secret:
            check_access(request.headers, self._settings.api_key)
        body = await read_json_body(request)
        if self._settings.chatwoot_secret:
            chatwoot.check_signature(request.headers, body, self._settings.chatwoot_secret)
        message = chatwoot.parse_event(body)
        return await self._submit_message(message) if message else Response(status_code=204)

    async def get_health(self, request: Request) -> Response:
        """Check that the store responds. No API key is required."""
        await asyncio.to_thread(self._store.load_conversations, {})
        return create_json_response(HealthResult("ok", __version__, self._tracker.model.digest))

    async def get_metrics(self, request: Request) -> Response:
        """Return the metrics of this process, in Prometheus text format."""
        check_access(request.headers, self._settings.api_key)
        return Response(
            await asyncio.to_thread(generate_latest, self._metrics.registry), media_type=CONTENT_TYPE_LATEST
        )

    def close(self) -> None:
        """Stop the batch threads."""
        self._live_batcher.close()
        self._predict_batcher.close()

    def _authorize_conversation(self, request: Request) -> str:
        """Check access, and return the conversation id in the path."""
        check_access(request.headers, self._settings.api_key)
        return parse_conversation_id(request.path_params["conversation_id"])

    async def _submit_message(self, message: LiveMessage) -> Response:
        result = await self._live_batcher.submit_item(message)
        headers = {"Idempotent-Replayed": "true"} if result.is_duplicate else None
        return Response(result.row, headers=headers, media_type=JSON_MEDIA_TYPE)
