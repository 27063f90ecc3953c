"""Pairs predictions with references, and turns their labels into ids."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import repeat
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from estkit.errors import EstError
from estkit.scheme import LabelIds

Ids = NDArray[np.intp]
Rows = list[dict[str, Any]]


def as_rows(items: Any, tasks: Sequence[str]) -> Rows:
    """Accept rows, a dataset or data frame, a mapping of columns, an array with a column per task, or flat labels."""
    if hasattr(items, "num_rows") and isinstance(items, Mapping):
        raise EstError(f"got the splits {', '.join(items)}; choose one")
    if hasattr(items, "itertuples"):
        items = items.to_dict("records")
    elif hasattr(items, "to_list"):
        items = items.to_list()
    elif hasattr(items, "tolist"):
        items = items.tolist()
    elif isinstance(items, Mapping):
        columns = (values.tolist() if hasattr(values, "tolist") else values for values in items.values())
        items = [dict(zip(items, row, strict=True)) for row in zip(*columns, strict=True)]
    rows = list(items)
    if set(map(type, rows)) != {dict}:
        rows = [_as_row(item, tasks) for item in rows]
    if len(tasks) == 1 and any(map(dict.__contains__, rows, repeat("label"))):
        rows = [{tasks[0]: row.get("label"), **row} for row in rows]
    return rows


def column(rows: Rows, key: str) -> list[Any]:
    return list(map(dict.get, rows, repeat(key)))


def aligned(predictions: Rows, references: Rows) -> Rows:
    """Order predictions like the references: by dialogue_id and turn where both have them, else by position."""
    if not references:
        raise EstError("there are no references to score")
    keys = ("dialogue_id", "turn")
    keyed = predictions and all(key in rows[0] for key in keys for rows in (predictions, references))
    if keyed and any(column(predictions, key) != column(references, key) for key in keys):
        return joined(predictions, references)
    if len(predictions) != len(references):
        raise EstError(f"{len(predictions):,} predictions for {len(references):,} references")
    return predictions


def joined(predictions: Rows, references: Rows) -> Rows:
    """Return each reference's prediction, or name the rows that are doubled, missing or extra."""
    predicted, wanted = (
        list(zip(map(str, column(rows, "dialogue_id")), column(rows, "turn"), strict=True))
        for rows in (predictions, references)
    )
    by_key, wanted_keys = dict(zip(predicted, predictions, strict=True)), set(wanted)
    problems = {
        "doubled in the predictions": [key for key, count in Counter(predicted).items() if count > 1],
        "doubled in the references": [key for key, count in Counter(wanted).items() if count > 1],
        "missing from the predictions": [key for key in wanted if key not in by_key],
        "not in the references": [key for key in by_key if key not in wanted_keys],
    }
    if any(problems.values()):
        raise EstError("; ".join(_describe(keys, problem) for problem, keys in problems.items() if keys))
    return [by_key[key] for key in wanted]


def label_ids(rows: Rows, task: str, ids: LabelIds) -> Ids:
    """Return each row's label id, with `len(labels)` for a value outside the label set."""
    with suppress(KeyError, TypeError, ValueError):  # the fastest way, for labels that are all small ids
        small = np.frombuffer(bytes(map(itemgetter(task), rows)), np.uint8)
        return np.array([ids[value] for value in range(int(small.max()) + 1)], np.intp)[small]
    try:
        return np.fromiter(map(ids.__getitem__, map(dict.get, rows, repeat(task))), np.intp, len(rows))
    except TypeError:  # an unhashable value
        return np.array([ids[str(row.get(task))] for row in rows], np.intp)


def prediction_ids(rows: Rows, task: str, ids: LabelIds) -> Ids:
    if not any(task in row for row in rows):
        raise EstError(f"the predictions have no {task!r}; add it, or score one task alone")
    return label_ids(rows, task, ids)


def reference_ids(rows: Rows, task: str, ids: LabelIds) -> Ids:
    found = label_ids(rows, task, ids)
    if found.max() == len(ids.labels):
        index = int(found.argmax())
        raise bad_reference(rows, index, task, rows[index].get(task), ids)
    return found


def bad_reference(rows: Rows, index: int, key: str, value: Any, ids: LabelIds) -> EstError:
    row = rows[index]
    place = f"{row['dialogue_id']} turn {row.get('turn')}" if "dialogue_id" in row else f"row {index}"
    return EstError(f"reference {place}: {key} is {value!r}, not one of {', '.join(ids.labels)}")


def dialogue_ids(references: Rows) -> Ids:
    """Number the dialogues. A row without a dialogue_id stands alone."""
    numbers: dict[Any, int] = {}
    names = column(references, "dialogue_id")
    return np.array([numbers.setdefault((n,) if name is None else name, len(numbers)) for n, name in enumerate(names)])


def _as_row(item: Any, tasks: Sequence[str]) -> dict[str, Any]:
    item = item.tolist() if hasattr(item, "tolist") else item
    if isinstance(item, Mapping):
        return dict(item)
    values = item if isinstance(item, list | tuple) else [item]
    if len(values) != len(tasks):
        raise EstError(
            f"expected a row with {', '.join(tasks)}, got {str(item)[:60]}; "
            "flat labels need a single task, and logits need an argmax first"
        )
    return dict(zip(tasks, values, strict=True))


def _describe(keys: list[tuple[str, Any]], problem: str) -> str:
    shown = ", ".join(f"{dialogue} turn {turn}" for dialogue, turn in keys[:3])
    return f"{len(keys):,} {'row' if len(keys) == 1 else 'rows'} {problem} ({shown}{', …' * (len(keys) > 3)})"
