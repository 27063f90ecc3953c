"""Sample dialogues and paths that the tests share."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

from estkit.labels import EMOTIONS

ROOT = Path(__file__).parents[2]
PUBLIC_DATA = ROOT.parent / "shared" / "data"
requires_public_data = pytest.mark.skipif(not PUBLIC_DATA.is_dir(), reason="no local copy of the public corpora")

PHRASES = {
    "no_emotion": ("查一下余额", "what is my plan"),
    "worry": ("会不会扣钱", "i fear a charge"),
    "anxiety": ("快点很急", "hurry up please"),
    "disappointment": ("唉算了", "such a letdown"),
    "anger": ("凭什么乱收", "how dare you"),
    "insult": ("一群废物", "you idiots"),
    "gratitude": ("谢谢帮忙", "many thanks"),
}
REPLIES = {"apology": "对不起", "request": "请给号码", "solution": "已经修好"}
SAMPLE_DIALOGUE = {
    "dialogue_id": "007",
    "turns": [
        {"role": "customer", "text": "宽带断了，怎么还没修好"},
        {"role": "agent", "text": 'Sorry, "one" moment; please'},
        {"role": "customer", "text": "NA"},
    ],
}


def make_dialogues(count, seed=0):
    """Return distinct labeled dialogues that a tiny model can learn."""
    rng = random.Random(seed)
    dialogues = []
    for number in range(count):
        turns = []
        for _ in range(rng.randint(1, 4)):
            emotion, suffix = rng.choice(EMOTIONS), "".join(rng.choices("甲乙丙丁戊己庚辛壬癸子丑寅卯", k=9))
            turns.append({"role": "customer", "text": f"{rng.choice(PHRASES[emotion])} {suffix}", "emotion": emotion})
            if rng.random() < 0.7:
                strategy = rng.choice(list(REPLIES))
                turns.append({"role": "agent", "text": REPLIES[strategy], "strategy": strategy})
        dialogues.append({"dialogue_id": f"d{seed}-{number}", "queue": f"q{number % 3}", "turns": turns})
    return dialogues


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), encoding="utf-8")
    return path


def get_probabilities(rows):
    return np.array([[row[f"p_{emotion}"] for emotion in EMOTIONS] for row in rows])
