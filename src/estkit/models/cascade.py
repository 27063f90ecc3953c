"""The two-stage model: the student labels every message, and the encoder those on which the student is unsure."""

import re
from collections.abc import Sequence

import numpy as np

from estkit.errors import InputError
from estkit.models.artifact import CASCADE_PREFIX, Adapter
from estkit.models.classifier import DialogueClassifier
from estkit.models.context.runtime import ContextState
from estkit.models.heads.classification import compute_softmax
from estkit.models.heads.emotion import EMOTION
from estkit.models.protocols import ModelOutput
from estkit.types import CUSTOMER, JsonValue, Turn

_RAMP_WIDTH = 0.05
"""Below the threshold, the encoder's weight rises from 0 to 1 over this range of confidence.

The output is therefore continuous in the student's, and rounding noise from batching cannot change it by a step.
"""
_LETTER_PATTERN = re.compile(r"[^\W\d_]")
_UNSUPPORTED_LETTER = re.compile(r"[^\W\d_a-zA-Z\u4e00-\u9fffＡ-Ｚａ-ｚ]")
_MAX_UNSUPPORTED_FRACTION = 0.3


class CascadeModel:
    """A `DialogueModel`. The student has the dialogue state and the auxiliary heads; the encoder sees one message."""

    def __init__(
        self, adapter: Adapter, student: DialogueClassifier, encoder: DialogueClassifier, threshold: float | None
    ) -> None:
        self.threshold = adapter.recipe.threshold if threshold is None else threshold
        if not 0 <= self.threshold <= 1:
            raise InputError(f"threshold must be between 0 and 1, got {threshold}")
        self.student, self.encoder, self.digest = student, encoder, adapter.digest
        self.heads, self.batch_turn_count = student.heads, student.batch_turn_count
        self._blend_weights = adapter.select_weights(CASCADE_PREFIX)["weights"]

    def run_dialogues(
        self, dialogues: Sequence[Sequence[Turn]], states: Sequence[ContextState | None]
    ) -> ModelOutput[ContextState]:
        output = self.student.run_dialogues(dialogues, states)
        probabilities, turns = output.outputs[EMOTION], [turn for dialogue in dialogues for turn in dialogue]
        is_customer = np.array([turn.role == CUSTOMER for turn in turns], bool)
        is_unsupported = np.array([turn.role == CUSTOMER and has_unsupported_script(turn.text) for turn in turns], bool)
        uncertainty = 1 if self.threshold == 1 else (self.threshold - probabilities.max(1)) / _RAMP_WIDTH
        encoder_weights = np.clip(uncertainty, 0, 1) * is_customer
        indices = np.flatnonzero((encoder_weights > 0) | is_unsupported)
        if len(indices):
            student_output = probabilities[indices]
            encoder_output = self.encoder.run_dialogues([[turns[index] for index in indices]], [None]).outputs[EMOTION]
            blend = compute_softmax(np.stack(compute_logs(student_output, encoder_output), -1) @ self._blend_weights)
            mixture = student_output + encoder_weights[indices, None] * (blend - student_output)
            probabilities[indices] = np.where(is_unsupported[indices, None], encoder_output, mixture)
        return output

    def export_state(self, state: ContextState | None) -> JsonValue:
        return self.student.export_state(state)

    def restore_state(self, digest: str, stored_state: JsonValue) -> ContextState | None:
        return self.student.restore_state(self.student.digest if digest == self.digest else digest, stored_state)


def compute_logs(*probabilities: np.ndarray) -> list[np.ndarray]:
    """Return the logarithm of each array of `probabilities`, with a floor that keeps it finite."""
    return [np.log(np.maximum(array, 1e-12)) for array in probabilities]


def has_unsupported_script(text: str) -> bool:
    """Return whether much of `text` is in letters that the student's vocabulary lacks."""
    if text.isascii() or not (unsupported_count := len(_UNSUPPORTED_LETTER.findall(text))):
        return False
    return unsupported_count > _MAX_UNSUPPORTED_FRACTION * len(_LETTER_PATTERN.findall(text))
