"""Dynamic batching: the requests that arrive during one batch form the next."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from prometheus_client import Histogram

from estkit.server.schemas import RequestError

_MAX_QUEUED_BATCHES = 16


class RequestBatcher[ItemT, ResultT]:
    """Runs `process_batch` on a dedicated thread, in arrival order. It returns a result or an error for each item."""

    def __init__(
        self,
        process_batch: Callable[[list[ItemT]], Sequence[ResultT | Exception]],
        max_batch_size: int,
        batch_size_histogram: Histogram,
    ) -> None:
        self._process_batch, self._max_batch_size = process_batch, max_batch_size
        self._batch_size_histogram = batch_size_histogram
        self._queue: deque[tuple[ItemT, asyncio.Future[ResultT]]] = deque()
        self._executor = ThreadPoolExecutor(1, "estkit-batch")
        self._drain_task: asyncio.Task[None] | None = None

    def submit_item(self, item: ItemT) -> asyncio.Future[ResultT]:
        """Enqueue `item`, and return its future result. Raise `RequestError` if the queue is full."""
        if len(self._queue) >= _MAX_QUEUED_BATCHES * self._max_batch_size:
            raise RequestError(429, "request", f"{len(self._queue)} requests are queued; retry later")
        future = asyncio.get_running_loop().create_future()
        self._queue.append((item, future))
        if self._drain_task is None or self._drain_task.done():
            self._drain_task = asyncio.create_task(self._drain_queue())
        return future

    def close(self) -> None:
        """Wait for the running batch, and stop the thread."""
        self._executor.shutdown()

    async def _drain_queue(self) -> None:
        while self._queue:
            await self._wait_for_readable_requests()
            batch_size = min(len(self._queue), self._max_batch_size)
            items, futures = zip(*(self._queue.popleft() for _ in range(batch_size)), strict=True)
            self._batch_size_histogram.observe(batch_size)
            try:
                results = await asyncio.wrap_future(self._executor.submit(self._process_batch, list(items)))
            except Exception as error:
                results = [error] * batch_size
            for future, result in zip(futures, results, strict=True):
                if future.cancelled():
                    continue
                if isinstance(result, Exception):
                    future.set_exception(result)
                else:
                    future.set_result(result)

    async def _wait_for_readable_requests(self) -> None:
        """Yield to the event loop until the queue stops growing. No timer delays a request on an idle server."""
        previous_size = 0
        while previous_size < len(self._queue) < self._max_batch_size:
            previous_size = len(self._queue)
            for _ in range(3):  # A request takes one iteration each to be read, to be parsed and to be enqueued.
                await asyncio.sleep(0)
