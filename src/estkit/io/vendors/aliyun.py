"""Aliyun quality inspection tickets."""

from estkit.io.vendors.builders import build_dialogue, build_turn
from estkit.types import Record


def convert_transcript(record: Record) -> Record:
    """Convert the sentences, sorted by their start offset `begin`."""
    sentences = sorted(record["dialogue"], key=lambda sentence: int(sentence.get("begin", 0)))
    turns = [build_turn(sentence["role"], sentence["words"], sentence.get("beginTime")) for sentence in sentences]
    return build_dialogue(record, turns)
