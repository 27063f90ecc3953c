"""Groups a table with one row per message into dialogues."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, groupby
from operator import itemgetter

from estkit.errors import InputError
from estkit.io.column_names import CUSTOMER_FLAG_COLUMNS
from estkit.io.columns import find_first_column
from estkit.io.context import ReadContext
from estkit.io.dialogue_ids import parse_id
from estkit.io.locations import LocatedDialogue
from estkit.io.reply_threads import assign_thread_ids
from estkit.io.row_dialogues import build_row_dialogue
from estkit.io.spool import GroupSpool
from estkit.io.tables import MISSING_CELL, RowBatch
from estkit.io.time_order import detect_field_orders, find_time_columns
from estkit.types import AGENT, CUSTOMER, JsonValue
from estkit.validation import LABEL_INDEXES, check_turn_count

type _Segment = tuple[int, Sequence[int | str], Sequence[Sequence[JsonValue]]]
"""The schema index, positions and rows of a part of one dialogue."""

_ROLE_BY_FLAG = dict.fromkeys(("true", "1", "yes", "y"), CUSTOMER) | dict.fromkeys(("false", "0", "no", "n"), AGENT)
_FOOTER_PATTERN = re.compile(
    r"(?:grand |sub)?totals?\b|(?:exported|generated)\b|\d+ (?:rows|records)\b|[合总總共小][计計]|导出", re.I
)
_MAX_LISTED_SPEAKERS = 200


def group_message_rows(batches: Iterable[RowBatch], context: ReadContext) -> Iterator[LocatedDialogue]:
    """Yield the dialogues of a table, in order of first appearance.

    Rows of different dialogues may be interleaved. Rows without a speaker, such as notices and totals, are skipped.

    Args:
        batches: The rows, with the column names of the input.
        context: The state of the read.

    Raises:
        UnknownColumnError: The id, role or text column is missing or ambiguous.
        UnknownSpeakerError: The role of a speaker is unknown.
        InputError: A row is malformed.
    """
    batches = iter(batches)
    if (first_batch := next(batches, None)) is None:
        return
    reply_columns = context.columns.find_reply_columns(first_batch.columns)
    normalizer = _RowNormalizer(context, has_thread_id=reply_columns is not None)
    batches = filter(lambda batch: batch.rows, map(normalizer.normalize_batch, chain([first_batch], batches)))
    if reply_columns:
        batches = assign_thread_ids(batches, reply_columns, context)
    schema_indices: dict[tuple[str, tuple[str, ...]], int] = {}
    field_orders: set[str] = set()
    with closing(GroupSpool[_Segment]()) as spool:
        for batch in batches:
            schema_index = schema_indices.setdefault((batch.location_prefix, batch.columns), len(schema_indices))
            spool.add_items(_split_by_dialogue(batch, schema_index))
            for name in set(chain.from_iterable(find_time_columns(batch.columns))):
                field_orders |= detect_field_orders(map(itemgetter(batch.columns.index(name)), batch.rows))
        normalizer.check_speakers()
        schemas = [(prefix, normalizer.rename_survey_column(columns)) for prefix, columns in schema_indices]
        for dialogue_id, segments in spool.iter_groups():
            dialogue_batches, row_count = [], 0
            for schema_index, positions, rows in segments:
                dialogue_batches.append(RowBatch(*schemas[schema_index], positions, rows))
                row_count += len(rows)
                check_turn_count(row_count, dialogue_batches[0].format_location(0))
            yield build_row_dialogue(dialogue_id, dialogue_batches, context, field_orders)


def _split_by_dialogue(batch: RowBatch, schema_index: int) -> Iterable[tuple[str, _Segment]]:
    segments: dict[str, tuple[int, list[int | str], list[Sequence[JsonValue]]]] = {}
    start = 0
    for raw_id, run in groupby(map(itemgetter(batch.columns.index("dialogue_id")), batch.rows)):
        end = start + len(list(run))
        dialogue_id = parse_id(raw_id, batch.format_location(start))
        if not dialogue_id:
            raise InputError("the dialogue id is empty; every row must have one", location=batch.format_location(start))
        _, positions, rows = segments.setdefault(dialogue_id, (schema_index, [], []))
        positions += batch.positions[start:end]
        rows += batch.rows[start:end]
        start = end
    return segments.items()


class _RowNormalizer:
    """Renames columns and removes rows that are not messages. It records what depends on the whole table."""

    def __init__(self, context: ReadContext, has_thread_id: bool) -> None:
        self._context = context
        self._has_thread_id = has_thread_id
        self._canonical_columns: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._speakers: dict[str, None] = {}
        self._unknown_speaker_location: str | None = None
        self._survey_location: str | None = None

    def normalize_batch(self, batch: RowBatch) -> RowBatch:
        """Return the message rows of `batch`, with canonical column names and with each speaker as text."""
        if batch.columns not in self._canonical_columns:
            names = self._context.columns.map_header(batch.columns, batch.format_location(0), self._has_thread_id)
            self._canonical_columns[batch.columns] = tuple(names)
        columns = self._canonical_columns[batch.columns]
        role_index = columns.index("role")
        is_flag = bool(find_first_column([batch.columns[role_index]], CUSTOMER_FLAG_COLUMNS))
        batch = batch._replace(columns=columns)
        if is_flag or not self._has_only_known_messages(batch, role_index):
            batch = self._filter_rows(batch, role_index, is_flag)
        self._detect_survey_column(batch)
        return batch

    def check_speakers(self) -> None:
        """Raise `UnknownSpeakerError` with the speakers of the whole table, unless options may imply their roles."""
        if self._unknown_speaker_location and not self._context.speakers.can_infer_roles:
            raise self._context.speakers.create_error(self._speakers, self._unknown_speaker_location)

    def rename_survey_column(self, columns: tuple[str, ...]) -> tuple[str, ...]:
        """Return `columns`, with `satisfaction` as `input_satisfaction` if it holds survey answers."""
        if self._survey_location is None:
            return columns
        return tuple("input_satisfaction" if name == "satisfaction" else name for name in columns)

    def _has_only_known_messages(self, batch: RowBatch, role_index: int) -> bool:
        """Return whether every row is complete and has a known speaker, so that none needs individual checks."""
        speakers = list(map(itemgetter(role_index), batch.rows))
        if set(map(type, speakers)) != {str} or MISSING_CELL in map(itemgetter(-1), batch.rows):
            return False
        distinct_speakers = dict.fromkeys(speakers)
        if not all(speaker.strip() and self._context.speakers.is_known(speaker) for speaker in distinct_speakers):
            return False
        if len(self._speakers) < _MAX_LISTED_SPEAKERS:
            self._speakers |= distinct_speakers
        return True

    def _filter_rows(self, batch: RowBatch, role_index: int, is_flag: bool) -> RowBatch:
        resolver, positions, rows = self._context.speakers, [], []
        required_indices = [
            index for index, name in enumerate(batch.columns) if name in ("dialogue_id", "role", "text")
        ]
        for row_index, (position, row) in enumerate(zip(batch.positions, batch.rows, strict=True)):
            speaker = "" if row[role_index] in (None, MISSING_CELL) else str(row[role_index]).strip()
            if is_flag and not resolver.is_custom(speaker):
                speaker = _ROLE_BY_FLAG.get(speaker.lower(), speaker)
            is_known = bool(speaker) and resolver.is_known(speaker)
            is_footer = not is_known and _FOOTER_PATTERN.match(str(row[0]).strip())
            if row[required_indices[-1]] == MISSING_CELL and not is_footer:
                raise InputError(
                    f"the row has {row.index(MISSING_CELL)} of {len(row)} cells; it may be truncated, "
                    "or a line break in a message may lack quotation marks",
                    location=batch.format_location(row_index),
                )
            if is_footer or not speaker:
                self._context.summary.add_count("skipped rows without a speaker", batch.format_location(row_index))
                continue
            is_first_unknown = not is_known and self._unknown_speaker_location is None
            if is_first_unknown:
                self._unknown_speaker_location = batch.format_location(row_index)
            if is_first_unknown or len(self._speakers) < _MAX_LISTED_SPEAKERS:
                self._speakers[speaker] = None
            if speaker != row[role_index] or row[-1] == MISSING_CELL:
                row = [None if cell == MISSING_CELL else cell for cell in row]
                row[role_index] = speaker
            positions.append(position)
            rows.append(row)
        return batch._replace(positions=positions, rows=rows)

    def _detect_survey_column(self, batch: RowBatch) -> None:
        """Record a `satisfaction` value that is not a label, in a table without an `emotion` column."""
        if self._survey_location or "satisfaction" not in batch.columns or "emotion" in batch.columns:
            return
        for row_index, value in enumerate(map(itemgetter(batch.columns.index("satisfaction")), batch.rows)):
            if value is not None and str(value).strip() and LABEL_INDEXES["satisfaction"].get_name(value) is None:
                self._survey_location = batch.format_location(row_index)
                self._context.summary.add_count("satisfaction columns read as survey answers", self._survey_location)
                return
