"""GoEmotions (Demszky et al. 2020): Reddit comments, each with one or more of 28 labels."""

import csv

from estkit.data.corpora.base import DialoguesBySplit, split_lines
from estkit.data.corpora.emotion_sets import (
    ANGER,
    DISGUST,
    FEAR,
    NEUTRAL,
    POSITIVE,
    SADNESS,
    SURPRISE,
    EmotionSets,
    create_labeled_turn,
)
from estkit.types import SPLITS, Dialogue

TASK = "goemotions"
_EMOTION_SETS: EmotionSets = {
    "admiration": POSITIVE,
    "amusement": NEUTRAL,
    "anger": ANGER,
    "annoyance": ("anxiety", *DISGUST),
    "approval": POSITIVE,
    "caring": NEUTRAL,
    "confusion": NEUTRAL,
    "curiosity": NEUTRAL,
    "desire": NEUTRAL,
    "disappointment": SADNESS,
    "disapproval": ("no_emotion", *SADNESS, "anger"),
    "disgust": DISGUST,
    "embarrassment": (*NEUTRAL, *SADNESS),
    "excitement": POSITIVE,
    "fear": FEAR,
    "gratitude": ("gratitude",),
    "grief": SADNESS,
    "joy": POSITIVE,
    "love": POSITIVE,
    "nervousness": FEAR,
    "optimism": POSITIVE,
    "pride": NEUTRAL,
    "realization": NEUTRAL,
    "relief": POSITIVE,
    "remorse": (*NEUTRAL, *SADNESS),
    "sadness": SADNESS,
    "surprise": SURPRISE,
    "neutral": NEUTRAL,
}
LABELS = tuple(_EMOTION_SETS)


def parse_splits(*contents: bytes) -> DialoguesBySplit:
    """Parse the train, dev and test files into single-turn dialogues."""
    return {
        split: list(map(_parse_comment, split_lines(content))) for split, content in zip(SPLITS, contents, strict=True)
    }


def _parse_comment(line: str) -> Dialogue:
    text, label_ids, comment_id = next(csv.reader([line], delimiter="\t"))
    labels = [LABELS[int(label_id)] for label_id in label_ids.split(",")]
    turn = create_labeled_turn(text, TASK, labels, _EMOTION_SETS)
    return Dialogue(f"goemotions-{comment_id}", [turn], {"language": "en"})
