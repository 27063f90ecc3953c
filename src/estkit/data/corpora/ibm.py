"""Technology support threads from IBM's Twitter customer care dataset."""

from collections.abc import Iterator

import orjson

from estkit.data.corpora.records import UpstreamRecord, create_tweet_message


def iter_records(dev_content: bytes, test_content: bytes) -> Iterator[UpstreamRecord]:
    """Yield a record "<dev or test>-<index>" for each thread. Threads can have tweets in common."""
    for upstream_split, content in (("dev", dev_content), ("test", test_content)):
        for index, thread in enumerate(orjson.loads(content)):
            tweets = thread["dialogContent"]
            messages = [create_tweet_message("client" in tweet, tweet["message"]) for tweet in tweets]
            yield UpstreamRecord(f"{upstream_split}-{index}", messages, [tweet["tweet_ID"] for tweet in tweets])
