# Generated from estkit/metrics/alignment.py by `make generated`. Edit that file.
"""Aligns predictions with references, and encodes their labels as ids."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import repeat
from operator import contains, itemgetter
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .labels import LabelIndex

IdArray = NDArray[np.intp]
Row = Mapping[str, Any]
TableLike = Any
"""Rows, a dataset, a data frame, a mapping of columns, an array with one column per task, or flat labels."""
RowT = TypeVar("RowT", bound=Row)

_KEY_COLUMNS = ("dialogue_id", "turn")
_MAX_KEYS_IN_MESSAGE = 3


def convert_to_rows(table: TableLike, tasks: Sequence[str]) -> list[Row]:
    """Convert `table` to a list of dicts. With a single task, a `label` column is an alias of that task."""
    if hasattr(table, "num_rows") and isinstance(table, Mapping):
        raise InputError(f"expected one split, got a DatasetDict with the splits {', '.join(table)}")
    if hasattr(table, "itertuples"):
        table = table.to_dict("records")
    elif hasattr(table, "to_list"):
        table = table.to_list()
    elif hasattr(table, "tolist"):
        table = table.tolist()
    elif isinstance(table, Mapping):
        columns = (column.tolist() if hasattr(column, "tolist") else column for column in table.values())
        table = [dict(zip(table, values, strict=True)) for values in zip(*columns, strict=True)]
    rows = list(table)
    if set(map(type, rows)) != {dict}:
        rows = [_convert_to_row(item, tasks) for item in rows]
    if len(tasks) == 1 and any(map(contains, rows, repeat("label"))):
        rows = [{tasks[0]: row.get("label"), **row} for row in rows]
    return rows


def get_column(rows: Sequence[Row], name: str) -> list[Any]:
    """Return the value of `name` in each row, or None where it is missing."""
    return [row.get(name) for row in rows]


def align_predictions(predictions: Sequence[Row], references: Sequence[Row]) -> Sequence[Row]:
    """Return `predictions` in the order of `references`: by key if both sides have keys, otherwise by position."""
    if not references:
        raise InputError("there are no references to score")
    has_keys = predictions and all(name in predictions[0] and name in references[0] for name in _KEY_COLUMNS)
    if has_keys and not _have_identical_unique_keys(predictions, references):
        return join_on_keys(predictions, references)
    check_row_counts(predictions, references)
    return predictions


def check_row_counts(predictions: Sequence[Row], references: Sequence[Row]) -> None:
    """Raise `InputError` if `predictions` and `references` differ in length."""
    if len(predictions) != len(references):
        raise InputError(f"got {len(predictions):,} predictions for {len(references):,} references")


def join_on_keys(predictions: Sequence[RowT], references: Sequence[Row]) -> list[RowT]:
    """Join two lists of rows one-to-one on the key (`dialogue_id`, `turn`).

    Args:
        predictions: The rows to reorder.
        references: The rows that define the order.

    Returns:
        The prediction for each reference.

    Raises:
        InputError: A key is duplicated, or is present on only one side. The message lists the first such keys.
    """
    prediction_keys, reference_keys = _list_keys(predictions), _list_keys(references)
    prediction_by_key = dict(zip(prediction_keys, predictions, strict=True))
    reference_key_set = set(reference_keys)
    keys_by_problem = {
        "duplicated in the predictions": [key for key, count in Counter(prediction_keys).items() if count > 1],
        "duplicated in the references": [key for key, count in Counter(reference_keys).items() if count > 1],
        "missing from the predictions": [key for key in reference_keys if key not in prediction_by_key],
        "not in the references": [key for key in prediction_by_key if key not in reference_key_set],
    }
    if messages := [_format_key_problem(problem, keys) for problem, keys in keys_by_problem.items() if keys]:
        raise InputError("; ".join(messages))
    return [prediction_by_key[key] for key in reference_keys]


def encode_predictions(rows: Sequence[Row], task: str, label_index: LabelIndex) -> IdArray:
    """Return the label id of `task` in each row. An unknown label gets the id `len(label_index.labels)`."""
    if not any(task in row for row in rows):
        raise InputError(f"the predictions have no column {task!r}", options=("task",))
    return _encode_labels(rows, task, label_index)


def encode_references(rows: Sequence[Row], task: str, label_index: LabelIndex) -> IdArray:
    """Return the label id of `task` in each row. Raise `InputError` for an unknown label."""
    label_ids = _encode_labels(rows, task, label_index)
    if label_ids.max() == len(label_index.labels):
        row_index = int(label_ids.argmax())
        raise create_reference_error(rows, row_index, task, rows[row_index].get(task), label_index)
    return label_ids


def create_reference_error(
    rows: Sequence[Row], row_index: int, column_name: str, value: object, label_index: LabelIndex
) -> InputError:
    """Return the error for the unknown label `value` in the reference `rows[row_index]`."""
    row = rows[row_index]
    location = f"{row['dialogue_id']} turn {row.get('turn')}" if "dialogue_id" in row else f"row {row_index}"
    return InputError(
        f"{column_name} must be one of {', '.join(label_index.labels)}, got {value!r}", location=f"reference {location}"
    )


def encode_dialogue_ids(references: Sequence[Row]) -> IdArray:
    """Return the index of each row's dialogue. A row without a `dialogue_id` counts as a separate dialogue."""
    index_by_group: dict[object, int] = {}
    groups = (
        (row_index,) if dialogue_id is None else dialogue_id
        for row_index, dialogue_id in enumerate(get_column(references, "dialogue_id"))
    )
    return np.array([index_by_group.setdefault(group, len(index_by_group)) for group in groups])


