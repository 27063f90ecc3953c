"""Maps a label of another emotion scheme to the set of EST emotions that are compatible with it."""

from collections.abc import Mapping

from estkit.labels import EMOTIONS
from estkit.types import CUSTOMER, Label, Turn

type EmotionSets = Mapping[str, tuple[str, ...]]

NEUTRAL = ("no_emotion",)
POSITIVE = ("no_emotion", "gratitude")
FEAR = ("worry", "anxiety")
ANGER = ("anger", "insult")
DISGUST = ("disappointment", "anger", "insult")
SADNESS = ("disappointment",)
SURPRISE = ("no_emotion", "worry", "anxiety", "anger")


def create_labeled_turn(text: str, task: str, label: Label, emotion_sets: EmotionSets) -> Turn:
    """Return a customer turn with `label` under `task`, its `emotion_set`, and `emotion` if the set has one member."""
    candidates = {emotion for name in ([label] if isinstance(label, str) else label) for emotion in emotion_sets[name]}
    emotion_set = [emotion for emotion in EMOTIONS if emotion in candidates]
    turn = Turn(CUSTOMER, text, {task: label, "emotion_set": emotion_set})
    if len(emotion_set) == 1:
        turn.labels["emotion"] = emotion_set[0]
    return turn
