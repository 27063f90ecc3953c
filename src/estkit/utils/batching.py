"""Groups a stream of items into batches."""

from collections.abc import Callable, Iterable, Iterator


def iter_batches[Item](
    items: Iterable[Item], batch_size: int, get_size: Callable[[Item], int] = lambda item: 1
) -> Iterator[list[Item]]:
    """Yield lists of consecutive `items`. A list ends when the sum of `get_size` reaches `batch_size`."""
    batch: list[Item] = []
    total_size = 0
    for item in items:
        batch.append(item)
        total_size += get_size(item)
        if total_size >= batch_size:
            yield batch
            batch, total_size = [], 0
    if batch:
        yield batch
