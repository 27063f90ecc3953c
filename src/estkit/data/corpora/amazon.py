"""Opening messages to Amazon's support from Customer Support on Twitter (twcs)."""

from collections.abc import Iterator

import orjson

from estkit.data.corpora.base import split_lines
from estkit.data.corpora.records import UpstreamRecord, create_tweet_message


def iter_records(content: bytes) -> Iterator[UpstreamRecord]:
    """Yield a single-turn record for each JSON line."""
    for thread in map(orjson.loads, split_lines(content)):
        yield UpstreamRecord(
            thread["thread_id"], [create_tweet_message(is_customer=True, text=thread["customer_msg_raw"])]
        )
