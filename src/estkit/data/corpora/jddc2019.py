"""JD.com chats from the JDDC 2019 challenge."""

from collections.abc import Iterator

from estkit.data.corpora.base import split_lines
from estkit.data.corpora.records import Message, UpstreamRecord
from estkit.types import AGENT, CUSTOMER


def iter_records(content: bytes) -> Iterator[UpstreamRecord]:
    """Yield a record for each session. Each tab-separated line is one message."""
    messages_by_session: dict[str, list[Message]] = {}
    for line in split_lines(content):
        session_id, _, agent_flag, *_, text = line.split("\t", 6)
        messages_by_session.setdefault(session_id, []).append((AGENT if agent_flag == "1" else CUSTOMER, text))
    for session_id, messages in messages_by_session.items():
        yield UpstreamRecord(session_id, messages)
