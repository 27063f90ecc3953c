"""The EST paper's method at inference: one prompt for each task and customer message."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import msgspec
import numpy as np

from estkit.errors import InputError
from estkit.labels import TASKS
from estkit.models.heads.base import Head
from estkit.models.heads.registry import create_heads
from estkit.models.llm.backends import LanguageModelBackend
from estkit.models.llm.history import HISTORY_TURN_COUNT, iter_histories
from estkit.models.llm.prompts import build_label_questions
from estkit.models.protocols import ModelOutput
from estkit.types import CUSTOMER, JsonValue, Role, Turn


class StoredTurn(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One turn of the history in live state."""

    role: Role
    text: str


type HistoryState = Annotated[list[StoredTurn], msgspec.Meta(max_length=HISTORY_TURN_COUNT + 1)]


class PromptedModel:
    """A `DialogueModel` whose state is the history in its latest prompt."""

    batch_turn_count = 60

    def __init__(self, backend: LanguageModelBackend, labels_by_head: Mapping[str, Sequence[str]] = TASKS) -> None:
        self.backend, self.digest, self._labels_by_head = backend, backend.digest, labels_by_head
        self.heads: Mapping[str, Head] = create_heads(labels_by_head)

    def run_dialogues(
        self, dialogues: Sequence[Sequence[Turn]], states: Sequence[HistoryState | None]
    ) -> ModelOutput[HistoryState]:
        histories: list[list[Turn]] = []
        new_states = []
        for turns, state in zip(dialogues, states, strict=True):
            histories += iter_histories(turns, self.backend, [Turn(turn.role, turn.text) for turn in state or ()])
            new_states.append([StoredTurn(turn.role, turn.text) for turn in histories[-1]] if turns else state)
        return ModelOutput(self._compute_probabilities(histories), new_states)

    def export_state(self, state: HistoryState | None) -> JsonValue:
        raise InputError(
            "the state of a prompted language model is the text of the messages, so it cannot be saved; "
            "keep the Session object, or add the messages to a new session"
        )

    def restore_state(self, digest: str, stored_state: JsonValue) -> HistoryState | None:
        if digest not in (self.digest, self.backend.version_1_digest):
            raise InputError("the saved state is from another adapter; load that one, or add the messages again")
        try:
            return None if stored_state is None else list(msgspec.convert(stored_state, HistoryState))
        except msgspec.ValidationError as error:
            raise ValueError(f"context is not a prompt history: {error}") from error

    def _compute_probabilities(self, histories: Sequence[Sequence[Turn]]) -> dict[str, np.ndarray]:
        """Return each head's probabilities for the last turn of each history. They are zero for an agent turn."""
        customer_indices = [index for index, history in enumerate(histories) if history[-1].role == CUSTOMER]
        questions = [
            question
            for index in customer_indices
            for question in build_label_questions(histories[index], self._labels_by_head)
        ]
        answers, outputs = self.backend.answer_questions(questions), {}
        for head_index, (name, labels) in enumerate(self._labels_by_head.items()):
            outputs[name] = np.zeros((len(histories), len(labels)), np.float32)
            outputs[name][customer_indices] = np.reshape(answers[head_index :: len(self.heads)], (-1, len(labels)))
        return outputs
