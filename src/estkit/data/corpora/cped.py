"""CPED (Chen et al. 2022): Chinese TV dialogue with 13 emotions."""

from estkit.data.corpora.base import DialoguesBySplit
from estkit.data.corpora.emotion_sets import ANGER, DISGUST, FEAR, NEUTRAL, POSITIVE, SADNESS, SURPRISE, EmotionSets
from estkit.data.corpora.television import parse_scenes
from estkit.labels import NEGATIVE_EMOTIONS

TASK = "cped_emotion"
_EMOTION_SETS: EmotionSets = {
    "neutral": NEUTRAL,
    "happy": POSITIVE,
    "grateful": ("gratitude",),
    "relaxed": POSITIVE,
    "positive-other": POSITIVE,
    "anger": ANGER,
    "sadness": SADNESS,
    "fear": FEAR,
    "depress": (*FEAR, *SADNESS),
    "disgust": DISGUST,
    "astonished": SURPRISE,
    "worried": FEAR,
    "negative-other": NEGATIVE_EMOTIONS,
}
LABELS = tuple(_EMOTION_SETS)


def parse_splits(*contents: bytes) -> DialoguesBySplit:
    """Parse the validation and test files."""
    return {
        split: parse_scenes(content, f"cped-{split}", "zh", TASK, _EMOTION_SETS)
        for split, content in zip(("validation", "test"), contents, strict=True)
    }
