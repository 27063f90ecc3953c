"""Selects the turns that a prompt contains."""

from collections.abc import Iterator, Sequence

from estkit.models.llm.backends import LanguageModelBackend
from estkit.types import CUSTOMER, Turn

HISTORY_TURN_COUNT = 8


def truncate_history(turns: Sequence[Turn]) -> list[Turn]:
    """Return the last `HISTORY_TURN_COUNT` turns, preceded by the first customer turn, where a transition starts."""
    first_customer_index = next((index for index, turn in enumerate(turns) if turn.role == CUSTOMER), len(turns))
    start_index = max(0, len(turns) - HISTORY_TURN_COUNT)
    return [*([turns[first_customer_index]] if first_customer_index < start_index else []), *turns[start_index:]]


def iter_histories(
    turns: Sequence[Turn], backend: LanguageModelBackend, initial_history: Sequence[Turn] = ()
) -> Iterator[list[Turn]]:
    """Yield for each of `turns` the truncated history that ends with it, with text sanitized by `backend`."""
    history = list(initial_history)
    for turn in turns:
        history = truncate_history([*history, Turn(turn.role, backend.sanitize_text(turn.text))])
        yield history
