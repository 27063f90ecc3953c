"""The EST labels, their names in both languages, and the rules that relate the three tasks."""

from collections.abc import Sequence

POLARITIES = ("negative", "neutral", "positive")
EMOTIONS = ("no_emotion", "worry", "anxiety", "disappointment", "anger", "insult", "gratitude")
TRANSITIONS = tuple(f"{start}_to_{end}" for start in POLARITIES for end in POLARITIES)
SATISFACTIONS = ("dissatisfied", "neutral", "satisfied")
STRATEGIES = ("apology", "empathy", "cheerfulness", "thanks", "explanation", "request", "solution", "deflection")

TASKS = {"emotion": EMOTIONS, "transition": TRANSITIONS, "satisfaction": SATISFACTIONS}
NEUTRAL_LABELS = ("no_emotion", "neutral_to_neutral", "neutral")
POLARITY_BY_EMOTION = dict.fromkeys(EMOTIONS, "negative") | {"no_emotion": "neutral", "gratitude": "positive"}
NEGATIVE_EMOTIONS = tuple(emotion for emotion in EMOTIONS if POLARITY_BY_EMOTION[emotion] == "negative")
SATISFACTION_BY_POLARITY = dict(zip(POLARITIES, SATISFACTIONS, strict=True))

_CHINESE_POLARITIES = ("负面", "中性", "正面")
_CHINESE_NAMES_BY_LABEL_SET = {
    EMOTIONS: ("无情绪", "担忧", "焦虑", "失望", "愤怒", "辱骂", "感谢"),
    TRANSITIONS: tuple(f"{start}到{end}" for start in _CHINESE_POLARITIES for end in _CHINESE_POLARITIES),
    SATISFACTIONS: ("不满意", "中性", "满意"),
    STRATEGIES: ("道歉", "共情", "热情", "致谢", "解释", "询问", "解决", "推托"),
}
CHINESE_NAMES = {
    label: name
    for labels, names in _CHINESE_NAMES_BY_LABEL_SET.items()
    for label, name in zip(labels, names, strict=True)
}


class LabelIndex(dict[object, int]):
    """Maps a label's name, Chinese name or id to its id, and any other value to `len(labels)`."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = tuple(labels)
        for index, label in enumerate(self.labels):
            self.update({index: index, str(index): index, CHINESE_NAMES.get(label, label): index})
        for index, label in enumerate(self.labels):  # Last, so that a label named "1" overrides the id 1.
            self.update({_normalize_label(label): index, label: index})

    def __missing__(self, value: object) -> int:
        # pandas writes ids as 2.0 in a column with missing values.
        return self.get(_normalize_label(str(value)).removesuffix(".0"), len(self.labels))

    def get_name(self, value: object) -> str | None:
        """Return the canonical name of the label `value`, or None if it is not a known label."""
        index = self[value] if type(value) in (str, int, float) else self[str(value)]
        return self.labels[index] if index < len(self.labels) else None


def _normalize_label(name: str) -> str:
    return "_".join(name.lower().replace("-", " ").split())


def derive_labels(emotion: str, first_emotion: str) -> dict[str, str]:
    """Return a message's three labels, given its `emotion` and that of the dialogue's first customer message."""
    polarity = POLARITY_BY_EMOTION[emotion]
    return {
        "emotion": emotion,
        "transition": f"{POLARITY_BY_EMOTION[first_emotion]}_to_{polarity}",
        "satisfaction": SATISFACTION_BY_POLARITY[polarity],
    }


def are_labels_consistent(emotion: str, transition: str, satisfaction: str) -> bool:
    """Return whether the three labels of one message have the same polarity."""
    polarity = POLARITY_BY_EMOTION[emotion]
    return transition.endswith(polarity) and satisfaction == SATISFACTION_BY_POLARITY[polarity]
