"""The `Head` interface."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple, TypedDict

import numpy as np

from estkit.metrics.scorer import Scores
from estkit.types import CUSTOMER, Dialogue, Role

if TYPE_CHECKING:
    from torch import Tensor

type HeadOutputs = Mapping[str, np.ndarray]
"""For each head name, an array of shape (turns, labels) over the concatenated turns of a batch of dialogues."""
type Columns = dict[str, list[str | float | None]]
"""For each output column, one value per turn."""


class Targets(NamedTuple):
    """The training targets of one head. Both arrays have the shape (turns, labels)."""

    values: np.ndarray
    """Soft labels, all zero for an unlabeled turn, or regression targets."""
    mask: np.ndarray
    """The candidate labels of a turn whose exact label is unknown, or the regression targets that are present."""

    @property
    def has_target(self) -> np.ndarray:
        """Whether each turn contributes to the loss."""
        return np.asarray(self.values.any(1) | self.mask.any(1))


class ScoreOptions(TypedDict):
    """Keyword arguments of `estkit.score`."""

    min_support: int
    resamples: int
    seed: int


class Head(ABC):
    """One prediction task: builds its targets, computes its loss, decodes its outputs and computes its metrics."""

    default_labels: ClassVar[tuple[str, ...]] = ()
    """The labels (output names) that a recipe gets when it lists the head by name."""
    allows_custom_labels: ClassVar[bool] = False
    role: ClassVar[Role] = CUSTOMER
    """The role whose turns the head labels."""
    is_auxiliary: ClassVar[bool] = False
    """An auxiliary head has a lower loss weight, does not select the best epoch, and is dropped if it has no data."""

    def __init__(self, name: str, labels: Sequence[str]) -> None:
        self.name, self.labels = name, tuple(labels)

    @abstractmethod
    def build_targets(self, dialogue: Dialogue, also_weight: float) -> Targets:
        """Return the targets for each turn of `dialogue`. `also_weight` is the probability of a secondary label."""

    @abstractmethod
    def compute_loss(self, logits: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        """Return the loss, summed over turns. `values` and `mask` are the fields of `Targets`."""

    @abstractmethod
    def apply_activation(self, logits: np.ndarray) -> np.ndarray:
        """Convert `logits` of shape (turns, labels) to outputs of the same shape."""

    @abstractmethod
    def decode_outputs(self, outputs: np.ndarray) -> Columns:
        """Return the columns that `outputs` adds to the prediction rows."""

    @abstractmethod
    def compute_validation_score(self, logits: np.ndarray, targets: Targets) -> float | None:
        """Return the score that selects the best epoch (higher is better), or None if no turn has a target."""

    def decode_confidence(self, outputs: np.ndarray) -> Columns:
        """Return the probability columns, which rows have for the model's primary head only."""
        return {}

    def compute_metrics(self, dialogues: Sequence[Dialogue], outputs: HeadOutputs, options: ScoreOptions) -> Scores:
        """Return the metrics of this head that `estkit.score` does not compute from the prediction rows."""
        return {}

    def create_empty_targets(self, turn_count: int) -> Targets:
        """Return targets in which none of `turn_count` turns is labeled."""
        shape = (turn_count, len(self.labels))
        return Targets(np.zeros(shape, np.float32), np.zeros(shape, bool))


def round_outputs(outputs: np.ndarray) -> np.ndarray:
    """Round `outputs` to the four decimals that prediction rows have."""
    return outputs.astype(float).round(4)
