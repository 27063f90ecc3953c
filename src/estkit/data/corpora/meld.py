"""MELD (Poria et al. 2019): English TV dialogue with seven emotions."""

from estkit.data.corpora.base import DialoguesBySplit
from estkit.data.corpora.emotion_sets import ANGER, DISGUST, FEAR, NEUTRAL, POSITIVE, SADNESS, SURPRISE, EmotionSets
from estkit.data.corpora.television import parse_scenes
from estkit.types import SPLITS

TASK = "meld_emotion"
_EMOTION_SETS: EmotionSets = {
    "neutral": NEUTRAL,
    "joy": POSITIVE,
    "surprise": SURPRISE,
    "anger": ANGER,
    "sadness": ("worry", *SADNESS),
    "disgust": DISGUST,
    "fear": FEAR,
}
LABELS = tuple(_EMOTION_SETS)


def parse_splits(*contents: bytes) -> DialoguesBySplit:
    """Parse the train, dev and test files."""
    return {
        split: parse_scenes(content, f"meld-{split}", "en", TASK, _EMOTION_SETS)
        for split, content in zip(SPLITS, contents, strict=True)
    }
