"""Groups values by key in a temporary database, so that memory use is independent of their number."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter


class GroupSpool[T]:
    """A multimap from text keys to picklable values. Only the keys stay in memory."""

    def __init__(self) -> None:
        # An unnamed SQLite database stays in memory while it is small, then spills to a temporary file.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("create table item (group_index, payload)")
        self._index_by_key: dict[str, int] = {}

    def add_items(self, items: Iterable[tuple[str, T]]) -> None:
        """Append each value to the group of its key."""
        indices = self._index_by_key
        rows = [(indices.setdefault(key, len(indices)), pickle.dumps(value)) for key, value in items]
        self._database.executemany("insert into item values (?, ?)", rows)

    def iter_groups(self) -> Iterator[tuple[str, Iterator[T]]]:
        """Yield each key with its values, both in insertion order."""
        cursor = self._database.execute("select group_index, payload from item order by group_index, rowid")
        for key, (_, rows) in zip(self._index_by_key, groupby(cursor, itemgetter(0)), strict=True):
            yield key, map(pickle.loads, map(itemgetter(1), rows))

    def close(self) -> None:
        """Delete the database."""
        self._database.close()
