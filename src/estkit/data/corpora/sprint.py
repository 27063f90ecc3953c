"""Sprint's support threads from Customer Support on Twitter (twcs)."""

from collections.abc import Iterator

import orjson

from estkit.data.corpora.base import split_lines
from estkit.data.corpora.records import UpstreamRecord, create_tweet_message


def iter_records(content: bytes) -> Iterator[UpstreamRecord]:
    """Yield a record for each JSON line. Roles come from `inbound`, because `role` mislabels other brands."""
    for thread in map(orjson.loads, split_lines(content)):
        messages = [create_tweet_message(turn["inbound"], turn["raw_text"]) for turn in thread["turns"]]
        yield UpstreamRecord(str(thread["root_tweet_id"]), messages, [turn["tweet_id"] for turn in thread["turns"]])
