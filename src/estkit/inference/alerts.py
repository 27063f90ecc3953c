"""Alert rules. They read prediction rows, so live and stored predictions give the same alerts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import cast

from estkit.errors import InputError
from estkit.labels import NEGATIVE_EMOTIONS
from estkit.types import Alert, Prediction, Row


@dataclass(frozen=True)
class AlertRules:
    """The thresholds of the alerts.

    Attributes:
        insult: Whether an insult triggers the alert `insult`.
        negative_messages: The number of negative messages in the window that triggers `negative_run`. 0 disables it.
        window: The number of most recent customer messages that `negative_run` considers.
        risk: A forecast above this probability triggers `risk`. 1 disables it.

    Raises:
        InputError: A threshold is out of range.
    """

    insult: bool = True
    negative_messages: int = 3
    window: int = 5
    risk: float = 0.6

    def __post_init__(self) -> None:
        if self.window < 1 or not 0 <= self.negative_messages <= self.window:
            raise InputError(
                f"alert rules require window >= 1 and 0 <= negative_messages <= window, "
                f"got window={self.window} and negative_messages={self.negative_messages}"
            )
        if not 0 <= self.risk <= 1:
            raise InputError(f"the alert risk must be between 0 and 1, got {self.risk}")

    def check_forecast(self, risk: float | None, turn_index: int) -> list[Alert]:
        """Return the alerts for the forecast `risk`, made at `turn_index`."""
        return [{"rule": "risk", "turns": [turn_index]}] if risk is not None and risk > self.risk else []

    def check_message(self, row: Row, recent_emotions: Sequence[tuple[int, str | None]]) -> list[Alert]:
        """Return the alerts for the prediction `row`. `recent_emotions` has (turn index, emotion) up to that row."""
        alerts = self.check_forecast(row.get("risk"), row["turn"] - 1)
        if row["emotion"] in NEGATIVE_EMOTIONS:
            if self.insult and row["emotion"] == "insult":
                alerts.append({"rule": "insult", "turns": [row["turn"]]})
            negative_turns = [
                index for index, emotion in recent_emotions[-self.window :] if emotion in NEGATIVE_EMOTIONS
            ]
            if 0 < self.negative_messages <= len(negative_turns):
                alerts.append({"rule": "negative_run", "turns": negative_turns})
        return alerts

    def apply(self, rows: Iterable[Row]) -> Iterator[Prediction]:
        """Recompute the alerts of predictions, without running a model.

        Args:
            rows: Prediction rows, grouped by dialogue and in turn order.

        Yields:
            A copy of each row with new `alerts`.
        """
        for _, dialogue_rows in groupby(rows, itemgetter("dialogue_id")):
            recent_emotions = []
            for row in dialogue_rows:
                recent_emotions.append((row["turn"], row["emotion"]))
                yield cast(Prediction, {**row, "alerts": self.check_message(row, recent_emotions)})
