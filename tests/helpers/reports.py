"""Invented dialogues with prediction rows, for report tests that need no model."""

from datetime import date, timedelta
from random import Random

from estkit.labels import derive_labels
from estkit.types import CUSTOMER, Dialogue, Turn

FIRST_DAY = date(2026, 3, 2)
TEXTS_BY_LANGUAGE = {
    "en": {
        "refund": ["My refund has not arrived", "The refund for my order is missing", "Still no refund on the order"],
        "password": ["How do I reset my password", "I forgot the password of my account", "Password reset link"],
        "delivery": ["When is the delivery of the parcel", "Change the delivery slot", "Track my parcel delivery"],
    },
    "zh": {
        "宽带": ["家里宽带断网了", "宽带故障三天了", "宽带又断网"],
        "发票": ["请帮我开发票", "发票抬头写错了", "电子发票抬头"],
        "快递": ["快递什么时候发货", "查一下快递物流", "快递物流没有更新"],
    },
}
EMOTION_SUFFIXES = {"en": ", this is ridiculous and I am furious", "zh": "，太垃圾了，真失望"}


def make_labeled_dialogue(dialogue_id, texts, is_negative=False, **metadata):
    """Return a dialogue of the customer messages `texts`, with rows whose emotion is anger if `is_negative`."""
    emotion = "anger" if is_negative else "no_emotion"
    labels = derive_labels(emotion, emotion) | {"confidence": 1.0, "valence": -float(is_negative), "alerts": []}
    rows = [
        {"dialogue_id": str(dialogue_id), "turn": index, "text": text, **labels, **metadata}
        for index, text in enumerate(texts)
    ]
    return Dialogue(str(dialogue_id), [Turn(CUSTOMER, text) for text in texts], metadata), rows


def make_weekly_dialogues(language="en", seed=0, count=560, modify=None):
    """Return four weeks of dialogues, in which the first topic of `language` ends badly most often.

    `modify(fields, is_last_week, rng)` may change the `text`, `is_negative` and `agent` of each dialogue.
    """
    rng, texts_by_topic, dialogues = Random(seed), TEXTS_BY_LANGUAGE[language], []
    for index in range(count):
        topic = rng.choice(list(texts_by_topic))
        is_negative = rng.random() < (0.6 if topic == next(iter(texts_by_topic)) else 0.1)
        text = rng.choice(texts_by_topic[topic]) + EMOTION_SUFFIXES[language] * is_negative
        fields = {"text": text, "is_negative": is_negative, "agent": rng.choice(("Ann", "Bob", "Cy", "Di"))}
        if modify:
            modify(fields, index % 28 >= 21, rng)
        day = str(FIRST_DAY + timedelta(index % 28))
        dialogues.append(make_labeled_dialogue(index, [fields.pop("text")], created_at=day, **fields))
    return dialogues
