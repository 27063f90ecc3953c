"""The softmax head, which is the default for any label column."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from estkit.dialogues import derive_reference_labels
from estkit.errors import InputError
from estkit.labels import SATISFACTIONS, TRANSITIONS, LabelIndex
from estkit.metrics.classification import compute_macro_f1
from estkit.models.heads.base import Columns, Head, Targets, round_outputs
from estkit.types import Dialogue

if TYPE_CHECKING:
    from torch import Tensor


def compute_softmax(logits: np.ndarray) -> np.ndarray:
    """Return the softmax of `logits` over the last axis."""
    exponentials = np.exp(logits - logits.max(-1, keepdims=True))
    return np.asarray(exponentials / exponentials.sum(-1, keepdims=True))


class ClassificationHead(Head):
    """Predicts the label that a turn has under the head's name."""

    allows_custom_labels = True
    uses_tfidf = True
    uses_class_weights = True

    def __init__(self, name: str, labels: Sequence[str]) -> None:
        super().__init__(name, labels)
        self.label_index = LabelIndex(labels)

    def iter_reference_ids(self, dialogue: Dialogue) -> Iterator[tuple[int, int]]:
        """Yield the turn index and label id of each labeled turn. Raise `InputError` for an unknown label."""
        derived_labels = derive_reference_labels(dialogue)
        for index, turn in enumerate(dialogue.turns):
            label = (derived_labels.get(index, {}) | turn.metadata | turn.labels).get(self.name)
            if turn.role != self.role or label in (None, ""):
                continue
            if self.label_index.get_name(label) is None:
                raise InputError(
                    f"unknown {self.name} label {label!r}; use one of {', '.join(self.labels)}",
                    location=f"dialogue {dialogue.dialogue_id}, turn {index}",
                )
            yield index, self.label_index[label]

    def build_targets(self, dialogue: Dialogue, also_weight: float) -> Targets:
        targets = self.create_empty_targets(len(dialogue.turns))
        for index, label_id in self.iter_reference_ids(dialogue):
            targets.values[index, label_id] = 1
        return targets

    def compute_loss(self, logits: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        """Cross-entropy on the soft labels, plus the negative log of the total probability of each candidate set."""
        log_probabilities = logits.log_softmax(1)
        candidate_terms = log_probabilities.masked_fill(~mask, -1e4).logsumexp(1) * mask.any(1)
        return -(log_probabilities * values).sum() - candidate_terms.sum()

    def apply_activation(self, logits: np.ndarray) -> np.ndarray:
        return compute_softmax(logits)

    def decode_outputs(self, outputs: np.ndarray) -> Columns:
        """A row of zeros, which is a language model's invalid answer, decodes to None."""
        names = (*self.labels, None)
        return {self.name: [names[index] for index in np.where(outputs.any(1), outputs.argmax(1), -1).tolist()]}

    def decode_confidence(self, outputs: np.ndarray) -> Columns:
        probabilities = round_outputs(outputs)
        probability_columns = {
            f"p_{label}": values for label, values in zip(self.labels, probabilities.T.tolist(), strict=True)
        }
        return {"confidence": probabilities.max(1).tolist(), **probability_columns}

    def compute_validation_score(self, logits: np.ndarray, targets: Targets) -> float | None:
        is_labeled = targets.values.any(1)
        if not is_labeled.any():
            return None
        return compute_macro_f1(logits[is_labeled].argmax(1), targets.values[is_labeled].argmax(1), len(self.labels))


class TransitionHead(ClassificationHead):
    """Predicts the transition directly, instead of deriving it from the emotions."""

    default_labels = TRANSITIONS


class SatisfactionHead(ClassificationHead):
    """Predicts the satisfaction directly, instead of deriving it from the emotion."""

    default_labels = SATISFACTIONS
