"""The domain types. Dicts are the public and stored form; `estkit.validation` converts them at the boundary."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Final, Literal, Required, TypedDict

from msgspec import Struct

type JsonValue = Any
"""A value of user-defined type, such as a metadata field or part of a vendor's export."""
type Record = dict[str, JsonValue]
"""A JSON object or table row whose keys are only known at run time."""
type Row = Mapping[str, JsonValue]
"""A read-only record, such as a prediction, a reference or a dataset row."""
type Role = Literal["customer", "agent"]
type Split = Literal["train", "validation", "test"]
type Label = str | list[str]
"""A label name, or a list of them for candidate sets, raters and multi-label corpora."""

CUSTOMER: Final = "customer"
AGENT: Final = "agent"
ROLES: tuple[Role, ...] = (CUSTOMER, AGENT)
SPLITS: tuple[Split, ...] = ("train", "validation", "test")


class Media(Struct, frozen=True):
    """A segment of an audio or video file. Only readers create one, so input data cannot name a path."""

    path: Path
    start_seconds: float = 0.0
    end_seconds: float | None = None
    channel: int | None = None


class Turn(Struct):
    """One message."""

    role: Role
    text: str
    labels: dict[str, Label] = {}
    metadata: Record = {}
    media: Media | None = None

    def to_dict(self) -> Record:
        """Return the stored form: one flat dict, without `media`."""
        return {"role": self.role, "text": self.text, **self.labels, **self.metadata}


class Dialogue(Struct):
    """A conversation between a customer and one or more agents."""

    dialogue_id: str
    turns: list[Turn]
    metadata: Record = {}

    def to_dict(self) -> Record:
        """Return the stored form: `dialogue_id`, the metadata fields and `turns`."""
        return {"dialogue_id": self.dialogue_id, **self.metadata, "turns": [turn.to_dict() for turn in self.turns]}

    def iter_customer_turns(self) -> Iterator[tuple[int, Turn]]:
        """Yield each customer turn with its index in `turns`."""
        return ((index, turn) for index, turn in enumerate(self.turns) if turn.role == CUSTOMER)


class Alert(TypedDict):
    """The name of an alert rule, and the indices of the turns that triggered it."""

    rule: str
    turns: list[int]


class Prediction(TypedDict, total=False):
    """The fixed columns of a prediction row. It also has `p_<label>`, custom head and metadata columns."""

    dialogue_id: Required[str]
    turn: Required[int]
    text: Required[str]
    emotion: str | None
    transition: str | None
    satisfaction: str | None
    confidence: float
    valence: float
    risk: float | None
    strategy: str | None
    agent_strategy: str | None
    alerts: list[Alert]


type LabeledDialogue = tuple[Dialogue, list[Prediction]]
"""A dialogue with the prediction for each of its customer turns."""
