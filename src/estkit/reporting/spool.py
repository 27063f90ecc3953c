"""A list on disk, for passes over more dialogues than fit in memory."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast


class Spool[ItemT]:
    """An append-only sequence in `file`. Append every item before reading any."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._size = file, 0

    def append(self, item: ItemT) -> int:
        """Append `item`, and return its offset."""
        offset = self._size
        self._size += self._file.write(pickle.dumps(item))
        return offset

    def read_item(self, offset: int) -> ItemT:
        """Return a copy of the item at `offset`."""
        self._file.seek(offset)
        return cast(ItemT, pickle.load(self._file))

    def __iter__(self) -> Iterator[ItemT]:
        offset = 0
        while offset < self._size:
            item = self.read_item(offset)
            offset = self._file.tell()
            yield item


@contextmanager
def open_spool[ItemT]() -> Iterator[Spool[ItemT]]:
    """Yield an empty spool in a temporary file that has no name, so that no text remains after a crash."""
    with tempfile.TemporaryFile() as file:
        yield Spool(file)