def _encode_labels(rows: Sequence[Row], task: str, label_index: LabelIndex) -> IdArray:
    with suppress(KeyError, TypeError, ValueError):  # Fast path: every value is an integer below 256.
        byte_values = np.frombuffer(bytes(map(itemgetter(task), rows)), np.uint8)
        return np.array([label_index[value] for value in range(int(byte_values.max()) + 1)], np.intp)[byte_values]
    values = get_column(rows, task)
    try:
        return np.fromiter(map(label_index.__getitem__, values), np.intp, len(rows))
    except TypeError:  # A value is unhashable.
        return np.array([label_index[str(value)] for value in values], np.intp)


def _convert_to_row(item: object, tasks: Sequence[str]) -> Row:
    item = item.tolist() if hasattr(item, "tolist") else item
    if isinstance(item, Mapping):
        return dict(item)
    values = item if isinstance(item, list | tuple) else [item]
    if len(values) != len(tasks):
        raise InputError(
            f"expected a row with {', '.join(tasks)}, got {str(item)[:60]}; "
            "flat labels require a single task, and logits require an argmax"
        )
    return dict(zip(tasks, values, strict=True))


def _have_identical_unique_keys(predictions: Sequence[Row], references: Sequence[Row]) -> bool:
    """Return whether both sides have the same key sequence, without duplicates. Keys with a None may repeat."""
    key_columns = [get_column(references, name) for name in _KEY_COLUMNS]
    if key_columns != [get_column(predictions, name) for name in _KEY_COLUMNS]:
        return False
    complete_keys = [key for key in zip(*key_columns, strict=True) if None not in key]
    return len(set(complete_keys)) == len(complete_keys)


def _list_keys(rows: Sequence[Row]) -> list[tuple[str, object]]:
    return [(str(row.get("dialogue_id")), row.get("turn")) for row in rows]


def _format_key_problem(problem: str, keys: list[tuple[str, object]]) -> str:
    examples = ", ".join(f"{dialogue_id} turn {turn}" for dialogue_id, turn in keys[:_MAX_KEYS_IN_MESSAGE])
    ellipsis = ", …" if len(keys) > _MAX_KEYS_IN_MESSAGE else ""
    return f"{len(keys):,} {'row' if len(keys) == 1 else 'rows'} {problem} ({examples}{ellipsis})"
