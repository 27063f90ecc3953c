"""Airline support threads from Customer Support on Twitter (twcs), as prepared by ASAPP."""

import bz2
import re
from collections.abc import Iterator

from estkit.data.corpora.base import iter_csv_rows
from estkit.data.corpora.records import Message, UpstreamRecord, create_tweet_message

_MARKED_TURN = re.compile(r"<(cust|rep)__ (.*?) __\1>", re.DOTALL)
_PLACEHOLDER = re.compile(r"__\w+?__")


def iter_records(content: bytes) -> Iterator[UpstreamRecord]:
    """Yield a record for each row of the bzip2-compressed CSV. Branches of one thread have the same id."""
    for row in iter_csv_rows(bz2.decompress(content)):
        yield UpstreamRecord(row["first_tweet_id"], _iter_messages(f"{row['first_utterance']} {row['context']}"))


def _iter_messages(marked_text: str) -> Iterator[Message]:
    for speaker, text in _MARKED_TURN.findall(marked_text):
        yield create_tweet_message(speaker == "cust", " ".join(_PLACEHOLDER.sub(" ", text).split()))
