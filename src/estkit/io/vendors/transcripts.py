"""Converts and validates JSON transcripts, and merges those that arrive in fragments."""

from collections.abc import Iterator

from estkit.errors import InputError
from estkit.io.context import ReadContext
from estkit.io.dialogue_ids import parse_id
from estkit.io.locations import LocatedDialogue, LocatedRecord
from estkit.io.spool import GroupSpool
from estkit.io.time_order import sort_by_time
from estkit.io.vendors import registry
from estkit.types import AGENT, Record
from estkit.validation import check_nesting_depth, check_turn_count, parse_dialogue


class TranscriptParser:
    """Parses the JSON objects of one read.

    Attributes:
        record_count: The number of objects parsed so far.
    """

    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._fragments = GroupSpool[LocatedRecord]()
        self.record_count = 0

    def parse_record(self, record: Record, location: str) -> LocatedDialogue | None:
        """Convert and validate a transcript in any registered format.

        Args:
            record: The JSON object of one dialogue or fragment.
            location: The position of `record` in the input, for error messages.

        Returns:
            The dialogue, whose id is empty if `record` has none. None for a fragment: see `iter_merged_dialogues`.

        Raises:
            InputError: `record` matches no format, or is malformed.
        """
        transcript_format = registry.detect_format(record)
        if transcript_format is None:
            raise InputError("no list of messages with a role and a text, such as 'turns'", location=location)
        self.record_count += 1
        dialogue_record = _convert_record(record, transcript_format, location)
        id_column = self._context.options.id_column
        raw_id = record[id_column] if id_column and id_column in record else dialogue_record.get("dialogue_id")
        dialogue_record["dialogue_id"] = dialogue_id = raw_id if parse_id(raw_id, location) else None
        if transcript_format.empty_key != "turns":
            turns = dialogue_record["turns"]
            self._context.summary.add_count("skipped notes, events and system messages", location, turns.count(None))
            dialogue_record["turns"] = list(filter(None, turns))
        if not transcript_format.is_fragment:
            return self._parse_dialogue(dialogue_record, location, transcript_format.is_id_from_file_name)
        if dialogue_record["turns"] and dialogue_id is None:
            return self._merge_fragments(iter([LocatedRecord(location, dialogue_record)]))
        if dialogue_record["turns"]:
            check_nesting_depth(dialogue_record, location)
            self._fragments.add_items([(str(dialogue_id), LocatedRecord(location, dialogue_record))])
        return None

    def iter_merged_dialogues(self) -> Iterator[LocatedDialogue]:
        """Yield one dialogue for the fragments of each id."""
        return (self._merge_fragments(fragments) for _, fragments in self._fragments.iter_groups())

    def close(self) -> None:
        """Delete the stored fragments."""
        self._fragments.close()

    def _merge_fragments(self, fragments: Iterator[LocatedRecord]) -> LocatedDialogue:
        """Return the turns of `fragments` in time order. A repeated `message_id` replaces the earlier message."""
        merged_record: Record = {}
        turn_by_id: dict[int | str, Record] = {}
        first_location = ""
        for location, fragment in fragments:
            first_location = first_location or location
            merged_record |= fragment
            for turn in fragment["turns"]:
                message_id = turn.pop("message_id")
                key = message_id if isinstance(message_id, int) else str(message_id)
                turn_by_id[f"index {len(turn_by_id)}" if message_id is None else key] = turn
            check_turn_count(len(turn_by_id), first_location)
        has_serial_ids = all(isinstance(message_id, int) for message_id in turn_by_id)
        turns = [turn_by_id[message_id] for message_id in (sorted(turn_by_id) if has_serial_ids else turn_by_id)]
        merged_record["turns"] = sort_by_time(turns, [turn.get("time") for turn in turns], first_location)
        return self._parse_dialogue(merged_record, first_location, is_id_from_file_name=False)

    def _parse_dialogue(self, record: Record, location: str, is_id_from_file_name: bool) -> LocatedDialogue:
        turns = record["turns"]
        if not all(isinstance(turn, dict) and "role" in turn for turn in turns):
            return LocatedDialogue(location, parse_dialogue(record, location, ""))  # Raises, with the turn index.
        roles = self._context.speakers.resolve_roles([str(turn["role"]) for turn in turns], location)
        for turn, role in zip(turns, roles, strict=True):
            turn["role"] = role or AGENT
        dialogue = parse_dialogue(record, location, "")
        dialogue.turns = [turn for turn, role in zip(dialogue.turns, roles, strict=True) if role]
        return LocatedDialogue(location, dialogue, is_id_from_file_name)


def _convert_record(record: Record, transcript_format: registry.TranscriptFormat, location: str) -> Record:
    try:
        return transcript_format.convert_transcript(record)
    except InputError as error:
        error.location = f"{location}, {error.location}" if error.location else location
        raise
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        cause = f"the key {error} is missing" if isinstance(error, KeyError) else "a value has the wrong type"
        raise InputError(f"detected the {transcript_format.name} format, but {cause}", location=location) from error
