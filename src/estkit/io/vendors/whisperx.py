"""WhisperX transcripts with speaker diarization, which have one call per file."""

from collections import Counter

from estkit.errors import InputError
from estkit.io.vendors.builders import build_dialogue, build_turn
from estkit.types import Record

_UNASSIGNED_SPEAKER = "UNKNOWN"


def convert_transcript(record: Record) -> Record:
    """Convert each segment to a turn."""
    segments = sorted(record["segments"], key=lambda segment: float(segment["start"]))
    turns = [build_turn(_get_speaker(segment), segment["text"].strip()) for segment in segments]
    if all(turn["role"] == _UNASSIGNED_SPEAKER for turn in turns):
        raise InputError("no segment has a speaker; transcribe the call with speaker diarization")
    return build_dialogue(record, turns, excluded_keys=("text",))


def _get_speaker(segment: Record) -> object:
    """Return the speaker of `segment`, or that of most of its words."""
    if segment.get("speaker") is not None:
        return segment["speaker"]
    word_counts = Counter(word["speaker"] for word in segment.get("words") or () if "speaker" in word)
    return word_counts.most_common(1)[0][0] if word_counts else _UNASSIGNED_SPEAKER
