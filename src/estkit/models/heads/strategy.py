"""The head that labels the agent's reply strategy."""

from collections.abc import Sequence

from estkit.labels import STRATEGIES
from estkit.metrics.scorer import Scores, score
from estkit.models.heads.base import HeadOutputs, ScoreOptions
from estkit.models.heads.classification import ClassificationHead
from estkit.types import AGENT, Dialogue

STRATEGY = "strategy"


class StrategyHead(ClassificationHead):
    """Labels agent turns, which have no prediction row, so it computes its own classification metrics."""

    default_labels = STRATEGIES
    role = AGENT
    is_auxiliary = True

    def compute_metrics(self, dialogues: Sequence[Dialogue], outputs: HeadOutputs, options: ScoreOptions) -> Scores:
        predicted_ids, predictions, references, offset = outputs[self.name].argmax(1).tolist(), [], [], 0
        for dialogue in dialogues:
            for index, label_id in self.iter_reference_ids(dialogue):
                predictions.append(predicted_ids[offset + index])
                references.append({"dialogue_id": dialogue.dialogue_id, self.name: self.labels[label_id]})
            offset += len(dialogue.turns)
        if not references:
            return {}
        scores = score(predictions, references, task={self.name: self.labels}, **options)
        head_scores = {key: value for key, value in scores.items() if key.startswith(self.name)}
        return head_scores | {f"{self.name}_rows": len(references)}
