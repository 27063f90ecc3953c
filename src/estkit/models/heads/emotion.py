"""The emotion head."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from estkit.labels import EMOTIONS, NEGATIVE_EMOTIONS, POLARITIES, POLARITY_BY_EMOTION
from estkit.metrics.classification import compute_calibration_error
from estkit.metrics.ranking import compute_spearman
from estkit.metrics.scorer import Scores
from estkit.models.heads.base import Columns, HeadOutputs, ScoreOptions, Targets, round_outputs
from estkit.models.heads.classification import ClassificationHead
from estkit.types import Dialogue

EMOTION = "emotion"
NEGATIVE_IDS = [EMOTIONS.index(emotion) for emotion in NEGATIVE_EMOTIONS]
_VALENCE_BY_ID = np.array([POLARITIES.index(POLARITY_BY_EMOTION[emotion]) - 1 for emotion in EMOTIONS])


class EmotionHead(ClassificationHead):
    """Also learns from the secondary label `also` and the candidate set `emotion_set`, and reports valence."""

    default_labels = EMOTIONS
    allows_custom_labels = False

    def build_targets(self, dialogue: Dialogue, also_weight: float) -> Targets:
        targets = super().build_targets(dialogue, also_weight)
        for index, turn in dialogue.iter_customer_turns():
            if EMOTION not in turn.labels:
                targets.mask[index] = [label in turn.labels.get("emotion_set", ()) for label in self.labels]
            elif "also" in turn.labels:
                targets.values[index] *= 1 - also_weight
                targets.values[index, self.label_index[turn.labels["also"]]] += also_weight
        return targets

    def decode_confidence(self, outputs: np.ndarray) -> Columns:
        columns = super().decode_confidence(outputs)
        return {"confidence": columns["confidence"], "valence": _compute_valence(outputs).tolist(), **columns}

    def compute_metrics(self, dialogues: Sequence[Dialogue], outputs: HeadOutputs, options: ScoreOptions) -> Scores:
        """Calibration error, and the correlation of mean valence with a dialogue's `satisfaction_ratings`."""
        probabilities, valence = round_outputs(outputs[self.name]), _compute_valence(outputs[self.name])
        references: dict[int, int] = {}
        rated_pairs, offset = [], 0
        for dialogue in dialogues:
            references |= {offset + index: label_id for index, label_id in self.iter_reference_ids(dialogue)}
            customer_rows = [offset + index for index, _ in dialogue.iter_customer_turns()]
            ratings = dialogue.metadata.get("satisfaction_ratings")
            if customer_rows and ratings and all(type(rating) is int for rating in ratings):
                rated_pairs.append((fmean(valence[customer_rows]), fmean(ratings)))
            offset += len(dialogue.turns)
        if not references:
            return {}
        error = compute_calibration_error(probabilities[list(references)], np.array(list(references.values())))
        scores: Scores = {"emotion_calibration_error": error}
        if rated_pairs:
            scores["valence_spearman"] = compute_spearman(*np.array(rated_pairs).T)
            scores["rated_dialogues"] = len(rated_pairs)
        return scores


def _compute_valence(probabilities: np.ndarray) -> np.ndarray:
    return round_outputs(probabilities.astype(float) @ _VALENCE_BY_ID)
