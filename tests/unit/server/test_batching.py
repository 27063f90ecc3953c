import asyncio
from contextlib import closing
from unittest.mock import Mock

import pytest

from estkit.server.batching import RequestBatcher
from estkit.server.schemas import RequestError


def submit_items(process_batch, items, max_batch_size):
    async def gather_results():
        with closing(RequestBatcher(process_batch, max_batch_size, Mock())) as batcher:
            return await asyncio.gather(*map(batcher.submit_item, items), return_exceptions=True)

    return asyncio.run(gather_results())


def test_concurrent_items_are_batched_in_order():
    process_batch = Mock(side_effect=lambda items: [-item for item in items])
    assert submit_items(process_batch, range(5), 3) == [0, -1, -2, -3, -4]
    assert [call.args[0] for call in process_batch.call_args_list] == [[0, 1, 2], [3, 4]]


def test_errors_reach_only_their_item_or_batch():
    item_error, batch_error = ValueError("item"), ValueError("batch")
    process_batch = Mock(side_effect=[[item_error, 1], batch_error, [4]])
    assert submit_items(process_batch, range(5), 2) == [item_error, 1, batch_error, batch_error, 4]


def test_full_queue_is_rejected():
    async def fill_queue():
        with closing(RequestBatcher(list, 1, Mock())) as batcher:
            futures = list(map(batcher.submit_item, range(16)))
            with pytest.raises(RequestError) as error_info:
                batcher.submit_item(16)
            assert error_info.value.status_code == 429
            assert await asyncio.gather(*futures) == list(range(16))

    asyncio.run(fill_queue())
