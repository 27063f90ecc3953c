"""The head for numeric targets."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from estkit.errors import InputError
from estkit.metrics.scorer import Scores
from estkit.models.heads.base import Columns, Head, HeadOutputs, ScoreOptions, Targets, round_outputs
from estkit.types import Dialogue

if TYPE_CHECKING:
    from torch import Tensor


class RegressionHead(Head):
    """Predicts one number per label. Each label is the name of a numeric field of the customer turns."""

    allows_custom_labels = True

    def build_targets(self, dialogue: Dialogue, also_weight: float) -> Targets:
        targets = self.create_empty_targets(len(dialogue.turns))
        for index, turn in dialogue.iter_customer_turns():
            for column, label in enumerate(self.labels):
                if (value := turn.metadata.get(label)) not in (None, ""):
                    location = f"dialogue {dialogue.dialogue_id}, turn {index}"
                    targets.values[index, column] = _parse_number(label, value, location)
                    targets.mask[index, column] = True
        return targets

    def compute_loss(self, logits: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        return ((logits - values).square() * mask).sum()

    def apply_activation(self, logits: np.ndarray) -> np.ndarray:
        return logits

    def decode_outputs(self, outputs: np.ndarray) -> Columns:
        return dict(zip(self.labels, round_outputs(outputs).T.tolist(), strict=True))

    def compute_validation_score(self, logits: np.ndarray, targets: Targets) -> float | None:
        correlations = self._compute_correlations(logits, targets)
        return float(np.mean(list(correlations.values()))) if correlations else None

    def compute_metrics(self, dialogues: Sequence[Dialogue], outputs: HeadOutputs, options: ScoreOptions) -> Scores:
        values, masks = zip(*(self.build_targets(dialogue, 0) for dialogue in dialogues), strict=True)
        correlations = self._compute_correlations(outputs[self.name], Targets(np.vstack(values), np.vstack(masks)))
        return {f"{label}_pearson": correlation for label, correlation in correlations.items()}

    def _compute_correlations(self, outputs: np.ndarray, targets: Targets) -> dict[str, float]:
        """Return Pearson's r for each label whose outputs and targets both vary."""
        columns = zip(self.labels, outputs.T, targets.values.T, targets.mask.T, strict=True)
        return {
            label: float(np.corrcoef(predictions[mask], references[mask])[0, 1])
            for label, predictions, references, mask in columns
            if mask.any() and np.ptp(predictions[mask]) and np.ptp(references[mask])
        }


def _parse_number(name: str, value: object, location: str) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{name} must be a finite number, got {str(value)[:40]!r}", location=location)
    return number
