"""Scores prediction files: loads the references, selects the tasks and joins the rows."""

from collections.abc import Sequence
from dataclasses import dataclass

from estkit.data.corpora.registry import CORPUS_LABELS, MULTI_LABEL_TASKS
from estkit.data.sources import SourceLoader, parse_source
from estkit.dialogues import find_common_tasks, iter_reference_rows
from estkit.errors import InputError
from estkit.io.prediction_files import read_label_rows
from estkit.labels import TASKS
from estkit.metrics.alignment import join_on_keys
from estkit.metrics.scorer import Scores, compare, score, score_label_sets
from estkit.types import Record, Row


@dataclass(frozen=True)
class References:
    """The reference rows and the tasks to score.

    Attributes:
        rows: The messages that have a label for every task.
        labels_by_task: The label names of each task.
        unlabeled_keys: The (`dialogue_id`, `turn`) of the other messages, whose predictions are ignored.
        excluded_tasks: The tasks that both sides have, but that some labeled message lacks.
    """

    rows: list[Record]
    labels_by_task: dict[str, Sequence[str]]
    unlabeled_keys: set[tuple[str, int]]
    excluded_tasks: list[str]

    def align_predictions(self, predictions: Sequence[Record], location: str) -> list[Record]:
        """Return each reference's prediction. Raise `InputError` at `location` for missing, duplicate or extra rows."""
        try:
            return join_on_keys([row for row in predictions if _get_key(row) not in self.unlabeled_keys], self.rows)
        except InputError as error:
            raise InputError(error.reason, location=location) from error


def score_file(
    path: str,
    source: str,
    loader: SourceLoader,
    task: str | None = None,
    plausible_path: str | None = None,
    *,
    min_support: int = 1,
    resamples: int = 0,
    seed: int = 0,
) -> Scores:
    """Score a prediction file.

    Args:
        path: The predictions, as a label table or as labeled transcripts.
        source: The references: a path, or a split such as "est:test".
        loader: Loads `source`, and provides the read options.
        task: The label column to score. None selects the tasks as `load_references` does.
        plausible_path: The rows of a `Judge`, whose `plausible` emotions the lenient scores accept.
        min_support: The number of reference rows that a class needs to count in a macro average.
        resamples: The number of bootstrap resamples for the confidence intervals; 0 omits them.
        seed: The seed of the bootstrap.

    Returns:
        The result of `estkit.score` with cues, and any excluded tasks under `left_out`. For a multi-label task, the
        result of `score_label_sets`.

    Raises:
        InputError: A file is invalid, no task is common to all rows, or the rows do not match one-to-one.
    """
    predictions = read_label_rows(path, loader.options)
    references = load_references(source, loader, [predictions], task)
    predictions, reference_rows = references.align_predictions(predictions, path), references.rows
    if plausible_path:
        judge_rows = references.align_predictions(read_label_rows(plausible_path), plausible_path)
        reference_rows = [
            row | {"plausible": judge_row.get("plausible")}
            for row, judge_row in zip(reference_rows, judge_rows, strict=True)
        ]
    first_task, labels = next(iter(references.labels_by_task.items()))
    if first_task in MULTI_LABEL_TASKS:
        return score_label_sets(predictions, reference_rows, first_task, labels)
    tasks = references.labels_by_task
    scores = score(
        predictions, reference_rows, task=tasks, cues=True, min_support=min_support, resamples=resamples, seed=seed
    )
    return scores | ({"left_out": references.excluded_tasks} if references.excluded_tasks else {})


def compare_files(
    paths: Sequence[str],
    source: str,
    loader: SourceLoader,
    task: str | None = None,
    *,
    min_support: int = 1,
    resamples: int = 1000,
    seed: int = 0,
) -> Scores:
    """Test whether the predictions of two systems differ in macro-F1.

    Args:
        paths: The two prediction files.
        source: The references: a path, or a split such as "est:test".
        loader: Loads `source`, and provides the read options.
        task: The label column to compare. None selects the tasks as `load_references` does.
        min_support: The number of reference rows that a class needs to count in a macro average.
        resamples: The number of bootstrap resamples.
        seed: The seed of the bootstrap.

    Returns:
        The result of `estkit.compare`.

    Raises:
        InputError: A file is invalid, no task is common to all rows, or the rows do not match one-to-one.
    """
    prediction_tables = [read_label_rows(path, loader.options) for path in paths]
    references = load_references(source, loader, prediction_tables, task)
    first_predictions, second_predictions = map(references.align_predictions, prediction_tables, paths, strict=True)
    tasks = references.labels_by_task
    return compare(
        first_predictions,
        second_predictions,
        references.rows,
        task=tasks,
        min_support=min_support,
        resamples=resamples,
        seed=seed,
    )


def load_references(
    source: str, loader: SourceLoader, prediction_tables: Sequence[list[Record]], task: str | None
) -> References:
    """Load `source` for `task`, or else for the columns of every table: corpus-specific labels first, then EST's."""
    if parse_source(source)[1]:
        rows = list(iter_reference_rows(loader.stream(source)))
    else:
        rows = read_label_rows(source, loader.options)
    known_labels = {**TASKS, **CORPUS_LABELS}
    reference_columns, *prediction_columns = (set[str]().union(*table) for table in (rows, *prediction_tables))
    if task and task not in reference_columns:
        raise InputError(f"has no {task} labels", location=source)
    shared_tasks = [name for name in known_labels if name in reference_columns.intersection(*prediction_columns)]
    candidate_tasks = [task] if task else [name for name in shared_tasks if name in CORPUS_LABELS] or shared_tasks
    tasks = find_common_tasks(rows, candidate_tasks)
    if not tasks:
        reference_tasks = ", ".join(name for name in known_labels if name in reference_columns) or "no labels"
        raise InputError(f"has {reference_tasks}, so no task is common to all rows", location=source, options=["task"])
    labeled_rows = [row for row in rows if all(name in row for name in tasks)]
    return References(
        labeled_rows,
        {name: known_labels.get(name) or sorted({str(row[name]) for row in labeled_rows}) for name in tasks},
        set(map(_get_key, rows)) - set(map(_get_key, labeled_rows)),
        [name for name in candidate_tasks if name not in tasks],
    )


def _get_key(row: Row) -> tuple[str, int]:
    return row["dialogue_id"], row["turn"]
