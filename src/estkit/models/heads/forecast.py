"""The head that forecasts whether the customer's next message is negative."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from estkit.labels import NEGATIVE_EMOTIONS
from estkit.metrics.classification import compute_calibration_error
from estkit.metrics.ranking import compute_average_precision
from estkit.metrics.scorer import Scores
from estkit.models.heads.base import Columns, HeadOutputs, ScoreOptions, Targets, round_outputs
from estkit.models.heads.classification import ClassificationHead
from estkit.models.heads.emotion import EMOTION, NEGATIVE_IDS
from estkit.types import Dialogue

FORECAST = "forecast"


class ForecastHead(ClassificationHead):
    """Has an output at every turn, of either role."""

    default_labels = ("other", "negative")
    allows_custom_labels = False
    is_auxiliary = True
    uses_tfidf = False
    uses_class_weights = False

    def build_targets(self, dialogue: Dialogue, also_weight: float) -> Targets:
        """A customer turn's polarity is the target of every turn from the previous customer turn up to it."""
        targets, previous_index = self.create_empty_targets(len(dialogue.turns)), 0
        for index, turn in dialogue.iter_customer_turns():
            if EMOTION in turn.labels:
                targets.values[previous_index:index, int(turn.labels[EMOTION] in NEGATIVE_EMOTIONS)] = 1
            previous_index = index
        return targets

    def decode_outputs(self, outputs: np.ndarray) -> Columns:
        return {"risk": round_outputs(outputs[:, 1]).tolist()}

    def compute_metrics(self, dialogues: Sequence[Dialogue], outputs: HeadOutputs, options: ScoreOptions) -> Scores:
        """Score the forecasts made at an agent's reply. The baseline is P(negative) of the last customer message."""
        if EMOTION not in outputs:
            return {}
        risks = round_outputs(outputs[self.name][:, 1])
        negative_probabilities = list(map(math.fsum, round_outputs(outputs[EMOTION])[:, NEGATIVE_IDS]))
        cases, offset = [], 0
        for dialogue in dialogues:
            for (last_index, last_turn), (index, turn) in pairwise(dialogue.iter_customer_turns()):
                emotions = turn.labels.get(EMOTION), last_turn.labels.get(EMOTION)
                if index > last_index + 1 and all(emotions):
                    is_negative = (emotion in NEGATIVE_EMOTIONS for emotion in emotions)
                    cases.append((risks[offset + index - 1], negative_probabilities[offset + last_index], *is_negative))
            offset += len(dialogue.turns)
        table = np.array(cases, float).reshape(-1, 4)
        groups = {"all": table, "not_yet_negative": table[table[:, 3] == 0]}
        scores = {name: _score_forecasts(*group[:, :3].T) for name, group in groups.items() if len(group)}
        return {self.name: scores} if scores else {}


def _score_forecasts(risks: np.ndarray, baseline: np.ndarray, is_negative: np.ndarray) -> Scores:
    return {
        "rows": len(risks),
        "negative_share": float(is_negative.mean()),
        "average_precision": compute_average_precision(risks, is_negative),
        "last_message_average_precision": compute_average_precision(baseline, is_negative),
        "calibration_error": compute_calibration_error(np.stack([1 - risks, risks], 1), is_negative.astype(int)),
    }
