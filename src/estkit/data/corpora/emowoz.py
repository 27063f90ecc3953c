"""EmoWOZ (Feng et al. 2022): task-oriented dialogues with an emotion for each user turn."""

import orjson

from estkit.data.corpora.base import DialoguesBySplit
from estkit.data.corpora.emotion_sets import ANGER, FEAR, NEUTRAL, POSITIVE, SADNESS, EmotionSets, create_labeled_turn
from estkit.types import AGENT, Dialogue, Row, Turn

TASK = "emowoz_emotion"
_EMOTION_SETS: EmotionSets = {
    "neutral": NEUTRAL,
    "fearful": (*FEAR, *SADNESS),
    "dissatisfied": ("no_emotion", "anxiety", *SADNESS, "anger"),
    "apologetic": NEUTRAL,
    "abusive": ANGER,
    "excited": NEUTRAL,
    "satisfied": POSITIVE,
}
LABELS = tuple(_EMOTION_SETS)
_UPSTREAM_SPLITS = {"train": "train", "validation": "dev", "test": "test"}


def parse_splits(subset: str, content: bytes, split_content: bytes) -> DialoguesBySplit:
    """Parse the file of `subset`, "multiwoz" or "dialmage", and split it by data-split.json."""
    records, ids_by_split = orjson.loads(content), orjson.loads(split_content)
    return {
        split: [
            Dialogue(f"emowoz-{upstream_id}", list(map(_parse_turn, records[upstream_id]["log"])), {"language": "en"})
            for upstream_id in dict.fromkeys(ids_by_split[upstream_split][subset])  # One id is listed twice.
        ]
        for split, upstream_split in _UPSTREAM_SPLITS.items()
    }


def _parse_turn(record: Row) -> Turn:
    if not record["emotion"]:
        return Turn(AGENT, record["text"])
    *annotations, consensus = record["emotion"]
    turn = create_labeled_turn(record["text"], TASK, LABELS[consensus["emotion"]], _EMOTION_SETS)
    if annotations:
        turn.labels[f"{TASK}_raters"] = [LABELS[annotation["annotation"]] for annotation in annotations]
    return turn
