"""The ConvLab-3 unified data format."""

from estkit.io.vendors.builders import build_dialogue, build_turn
from estkit.types import Record


def convert_transcript(record: Record) -> Record:
    """Convert the speaker and utterance of each turn, and drop its annotations. `data_split` becomes `split`."""
    turns = [build_turn(turn["speaker"], turn["utterance"]) for turn in record["turns"]]
    split = {"split": record["data_split"]} if record.get("data_split") else {}
    return split | build_dialogue(record, turns, excluded_keys=("data_split",))
