"""Formats a labeled dialogue for a terminal."""

import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from estkit.inference.tracker import Tracker
from estkit.types import CUSTOMER, Dialogue, Row, Turn

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]+")
_COLOR_BY_SATISFACTION = {"dissatisfied": "\x1b[31m", "satisfied": "\x1b[32m"}
_ANSI_DIM, _ANSI_RESET = "\x1b[2m", "\x1b[0m"
_KEY_COLUMNS = ("dialogue_id", "turn", "text")
_AUXILIARY_COLUMNS = ("confidence", "risk", "agent_strategy", "alerts")


class DialogueFormatter:
    """Formats dialogues with the predictions of `tracker`, with ANSI colors if `use_color` is set."""

    def __init__(self, tracker: Tracker, use_color: bool) -> None:
        self._use_color, self._model_columns = use_color, _list_model_columns(tracker)
        self._label_columns = list(takewhile(lambda name: name not in _AUXILIARY_COLUMNS, self._model_columns))

    def format_dialogue(self, dialogue: Dialogue, rows: Sequence[Row]) -> str:
        """Return a heading and one line per turn, where a customer turn ends with its labels from `rows`."""
        row_by_turn = {row["turn"]: row for row in rows}
        lines = [_CONTROL_CHARACTERS.sub(" ", f"# {dialogue.dialogue_id}")]
        for index, turn in enumerate(dialogue.turns):
            line = f"{turn.role:>8}: {_CONTROL_CHARACTERS.sub(' ', turn.text)}"
            lines.append(f"{line}  {self._format_labels(row_by_turn[index])}" if index in row_by_turn else line)
        return "\n".join(lines) + "\n"

    def _format_labels(self, row: Row) -> str:
        row = {name: row[name] for name in self._model_columns}  # A metadata field may be named like a model column.
        fields = [_format_value(name, row[name]) for name in self._label_columns]
        if fields and "confidence" in row:
            fields[0] += f" {row['confidence']:.2f}"
        fields += [f"ALERT {alert['rule']}" for alert in row.get("alerts", ())]
        text = f"[{' | '.join(fields)}]"
        color = _COLOR_BY_SATISFACTION.get(row.get("satisfaction", ""), _ANSI_DIM)
        return f"{color}{text}{_ANSI_RESET}" if self._use_color else text


def _format_value(column_name: str, value: str | float | None) -> str:
    return f"{column_name} {value:.2f}" if isinstance(value, int | float) else value or "invalid"


def _list_model_columns(tracker: Tracker) -> list[str]:
    """Return the columns that `tracker` predicts, by decoding zero outputs for a turn without metadata."""
    outputs = {name: np.zeros((1, len(head.labels))) for name, head in tracker.model.heads.items()}
    ((row,),) = tracker.decode_batch([Dialogue("", [Turn(CUSTOMER, "")])], outputs)
    return [name for name in row if name not in _KEY_COLUMNS]
