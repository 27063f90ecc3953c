"""Parsed values paired with their location in the input, such as "a.csv, line 3", for error messages."""

from typing import NamedTuple

from estkit.types import Dialogue, Record


class LocatedRecord(NamedTuple):
    """A table row or JSON object, with its location."""

    location: str
    record: Record


class LocatedDialogue(NamedTuple):
    """A dialogue with its location. Its `dialogue_id` is empty if the input has none."""

    location: str
    dialogue: Dialogue
    is_id_from_file_name: bool = False
    """Whether the default id is the file name instead of the dialogue's ordinal number."""
