"""Converts head outputs to prediction rows, in the same way for a whole dialogue and for one live message."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Literal, cast

from msgspec import Meta, Struct

from estkit.inference.alerts import AlertRules
from estkit.labels import EMOTIONS, TASKS, derive_labels
from estkit.models.heads.base import Columns, Head, HeadOutputs
from estkit.models.heads.emotion import EMOTION
from estkit.models.heads.forecast import FORECAST
from estkit.models.heads.strategy import STRATEGY
from estkit.types import AGENT, CUSTOMER, Prediction, Record, Row, Turn

type TurnIndex = Annotated[int, Meta(ge=0)]
type Emotion = Literal[*EMOTIONS]  # type: ignore[valid-type]


class DialogueState(Struct, forbid_unknown_fields=True):
    """What later rows need to know about the turns so far. The field names are keys of the saved live state."""

    dialogue_id: str
    turn: TurnIndex = 0
    first_emotion: Emotion | None = None
    risk: Annotated[float, Meta(ge=0, le=1)] | None = None
    agent_strategy: str | None = None
    recent: list[tuple[TurnIndex, Emotion | None]] = []


class PredictionDecoder:
    """Decodes the outputs of one model call. Call `decode_next_turn` once for each of its turns, in order."""

    def __init__(self, heads: Mapping[str, Head], outputs: HeadOutputs, rules: AlertRules) -> None:
        self._heads, self._rules, self._index = heads, rules, -1
        self._reference_keys = {*TASKS, *heads, "also"}
        columns = {name: head.decode_outputs(outputs[name]) for name, head in heads.items()}
        self._emotions = columns.pop(EMOTION, {}).get(EMOTION)
        self._risks = columns.pop(FORECAST, {}).get("risk")
        self._columns_by_role: dict[str, Columns] = {CUSTOMER: {}, AGENT: {}}
        for name, head_columns in columns.items():
            self._columns_by_role[heads[name].role] |= head_columns
        primary_head = min(heads.values(), key=lambda head: (head.name != EMOTION, head.is_auxiliary))
        self._columns_by_role[CUSTOMER] |= primary_head.decode_confidence(outputs[primary_head.name])

    def decode_next_turn(self, turn: Turn, state: DialogueState, metadata: Row) -> Prediction:
        """Return the row of `turn`, and advance `state`. A customer row includes the dialogue's `metadata`."""
        self._index += 1
        row: Record = {"dialogue_id": state.dialogue_id, "turn": state.turn, "text": turn.text}
        risk = cast(float, self._risks[self._index]) if self._risks else None
        if turn.role == AGENT:
            row[STRATEGY] = None
            row.update(self._iter_head_values(AGENT))
            row |= {"risk": risk, "alerts": self._rules.check_forecast(risk, state.turn)}
            state.agent_strategy = row[STRATEGY]
        else:
            self._add_customer_columns(row, state)
            self._add_input_columns(row, turn, metadata)
            state.agent_strategy = None
        state.turn, state.risk = state.turn + 1, risk
        return cast(Prediction, row)

    def _iter_head_values(self, role: str) -> Iterator[tuple[str, object]]:
        return ((name, values[self._index]) for name, values in self._columns_by_role[role].items())

    def _add_customer_columns(self, row: Record, state: DialogueState) -> None:
        if self._emotions:
            emotion = cast(str | None, self._emotions[self._index])
            state.first_emotion = state.first_emotion or emotion
            row |= derive_labels(emotion, state.first_emotion or emotion) if emotion else dict.fromkeys(TASKS)
        row.update(self._iter_head_values(CUSTOMER))
        if self._risks:
            row["risk"] = state.risk
        if STRATEGY in self._heads:
            row["agent_strategy"] = state.agent_strategy
        if self._emotions:
            state.recent = [*state.recent, (state.turn, row[EMOTION])][-self._rules.window :]
            row["alerts"] = self._rules.check_message(row, state.recent)

    def _add_input_columns(self, row: Record, turn: Turn, metadata: Row) -> None:
        """Copy reference labels as `gold_<name>`, and metadata with the prefix `input_` where its name is in use."""
        turn_fields = turn.labels | turn.metadata
        for key, value in {**metadata, **turn_fields}.items():
            if value is not None and key not in ("role", "text"):
                name = f"gold_{key}" if key in self._reference_keys and key in turn_fields else key
                while name in row:
                    name = f"input_{name}"
                row[name] = value
