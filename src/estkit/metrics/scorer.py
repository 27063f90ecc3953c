"""`score` and `compare`: the one scorer behind the library, the command and the evaluate module."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from estkit.errors import EstError
from estkit.metric import ambiguity
from estkit.metric.alignment import Rows, aligned, as_rows, dialogue_ids, prediction_ids, reference_ids
from estkit.metric.cues import errors_by_cue, find_cues
from estkit.metric.figures import Array, averaged_classes, confusion, macro_f1, task_figures
from estkit.metric.resampling import Outcome, interval, p_value, resample
from estkit.scheme import TASKS, LabelIds, agree

METRIC_VERSION = 1
Scores = dict[str, Any]
Tasks = str | Mapping[str, Sequence[str]] | None

# Indexed by the three label ids. The padding is for invalid labels, which agree with nothing.
_AGREES = np.pad(
    np.reshape([agree(*labels) for labels in product(*TASKS.values())], list(map(len, TASKS.values()))), (0, 1)
)


def score(
    predictions: Any,
    references: Any,
    *,
    task: Tasks = None,
    min_support: int = 1,
    resamples: int = 0,
    seed: int = 0,
    cues: bool = False,
) -> Scores:
    """Score predictions against references.

    `task` is one of the three tasks, or a mapping from a column to its own labels; the default is all three.
    Macro averages run over the classes with at least `min_support` reference rows. `resamples` adds 95%
    intervals from resampled dialogues, and `cues` adds error rates by surface cue, which need the `text`.
    """
    tasks = task_labels(task)
    truth = as_rows(references, list(tasks))
    guesses = aligned(as_rows(predictions, list(tasks)), truth)
    outcomes = _outcomes(guesses, truth, tasks)
    by_task = {name: task_figures(confusion(*outcome), tasks[name], min_support) for name, outcome in outcomes.items()}
    scores: Scores = {"joint_macro_f1": float(np.mean([figures["macro_f1"] for figures in by_task.values()]))}
    correct = {name: outcome.predicted == outcome.reference for name, outcome in outcomes.items()}
    if len(tasks) > 1:
        scores["exact_match"] = float(np.all(list(correct.values()), axis=0).mean())
    if tasks == TASKS:
        scores["consistency"] = float(_AGREES[tuple(outcomes[name].predicted for name in TASKS)].mean())
    for name, figures in _ambiguity_figures(guesses, truth, tasks, outcomes, min_support).items():
        by_task[name] |= figures
    if cues:
        found = find_cues([str(a.get("text") or b.get("text") or "") for a, b in zip(truth, guesses, strict=True)])
        for name in tasks:
            by_task[name]["by_cue"] = errors_by_cue(found, correct[name])
    if resamples > 0:
        draws = resample(list(outcomes.values()), dialogue_ids(truth), resamples, seed, min_support)
        scores["joint_macro_f1_ci"] = interval(np.mean([drawn.macro_f1 for drawn in draws], axis=0))
        for figures, drawn in zip(by_task.values(), draws, strict=True):
            figures |= {"macro_f1_ci": interval(drawn.macro_f1), "accuracy_ci": interval(drawn.accuracy)}
            for of_class, values in zip(figures["per_class"].values(), drawn.class_f1.T, strict=True):
                of_class["f1_ci"] = interval(values)
    scores |= {f"{name}_{key}": value for name, figures in by_task.items() for key, value in figures.items()}
    return scores | {"rows": len(truth), "signature": _signature(tasks, truth, min_support, resamples, seed)}


def compare(
    first: Any,
    second: Any,
    references: Any,
    *,
    task: Tasks = None,
    min_support: int = 1,
    resamples: int = 1000,
    seed: int = 0,
) -> Scores:
    """Test whether two systems differ in macro-F1, by a paired bootstrap. A difference is second less first."""
    if resamples < 1:
        raise EstError("a comparison needs at least one resample")
    tasks = task_labels(task)
    truth = as_rows(references, list(tasks))
    outcomes = [
        outcome
        for system in (first, second)
        for outcome in _outcomes(aligned(as_rows(system, list(tasks)), truth), truth, tasks).values()
    ]
    observed = np.reshape([macro_f1(*outcome, min_support) for outcome in outcomes], (2, len(tasks)))
    draws = resample(outcomes, dialogue_ids(truth), resamples, seed, min_support)
    drawn = np.reshape([figures.macro_f1 for figures in draws], (2, len(tasks), resamples))
    scores: Scores = {"joint_macro_f1": _difference(observed.mean(1), drawn.mean(1))}
    scores |= {f"{name}_macro_f1": _difference(observed[:, n], drawn[:, n]) for n, name in enumerate(tasks)}
    return scores | {"rows": len(truth), "signature": _signature(tasks, truth, min_support, resamples, seed)}


def score_label_sets(predictions: Rows, references: Rows, name: str, labels: Sequence[str]) -> Scores:
    """Score a corpus whose messages each carry a list of labels, such as GoEmotions."""
    ids = LabelIds(labels)
    truth = ambiguity.votes(references, [name], ids)
    guesses = ambiguity.votes(aligned(predictions, references), [name], ids, strict=False)
    if truth is None or guesses is None:
        raise EstError(f"the predictions and the references both need {name!r} labels")
    figures = ambiguity.multilabel_figures(guesses > 0, truth > 0)
    return {f"{name}_{key}": value for key, value in figures.items()} | {"rows": len(references)}


def task_labels(task: Tasks) -> dict[str, tuple[str, ...]]:
    if isinstance(task, Mapping):
        return {name: tuple(labels) for name, labels in task.items()}
    if task is not None and task not in TASKS:
        raise EstError(f"unknown task {task!r}; use one of {', '.join(TASKS)}")
    return {name: labels for name, labels in TASKS.items() if task in (None, name)}


def _outcomes(guesses: Rows, truth: Rows, tasks: Mapping[str, Sequence[str]]) -> dict[str, Outcome]:
    ids = {name: LabelIds(labels) for name, labels in tasks.items()}
    return {
        name: Outcome(prediction_ids(guesses, name, ids[name]), reference_ids(truth, name, ids[name]), len(labels))
        for name, labels in tasks.items()
    }


def _ambiguity_figures(
    guesses: Rows, truth: Rows, tasks: Mapping[str, Sequence[str]], outcomes: dict[str, Outcome], min_support: int
) -> dict[str, Scores]:
    emotion_ids = LabelIds(TASKS["emotion"])
    keys = set[str]().union(*truth)
    emotion_keys = [key for key in (*ambiguity.SECOND_READINGS, "emotion_raters") if key in keys]
    emotions = ambiguity.votes(truth, emotion_keys, emotion_ids)
    by_task: dict[str, Scores] = {}
    for name, (predicted, reference, size) in outcomes.items():
        ratings = ambiguity.votes(truth, list(keys & {f"{name}_raters"}), LabelIds(tasks[name]))
        readings = [] if ratings is None else [ratings > 0]
        predicted_sets = ambiguity.one_hot(predicted, size)
        if emotions is not None and name == "emotion":
            readings.append(emotions > 0)
            second = ambiguity.votes(guesses, ambiguity.SECOND_READINGS, emotion_ids, strict=False)
            predicted_sets |= second is not None and second > 0
        elif emotions is not None and name in TASKS:
            readings.append(ambiguity.derived_readings(name, emotions > 0, reference))
        if readings:
            plausible = np.any([ambiguity.one_hot(reference, size), *readings], axis=0)
            chosen = averaged_classes(np.bincount(reference, minlength=size), min_support)
            by_task[name] = ambiguity.lenient_figures(predicted, reference, plausible, chosen)
            by_task[name] |= ambiguity.multilabel_figures(predicted_sets, plausible)
        if ratings is not None:
            by_task[name] |= ambiguity.rater_figures(ratings, predicted == reference)
    return by_task


def _difference(observed: Array, drawn: Array) -> Scores:
    difference = float(observed[1] - observed[0])
    p = p_value(drawn[1] - drawn[0], difference)
    return {
        "first": float(observed[0]),
        "second": float(observed[1]),
        "difference": difference,
        "difference_ci": interval(drawn[1] - drawn[0]),
        "p_value": p,
        "significant": p < 0.05,
    }


def _signature(tasks: Mapping[str, Any], truth: Rows, min_support: int, resamples: int, seed: int) -> str:
    parts = [f"est:{METRIC_VERSION}", f"tasks:{'+'.join(tasks)}", "classes:references", f"min_support:{min_support}"]
    if resamples > 0:
        unit = "row" if truth[0].get("dialogue_id") is None else "dialogue"
        parts += [f"resamples:{resamples}", f"unit:{unit}", f"seed:{seed}"]
    return "|".join(parts)
