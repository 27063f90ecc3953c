"""Formats scores for cards, tables and the terminal."""

from estkit.types import Row


def format_score(value: float | None) -> str:
    """Return `value` with three decimals, or "n/a" for None."""
    return "n/a" if value is None else f"{value:.3f}"


def format_score_with_interval(scores: Row, key: str) -> str:
    """Return `scores[key]`, followed by its confidence interval if `scores` has one."""
    interval = scores.get(f"{key}_ci")
    suffix = f" [{format_score(interval[0])}, {format_score(interval[1])}]" if interval else ""
    return format_score(scores[key]) + suffix


def list_scored_tasks(scores: Row) -> list[str]:
    """Return the names of the tasks that have per-class results in `scores`."""
    return [key.removesuffix("_per_class") for key in scores if key.endswith("_per_class")]
