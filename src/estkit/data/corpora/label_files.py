"""Joins upstream dialogues to this project's EST labels, which are packaged in labels/ without any text."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from estkit.data.corpora.base import DialoguesBySplit
from estkit.errors import InputError
from estkit.types import SPLITS, Dialogue

LABELS_DIRECTORY = Path(__file__).with_name("labels")


class EmotionRecord(msgspec.Struct):
    """The labels of one dialogue. `emotion`, `also` and each list in `passes` have one entry per customer turn."""

    dialogue_id: str
    emotion: list[str]
    also: list[str | None]
    passes: list[list[str]] = []


class _StrategyRecord(msgspec.Struct):
    dialogue_id: str
    strategy: dict[int, str]


def read_label_file[RecordT](name: str, record_type: type[RecordT]) -> list[RecordT]:
    """Decode labels/<name>.jsonl into instances of `record_type`."""
    return msgspec.json.Decoder(record_type).decode_lines((LABELS_DIRECTORY / f"{name}.jsonl").read_bytes())


def read_entry_set(file_name: str) -> set[str]:
    """Return the whitespace-separated entries of labels/<file_name>."""
    return set((LABELS_DIRECTORY / file_name).read_text(encoding="utf-8").split())


def attach_emotions(dialogue: Dialogue, record: EmotionRecord) -> None:
    """Set the labels in `record` on the customer turns of `dialogue`. Raise `InputError` if the counts differ."""
    turns = [turn for _, turn in dialogue.iter_customer_turns()]
    if len(turns) != len(record.emotion):
        reason = f"has {len(turns)} customer messages, but {len(record.emotion)} labels"
        raise InputError(reason, location=dialogue.dialogue_id)
    for index, turn in enumerate(turns):
        turn.labels["emotion"] = record.emotion[index]
        if alternative_emotion := record.also[index]:
            turn.labels["also"] = alternative_emotion
        if record.passes:
            turn.labels["emotion_raters"] = [emotions[index] for emotions in record.passes]


def join_split_labels(dialogues_by_id: Mapping[str, Dialogue]) -> DialoguesBySplit:
    """Label and split STC-3 or JDDC dialogues by labels/<split>.jsonl. Unlabeled dialogues are reserved and omitted."""
    strategies_by_id = {
        record.dialogue_id: record.strategy for record in read_label_file("strategies", _StrategyRecord)
    }
    dialogues_by_split: DialoguesBySplit = {split: [] for split in SPLITS}
    for split in SPLITS:
        for record in read_label_file(split, EmotionRecord):
            if dialogue := dialogues_by_id.get(record.dialogue_id):
                attach_emotions(dialogue, record)
                for turn_index, strategy in strategies_by_id.get(record.dialogue_id, {}).items():
                    dialogue.turns[turn_index].labels["strategy"] = strategy
                dialogues_by_split[split].append(dialogue)
    return dialogues_by_split
