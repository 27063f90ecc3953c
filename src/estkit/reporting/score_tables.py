"""Formats scores as plain-text tables."""

from collections.abc import Iterator, Sequence

from estkit.types import Row
from estkit.utils.formatting import format_score, format_score_with_interval, list_scored_tasks

_SUMMARY_METRICS = ("accuracy", "precision", "recall", "weighted_f1", "kappa")


def format_scores(scores: Row) -> str:
    """Format scores for a monospaced display.

    Args:
        scores: The result of `score`, `score_label_sets`, `score_file` or `evaluate_model`.

    Returns:
        Any warnings, a summary table, the tables of each task, the remaining scores, and the signature.
    """
    tasks = list_scored_tasks(scores)
    sections = [*_iter_warnings(scores, tasks), _format_summary_table(scores, tasks)] if tasks else []
    for task in tasks:
        sections += _iter_task_tables(scores, task, include_cues=task == tasks[0])
    sections += [_format_remaining_scores(scores, tasks), scores.get("signature", "")]
    return "\n\n".join(sections).rstrip()


def format_adaptation(scores: Row | None) -> str:
    """Describe the held-out scores before and after adaptation, which are None if no labels were held out."""
    if scores is None:
        return "there are no held-out labels, so the effect of adapting was not measured"
    warning_suffix = (
        "" if scores["after"] > scores["before"] else "; adapting did not help, so keep the initial adapter"
    )
    return (
        f"{scores['task']} macro-F1 on {scores['rows']:,} held-out messages: "
        f"{format_score(scores['before'])} before, {format_score(scores['after'])} after{warning_suffix}"
    )


def format_comparison(comparison: Row) -> str:
    """Format a paired comparison of two systems for a monospaced display.

    Args:
        comparison: The result of `compare` or `compare_files`.

    Returns:
        A table with one row per metric, and the signature.
    """
    rows = [
        [
            metric,
            format_score(result["first"]),
            format_score(result["second"]),
            format_score_with_interval(result, "difference"),
            format_score(result["p_value"]),
            "significant" if result["significant"] else "not significant",
        ]
        for metric, result in comparison.items()
        if isinstance(result, dict)
    ]
    table = _format_table(["figure", "first", "second", "second - first", "p", ""], rows)
    return f"{table}\n\n{comparison['signature']}"


def _iter_warnings(scores: Row, tasks: Sequence[str]) -> Iterator[str]:
    for task in scores.get("left_out", ()):
        yield f"{task} is not scored: some labelled references lack it."
    for task in tasks:
        if invalid_count := scores.get(f"{task}_invalid"):
            yield f"{invalid_count:,} predictions of {task} are not one of its labels, and count as wrong."


def _format_summary_table(scores: Row, tasks: Sequence[str]) -> str:
    rows = [
        [
            task,
            format_score_with_interval(scores, f"{task}_macro_f1"),
            *(format_score(scores[f"{task}_{metric}"]) for metric in _SUMMARY_METRICS),
        ]
        for task in tasks
    ]
    if len(tasks) > 1:
        rows.append(["joint", format_score_with_interval(scores, "joint_macro_f1")])
    return _format_table(["task", "macro_f1", *_SUMMARY_METRICS], rows)


def _iter_task_tables(scores: Row, task: str, include_cues: bool) -> Iterator[str]:
    """Yield the per-class table of `task`, and its tables by cue and by rater agreement if `scores` has them."""
    class_rows = [
        [
            label,
            format_score_with_interval(class_scores, "f1"),
            *(format_score(class_scores[metric]) for metric in ("precision", "recall", "false_positive_rate")),
            f"{class_scores['support']:,}" + (" (rare)" if label in scores[f"{task}_rare_classes"] else ""),
        ]
        for label, class_scores in scores[f"{task}_per_class"].items()
    ]
    yield _format_table([task, "f1", "precision", "recall", "false_positives", "rows"], class_rows)
    if include_cues and (scores_by_cue := scores.get(f"{task}_by_cue")):
        cue_rows = [
            [
                cue,
                f"{cue_scores['rows']:,}",
                format_score(cue_scores["error_rate"]),
                format_score(cue_scores["error_rate_without"]),
            ]
            for cue, cue_scores in scores_by_cue.items()
        ]
        yield _format_table([f"{task} errors by cue", "rows", "with it", "without it"], cue_rows)
    if scores_by_agreement := scores.get(f"{task}_by_agreement"):
        agreement_rows = [
            [level, f"{level_scores['rows']:,}", format_score(level_scores["accuracy"])]
            for level, level_scores in scores_by_agreement.items()
        ]
        yield _format_table([f"{task} by raters' agreement", "rows", "accuracy"], agreement_rows)


def _format_remaining_scores(scores: Row, tasks: Sequence[str]) -> str:
    """Return a table of the forecast scores, and of the scalar `scores` that the summary table omits."""
    summary_keys = {f"{task}_{metric}" for task in (*tasks, "joint") for metric in ("macro_f1", *_SUMMARY_METRICS)}
    rows = [
        [key, format_score_with_interval(scores, key) if isinstance(value, float) else f"{value:,}"]
        for key, value in scores.items()
        if isinstance(value, int | float) and key not in summary_keys
    ]
    for group, forecast_scores in scores.get("forecast", {}).items():
        rows += [
            [f"forecast ({group}) {key}", str(value) if key == "rows" else format_score(value)]
            for key, value in forecast_scores.items()
        ]
    return _format_table(["figure", "value"], rows)


def _format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Left-align the columns of `header` and `rows`. Short rows are padded with empty cells."""
    table = [[*row, *[""] * (len(header) - len(row))] for row in (header, *rows)]
    column_widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, column_widths, strict=True)).rstrip() for row in table)
