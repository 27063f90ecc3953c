"""The request and response bodies. msgspec validates them and generates their JSON schemas."""

import re
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from estkit.errors import InputError
from estkit.types import Alert, Role, Turn
from estkit.validation import MAX_MESSAGE_CHARACTERS, MAX_TURNS, ROLE_BY_SPEAKER

MAX_BODY_BYTES = 2 * 1024 * 1024
MAX_ID_CHARACTERS = 200
_MAX_ERROR_CHARACTERS = 200
_VALIDATION_MESSAGE = re.compile(r"(?s)(?P<reason>.*?)(?: - at `\$\.?(?P<path>[^`]*)`)?")
_MISSING_FIELD = re.compile(r"Object missing required field `(\w+)`")

type StringId = Annotated[str, Meta(min_length=1, max_length=MAX_ID_CHARACTERS, pattern=r"^[^\x00-\x1f]*$(?!\n)")]
type IntegerId = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
type Speaker = Literal[*ROLE_BY_SPEAKER]  # type: ignore[valid-type]
type Text = Annotated[str, Meta(max_length=MAX_MESSAGE_CHARACTERS)]


class RequestError(InputError):
    """A request that is answered with the 4xx `status_code`. `location` is the field or header at fault."""

    def __init__(self, status_code: int, field: str, reason: str) -> None:
        super().__init__(reason, location=field)
        self.status_code = status_code


class TurnBody(Struct):
    """One message. `role` is customer, agent, or a synonym such as user."""

    role: Speaker
    text: Text

    def to_turn(self) -> Turn:
        """Return the message with its canonical role."""
        return Turn(ROLE_BY_SPEAKER[self.role], self.text)


class MessageBody(TurnBody):
    """The next message of a live conversation. `message_id` is its idempotency key in that conversation."""

    message_id: StringId | IntegerId


class DialogueBody(Struct):
    """A whole dialogue. The default `dialogue_id` is its position in the request, from 1."""

    turns: Annotated[list[TurnBody], Meta(max_length=MAX_TURNS)]
    dialogue_id: StringId | IntegerId | None = None


class PredictBody(Struct):
    """The dialogues to label."""

    dialogues: Annotated[list[DialogueBody], Meta(max_length=MAX_TURNS)]


class LabeledRow(Struct):
    """The labels of one message. The model's heads determine the other fields."""

    dialogue_id: str
    turn: int
    emotion: str | None = None
    transition: str | None = None
    satisfaction: str | None = None
    strategy: str | None = None
    risk: float | None = None
    alerts: list[Alert] = []


class LiveRow(LabeledRow, kw_only=True):
    """The labels of one live message, without its text. The model's heads determine the other fields."""

    message_id: str
    role: Role


class PredictResult(Struct):
    """One row per customer message, in input order."""

    rows: list[LabeledRow]


class ConversationResult(Struct):
    """The row of each message, in turn order."""

    conversation_id: str
    messages: list[LiveRow]


class HealthResult(Struct):
    """The version of estkit and the digest of the model."""

    status: Literal["ok"]
    version: str
    model_digest: str


class ErrorResult(Struct):
    """The cause of a failure, and the field or header at fault, if any."""

    field: str | None
    message: str


def decode_body[BodyT](body: bytes, decoder: msgspec.json.Decoder[BodyT]) -> BodyT:
    """Decode and validate `body`. Raise `RequestError`, with the path of the invalid field, if that fails."""
    try:
        return decoder.decode(body)
    except msgspec.ValidationError as error:
        match = _VALIDATION_MESSAGE.fullmatch(str(error))
        assert match
        path_parts = [match["path"], *_MISSING_FIELD.findall(match["reason"])]
        field = ".".join(filter(None, path_parts)) or "body"
        raise RequestError(422, field, match["reason"][:_MAX_ERROR_CHARACTERS]) from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise RequestError(400, "body", f"not valid UTF-8 JSON ({error})") from error


def parse_conversation_id(text: str) -> str:
    """Return the path parameter `text`. Raise `RequestError` if it is too long or has a control character."""
    if len(text) > MAX_ID_CHARACTERS or min(text) < " ":
        reason = f"must have at most {MAX_ID_CHARACTERS} characters and no control character"
        raise RequestError(422, "conversation_id", reason)
    return text
