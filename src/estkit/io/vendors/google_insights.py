"""Google CCAI Insights chat transcripts, which have one conversation per file."""

from estkit.io.time_order import sort_records_by_time
from estkit.io.vendors.builders import build_dialogue, build_turn
from estkit.types import Record


def convert_transcript(record: Record) -> Record:
    """Convert the entries, in time order."""
    entries = sort_records_by_time(record["entries"])
    turns = [build_turn(entry["role"], entry.get("text"), entry.get("start_timestamp_usec")) for entry in entries]
    return build_dialogue(record, turns)
