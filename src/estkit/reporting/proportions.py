"""A binomial proportion with its confidence interval."""

from dataclasses import dataclass
from math import sqrt

_Z_SCORE = 1.96
_PRIOR_OBSERVATIONS = 20


@dataclass
class Proportion:
    """`count` positive observations out of `total`."""

    count: int = 0
    total: int = 0

    def add_observations(self, count: int, total: int = 1) -> None:
        """Add `total` observations, of which `count` are positive."""
        self.count += count
        self.total += total

    def shrink_toward(self, prior_value: float) -> float:
        """Return the value after adding `_PRIOR_OBSERVATIONS` observations with the proportion `prior_value`."""
        return (self.count + _PRIOR_OBSERVATIONS * prior_value) / (self.total + _PRIOR_OBSERVATIONS)

    @property
    def value(self) -> float:
        """`count / total`, or 0 if `total` is 0."""
        return self.count / (self.total or 1)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Wilson score interval."""
        center = self.count + _Z_SCORE**2 / 2
        margin = _Z_SCORE * sqrt(self.count * (1 - self.value) + _Z_SCORE**2 / 4)
        denominator = self.total + _Z_SCORE**2
        return max(0.0, (center - margin) / denominator), min(1.0, (center + margin) / denominator)

    def __sub__(self, other: Proportion) -> Proportion:
        """Return the observations that remain after removing the subset `other`."""
        return Proportion(self.count - other.count, self.total - other.total)
