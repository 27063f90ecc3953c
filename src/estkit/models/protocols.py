"""The interfaces between encoders, models and the inference layer."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from estkit.models.heads.base import Head, HeadOutputs
from estkit.types import JsonValue, Turn


class TurnEmbeddings(NamedTuple):
    """The output of a `TurnEncoder`, with one row per turn."""

    vectors: np.ndarray
    is_present: np.ndarray
    """False where the turn lacks the encoder's modality. Every turn has text, even if it is empty."""
    is_truncated: np.ndarray
    """True where the turn reached the encoder's length limit."""


class TurnEncoder(Protocol):
    """Embeds one modality of each turn, independently of the other turns."""

    def encode_turns(self, turns: Sequence[Turn]) -> TurnEmbeddings:
        """Embed `turns`. A text encoder expects normalized text."""


class ModelOutput[StateT](NamedTuple):
    """The result of `DialogueModel.run_dialogues`."""

    outputs: HeadOutputs
    states: list[StateT | None]
    """The state of each dialogue after its last turn."""


class DialogueModel[StateT](Protocol):
    """Maps dialogues and their states to head outputs and new states. No output depends on a later turn."""

    heads: Mapping[str, Head]
    digest: str
    """A hash that changes whenever an output could change."""
    batch_turn_count: int
    """The number of turns to pass to one `run_dialogues` call."""

    def run_dialogues(
        self, dialogues: Sequence[Sequence[Turn]], states: Sequence[StateT | None]
    ) -> ModelOutput[StateT]:
        """Continue each dialogue from its state, where None is the start of a dialogue."""

    def export_state(self, state: StateT | None) -> JsonValue:
        """Return the JSON form of `state`. Raise `InputError` if it would contain message text."""

    def restore_state(self, digest: str, stored_state: JsonValue) -> StateT | None:
        """Validate a JSON state that the model with `digest` saved, and migrate it to this model.

        Raises:
            InputError: This model cannot continue from that model's state.
            ValueError: `stored_state` has the wrong type or shape.
        """
