"""The interface that a job requires of a model."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from estkit.types import Dialogue, Row


class Predictor[RowT: Row](Protocol):
    """Produces one row per customer turn. `Tracker` and `Judge` implement it."""

    @property
    def fingerprint(self) -> str:
        """Identifies everything that determines the rows, apart from the dialogues."""

    def iter_batches(self, dialogues: Iterable[Dialogue]) -> Iterator[list[Dialogue]]:
        """Group `dialogues` into batches for `predict_batch`."""

    def predict_batch(self, dialogues: Sequence[Dialogue]) -> list[list[RowT]]:
        """Return the rows of each of `dialogues`."""

    def count_invalid_answers(self, rows: Sequence[Row]) -> int:
        """Count the language model's answers that gave no label in `rows`."""
