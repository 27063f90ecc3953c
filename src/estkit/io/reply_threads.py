"""Derives dialogue ids for tables in which each message refers to the message that it answers."""

import html
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from operator import itemgetter
from typing import NamedTuple

from estkit.errors import InputError
from estkit.io.columns import ReplyColumns
from estkit.io.context import ReadContext
from estkit.io.dialogue_ids import parse_id
from estkit.io.spool import GroupSpool
from estkit.io.tables import RowBatch
from estkit.types import AGENT, JsonValue

_NULL_IDS = ("nan", "null", "none", "na")


class _Link(NamedTuple):
    parent_id: str
    customer: str | None
    """The author, if it is known and is not an agent."""


def assign_thread_ids(batches: Iterable[RowBatch], columns: ReplyColumns, context: ReadContext) -> Iterator[RowBatch]:
    """Yield the rows of `batches` in reply order, with a `dialogue_id` column: the id of the thread's first message.

    Args:
        batches: Rows with canonical column names.
        columns: The columns of the links.
        context: The state of the read.

    Raises:
        InputError: A message id is missing or rounded, or replies form a cycle.
    """
    links: dict[str, _Link] = {}
    with closing(GroupSpool[tuple[list[str | None], RowBatch]]()) as input_spool:
        for batch in batches:
            input_spool.add_items([("", (list(_add_links(batch, columns, links, context)), batch))])
        threads = _find_threads(links)
        with closing(GroupSpool[tuple[int, RowBatch]]()) as thread_spool:
            for _, items in input_spool.iter_groups():
                for message_ids, batch in items:
                    thread_spool.add_items(_iter_thread_rows(message_ids, batch, threads))
            for _, rows in thread_spool.iter_groups():
                yield from map(itemgetter(1), sorted(rows, key=itemgetter(0)))


def _add_links(
    batch: RowBatch, columns: ReplyColumns, links: dict[str, _Link], context: ReadContext
) -> Iterator[str | None]:
    """Add the rows of `batch` to `links`, and yield their message ids, or None for a duplicate."""
    for row_index, row in enumerate(batch.rows):
        record, location = dict(zip(batch.columns, row, strict=True)), batch.format_location(row_index)
        message_id = _parse_link(record.get(columns.message_id), location)
        if not message_id:
            raise InputError(f"{columns.message_id} is empty; every row must have one", location=location)
        if message_id in links:
            context.summary.add_count("skipped rows with a duplicate message id", location)
            yield None
            continue
        parent_id = _parse_link(record.get(columns.parent_id), location)
        is_agent = context.speakers.get_role(str(record["role"])) == AGENT
        customer = None if is_agent else str(record.get(columns.author or "") or "") or None
        links[message_id] = _Link("" if parent_id == message_id else parent_id, customer)
        yield message_id


def _parse_link(value: JsonValue, location: str) -> str:
    """Return an id as text. pandas writes 3.0 or nan in a column with missing values."""
    text = parse_id(None if value == () else value, location).removesuffix(".0")
    return "" if text.lower() in _NULL_IDS else text


def _find_threads(links: dict[str, _Link]) -> dict[str, tuple[str, int]]:
    """Return the thread id and reply depth of each message. Each further customer in a tree gets a new thread."""
    children = defaultdict(list)
    for message_id, link in links.items():
        children[link.parent_id if link.parent_id in links else ""].append(message_id)
    threads = {}
    for root_id in children[""]:
        thread_by_customer: dict[str, str] = {}
        queue = [(root_id, root_id, 0)]
        for message_id, thread_id, depth in queue:
            if customer := links[message_id].customer:
                thread_id = thread_by_customer.setdefault(customer, message_id if thread_by_customer else root_id)
            threads[message_id] = thread_id, depth
            queue += ((child_id, thread_id, depth + 1) for child_id in children.get(message_id, ()))
    return threads


def _iter_thread_rows(
    message_ids: Iterable[str | None], batch: RowBatch, threads: dict[str, tuple[str, int]]
) -> Iterator[tuple[str, tuple[int, RowBatch]]]:
    """Yield the thread id, the reply depth and a single-row batch for each row of `batch`."""
    columns, text_index = (*batch.columns, "dialogue_id"), batch.columns.index("text")
    is_twitter_export = any("tweet" in name.lower() or "status_id" in name.lower() for name in columns)
    for row_index, message_id in enumerate(message_ids):
        if message_id is None:
            continue
        if message_id not in threads:
            raise InputError("the reply links form a cycle", location=batch.format_location(row_index))
        thread_id, depth = threads[message_id]
        row = [*batch.rows[row_index], thread_id]
        if is_twitter_export and isinstance(row[text_index], str):
            row[text_index] = html.unescape(row[text_index]) if ";" in row[text_index] else row[text_index]
        yield thread_id, (depth, RowBatch(batch.location_prefix, columns, [batch.positions[row_index]], [row]))
