"""ASAPP's Action-Based Conversations Dataset (ABCD): role-played shop chats."""

import gzip
from collections.abc import Iterator

import orjson

from estkit.data.corpora.records import UpstreamRecord
from estkit.types import AGENT, CUSTOMER


def iter_records(content: bytes) -> Iterator[UpstreamRecord]:
    """Yield the upstream train split of the gzip-compressed JSON, without actions. Dev and test are reserved."""
    for chat in orjson.loads(gzip.decompress(content))["train"]:
        messages = ((speaker, text) for speaker, text in chat["original"] if speaker in (CUSTOMER, AGENT))
        yield UpstreamRecord(str(chat["convo_id"]), messages)
