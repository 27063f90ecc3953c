"""The table of head types."""

from collections.abc import Mapping, Sequence

from estkit.models.heads.base import Head
from estkit.models.heads.classification import ClassificationHead, SatisfactionHead, TransitionHead
from estkit.models.heads.emotion import EMOTION, EmotionHead
from estkit.models.heads.forecast import FORECAST, ForecastHead
from estkit.models.heads.regression import RegressionHead
from estkit.models.heads.strategy import STRATEGY, StrategyHead

HEAD_TYPES: dict[str, type[Head]] = {
    EMOTION: EmotionHead,
    "transition": TransitionHead,
    "satisfaction": SatisfactionHead,
    STRATEGY: StrategyHead,
    FORECAST: ForecastHead,
    "regression": RegressionHead,
}
"""The class for each head name in a recipe. Any other name is a `ClassificationHead`."""


def get_head_type(name: str) -> type[Head]:
    """Return the class of the head `name`."""
    return HEAD_TYPES.get(name, ClassificationHead)


def create_heads(labels_by_head: Mapping[str, Sequence[str]]) -> dict[str, Head]:
    """Instantiate the heads of a recipe, in order."""
    return {name: get_head_type(name)(name, labels) for name, labels in labels_by_head.items()}
