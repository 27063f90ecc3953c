"""Builds one dialogue from its table rows. It works column by column, which keeps the cost per row low."""

from collections.abc import Collection, Sequence
from itertools import chain, compress

from estkit.errors import InputError
from estkit.io.context import ReadContext
from estkit.io.locations import LocatedDialogue
from estkit.io.tables import RowBatch
from estkit.io.time_order import compute_time_order, find_time_columns, select_time_values
from estkit.types import AGENT, Dialogue, JsonValue, Record, Turn
from estkit.validation import LABEL_INDEXES, MAX_MESSAGE_CHARACTERS, parse_turn

type _Columns = dict[str, Sequence[JsonValue]]

_LABEL_FIELDS = frozenset((*LABEL_INDEXES, "emotion_set", "emotion_raters"))
_EMPTY_VALUES = ("", None)


def build_row_dialogue(
    dialogue_id: str, batches: Sequence[RowBatch], context: ReadContext, field_orders: Collection[str]
) -> LocatedDialogue:
    """Return the dialogue of `batches`, which have canonical column names, with its messages in time order.

    `field_orders` are the orders of day and month that the dates of the whole table prove.
    """
    batch = batches[0] if len(batches) == 1 else _concatenate_batches(batches)
    location, columns = batch.format_location(0), _transpose_rows(batch)
    order = None
    if times := select_time_values(columns, find_time_columns(batch.columns)):
        order = compute_time_order(times, location, field_orders)
        if order is None:
            context.summary.add_count("dialogues kept in file order, because a time is unreadable", location)
    if isinstance(order, list):
        context.summary.add_count("dialogues reordered by time", location)
        batch = _select_rows(batch, order)
        columns = _transpose_rows(batch)
    elif "turn" in columns:
        _check_turn_order(batch, columns)
    message_roles = context.speakers.resolve_roles(columns["role"], location)
    roles = list(filter(None, message_roles))
    if not roles:
        return LocatedDialogue(location, Dialogue(dialogue_id, []))
    if len(roles) < len(message_roles):
        batch = _select_rows(batch, list(compress(range(len(message_roles)), message_roles)))
        columns = _transpose_rows(batch)
    texts = columns.pop("text")
    del columns["role"], columns["dialogue_id"]
    has_only_unlabeled_text = _LABEL_FIELDS.isdisjoint(columns) and set(map(type, texts)) == {str}
    if has_only_unlabeled_text and max(map(len, texts)) <= MAX_MESSAGE_CHARACTERS:
        turns = list(map(Turn, roles, texts, strict=True))
    else:
        turns = _parse_turns(batch, roles, texts, columns)
    return LocatedDialogue(location, Dialogue(dialogue_id, turns, _distribute_metadata(columns, turns)))


def _transpose_rows(batch: RowBatch) -> _Columns:
    return dict(zip(batch.columns, zip(*batch.rows, strict=True), strict=True))


def _select_rows(batch: RowBatch, indices: Sequence[int]) -> RowBatch:
    positions, rows = [batch.positions[index] for index in indices], [batch.rows[index] for index in indices]
    return RowBatch(batch.location_prefix, batch.columns, positions, rows)


def _concatenate_batches(batches: Sequence[RowBatch]) -> RowBatch:
    """Return the rows of `batches` under the union of their columns."""
    columns = tuple(dict.fromkeys(chain.from_iterable(batch.columns for batch in batches)))
    locations = [f"{batch.location_prefix}{position}" for batch in batches for position in batch.positions]
    rows: list[Sequence[JsonValue]] = []
    for batch in batches:
        if batch.columns == columns:
            rows += batch.rows
        else:
            rows += (list(map(dict(zip(batch.columns, row, strict=True)).get, columns)) for row in batch.rows)
    return RowBatch("", columns, locations, rows)


def _check_turn_order(batch: RowBatch, columns: _Columns) -> None:
    """Raise `InputError` if the `turn` column decreases. It is checked per speaker, as some exports count that way."""
    last_number_by_speaker: dict[str, int] = {}
    for row_index, (speaker, value) in enumerate(zip(columns["role"], map(str, columns["turn"]), strict=True)):
        if value.isdecimal() and len(value) < 20:
            last_number = last_number_by_speaker.get(speaker, 0)
            if int(value) < last_number:
                raise InputError(
                    f"turn {value} comes after turn {last_number}; sort the rows by turn",
                    location=batch.format_location(row_index),
                )
            last_number_by_speaker[speaker] = int(value)


def _parse_turns(batch: RowBatch, roles: Sequence[str], texts: Sequence[JsonValue], columns: _Columns) -> list[Turn]:
    """Validate each message with its labels, and remove the label columns from `columns`."""
    label_columns = {name: columns.pop(name) for name in list(columns) if name in _LABEL_FIELDS}
    turns = []
    for row_index, (role, text) in enumerate(zip(roles, texts, strict=True)):
        record = {"role": role, "text": text}
        for name, values in label_columns.items():
            if values[row_index] not in _EMPTY_VALUES:
                record[name] = values[row_index]
        turns.append(parse_turn(record, batch.format_location(row_index)))
    if any(turn.metadata for turn in turns):
        columns["input_satisfaction"] = [turn.metadata.pop("input_satisfaction", None) for turn in turns]
    return turns


def _distribute_metadata(columns: _Columns, turns: Sequence[Turn]) -> Record:
    """Return the `columns` that have a single value, and store the others on `turns`.

    A value that occurs only on customer turns after the first turn stays on those turns.
    """
    metadata = {}
    for name, values in columns.items():
        empty_count = values.count("") + values.count(None)
        if empty_count == len(values):
            continue
        first_value = next(value for value in values if value not in _EMPTY_VALUES) if empty_count else values[0]
        if values.count(first_value) + empty_count == len(values) and (
            values[0] == first_value
            or any(turn.role == AGENT and value == first_value for turn, value in zip(turns, values, strict=True))
        ):
            metadata[name] = first_value
            continue
        for turn, value in zip(turns, values, strict=True):
            if not empty_count or value not in _EMPTY_VALUES:
                turn.metadata[name] = value
    return metadata
