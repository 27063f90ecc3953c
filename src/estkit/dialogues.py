"""Queries on validated dialogues: their reference labels, split and agent metadata."""

from collections.abc import Iterable, Iterator, Sequence
from copy import replace

from estkit.errors import InputError
from estkit.labels import derive_labels
from estkit.types import CUSTOMER, Dialogue, Record, Row, Split, Turn

_SPLIT_ALIASES: dict[str, Split] = {
    "train": "train", "training": "train", "test": "test",
    "validation": "validation", "valid": "validation", "val": "validation", "dev": "validation",
}  # fmt: skip


def iter_agent_metadata(turns: Sequence[Turn]) -> Iterator[Record]:
    """Yield for each turn the latest values of the metadata fields that only agent turns have."""
    customer_keys = set[str]().union(*(turn.metadata for turn in turns if turn.role == CUSTOMER))
    metadata: Record = {}
    for turn in turns:
        if turn.metadata:
            metadata = metadata | {key: value for key, value in turn.metadata.items() if key not in customer_keys}
        yield metadata


def derive_reference_labels(dialogue: Dialogue) -> dict[int, dict[str, str]]:
    """Return by turn index the labels implied by the reference emotions.

    `transition` is omitted if the first customer turn has no emotion.
    """
    first_emotion = next((turn.labels.get("emotion") for _, turn in dialogue.iter_customer_turns()), None)
    labels_by_turn = {}
    for index, turn in dialogue.iter_customer_turns():
        if emotion := turn.labels.get("emotion"):
            labels_by_turn[index] = derive_labels(str(emotion), str(first_emotion or emotion))
            if first_emotion is None:
                del labels_by_turn[index]["transition"]
    return labels_by_turn


def iter_reference_rows(dialogues: Iterable[Dialogue]) -> Iterator[Record]:
    """Yield a row for each customer turn: its fields, `dialogue_id`, `turn`, and any labels that can be derived."""
    for dialogue in dialogues:
        derived_labels = derive_reference_labels(dialogue)
        for index, turn in dialogue.iter_customer_turns():
            yield derived_labels.get(index, {}) | turn.to_dict() | {"dialogue_id": dialogue.dialogue_id, "turn": index}


def find_common_tasks(rows: Sequence[Row], tasks: Iterable[str]) -> list[str]:
    """Return those of `tasks` that are present in every row of `rows` that has any of them."""
    present_tasks = [task for task in tasks if any(task in row for row in rows)]
    labeled_rows = [row for row in rows if any(task in row for task in present_tasks)]
    return [task for task in present_tasks if all(task in row for row in labeled_rows)]


def declare_split(dialogues: Iterable[Dialogue], split: str) -> Iterator[Dialogue]:
    """Yield shallow copies of `dialogues` with the metadata field `split` set."""
    return (replace(dialogue, metadata=dialogue.metadata | {"split": split}) for dialogue in dialogues)


def get_declared_split(dialogue: Dialogue) -> Split | None:
    """Return the split named by the `split` metadata field, or None. Raise `InputError` for an unknown name."""
    name = str(dialogue.metadata.get("split") or "").strip().lower()
    if name and name not in _SPLIT_ALIASES:
        raise InputError(
            f"unknown split {name!r}; use train, validation or test", location=f"dialogue {dialogue.dialogue_id}"
        )
    return _SPLIT_ALIASES.get(name)
