"""Scores every head of a model on labeled dialogues, through the inference path that users run."""

from collections.abc import Sequence

import numpy as np

from estkit.dialogues import find_common_tasks, iter_reference_rows
from estkit.errors import InputError
from estkit.inference.tracker import Tracker
from estkit.labels import TASKS
from estkit.metrics.classification import RARE_SUPPORT
from estkit.metrics.scorer import Scores, score
from estkit.models.heads.base import ScoreOptions
from estkit.models.heads.classification import ClassificationHead
from estkit.models.heads.emotion import EMOTION
from estkit.types import Dialogue, Prediction


def evaluate_model(
    tracker: Tracker, dialogues: Sequence[Dialogue], min_support: int = 1, resamples: int = 1000, seed: int = 0
) -> Scores:
    """Run `tracker` on `dialogues` and score it against their labels.

    Args:
        tracker: The model to score.
        dialogues: Labeled dialogues.
        min_support: The number of reference rows that a class needs to count in a macro average.
        resamples: The number of bootstrap samples for the confidence intervals.
        seed: The seed of the bootstrap.

    Returns:
        The result of `estkit.score` on the classification heads, and each head's own metrics.

    Raises:
        InputError: `dialogues` has no label for any head.
    """
    options, heads = ScoreOptions(min_support=min_support, resamples=resamples, seed=seed), tracker.model.heads
    batch_outputs, predictions = [], []
    for batch in tracker.iter_batches(dialogues):
        batch_outputs.append(tracker.compute_outputs(batch))
        predictions += [row for rows in tracker.decode_batch(batch, batch_outputs[-1]) for row in rows]
    tasks = (dict(TASKS) if EMOTION in heads else {}) | {
        name: head.labels
        for name, head in heads.items()
        if isinstance(head, ClassificationHead) and not head.is_auxiliary
    }
    scores = _score_rows(predictions, dialogues, tasks, options)
    if batch_outputs:
        outputs = {name: np.vstack([outputs[name] for outputs in batch_outputs]) for name in heads}
        for head in heads.values():
            scores |= head.compute_metrics(dialogues, outputs, options)
    if not scores:
        raise InputError(f"the references have no {' or '.join(tasks or heads)} labels that the model can score")
    return scores


def _score_rows(
    predictions: Sequence[Prediction],
    dialogues: Sequence[Dialogue],
    tasks: dict[str, tuple[str, ...]],
    options: ScoreOptions,
) -> Scores:
    references = list(iter_reference_rows(dialogues))
    tasks = {task: tasks[task] for task in find_common_tasks(references, tasks)}
    if not tasks:
        return {}
    indices = [index for index, reference in enumerate(references) if tasks.keys() <= reference.keys()]
    predictions, references = [predictions[index] for index in indices], [references[index] for index in indices]
    scores = score(predictions, references, task=tasks, cues=True, **options)
    if any(metrics["support"] >= RARE_SUPPORT for metrics in scores.get("transition_per_class", {}).values()):
        common_scores = score(predictions, references, task="transition", **(options | {"min_support": RARE_SUPPORT}))
        keys = ("transition_macro_f1", "transition_macro_f1_ci")
        scores |= {f"common_{key}": common_scores[key] for key in keys if key in common_scores}
    return scores
