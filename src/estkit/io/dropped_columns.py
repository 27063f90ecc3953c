"""Removes the columns named by `ReadOptions.drop_columns`."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from estkit.errors import InputError
from estkit.types import Dialogue, Record


def remove_columns[ItemT](
    items: Iterable[ItemT], columns: Sequence[str], list_records: Callable[[ItemT], list[Record]]
) -> Iterator[ItemT]:
    """Yield `items` after removing `columns`, in any letter case, from the records that `list_records` returns.

    Raises:
        InputError: No item has one of `columns`, so a misspelled name would leave its column in the output.
    """
    dropped_names = {column.casefold() for column in ([columns] if isinstance(columns, str) else columns)}
    unmatched_names, has_items = set(dropped_names), False
    for item in items:
        has_items = True
        for record in list_records(item) if dropped_names else ():
            for key in [key for key in record if key.casefold() in dropped_names]:
                del record[key]
                unmatched_names.discard(key.casefold())
        yield item
    if unmatched_names and has_items:
        raise InputError(
            f"cannot drop {min(unmatched_names)!r}: no metadata column of that name has a value",
            options=("drop_columns",),
        )


def list_metadata_records(dialogue: Dialogue) -> list[Record]:
    """Return the metadata of `dialogue` and of each of its turns."""
    return [dialogue.metadata, *(turn.metadata for turn in dialogue.turns)]
