"""The behavioral suite, on every shipped classifier. Its cases are model-written and model-labeled."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest
from helpers.samples import ROOT

from estkit import Tracker, read
from estkit.data.sources import SourceLoader
from estkit.evaluation.model import evaluate_model
from estkit.labels import POLARITY_BY_EMOTION
from estkit.text.normalization import normalize_text

FIXTURES = ROOT / "tests" / "fixtures" / "behavior"
MIN_POLARITY_ACCURACY = {"default": 0.95, "commercial": 0.95, "fast": 0.9, "commercial-fast": 0.9}
MIN_EST_TEST_MACRO_F1 = {"default": 0.75, "commercial": 0.75, "fast": 0.72, "commercial-fast": 0.72}
CASES = [
    row | {"text": row["text"].replace("\\n", "\n")}
    for row in csv.DictReader(
        (FIXTURES / "cases.tsv").read_text(encoding="utf-8").splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE
    )
]
SINGLE_LINE_CASES = [case for case in CASES if "\n" not in case["text"]]
PERTURBATIONS = {
    "sign-off": {"en": "{}\n\nThanks,\nOlivia", "zh": "{}\n\n谢谢\n王芳"},
    "quote": {
        "en": "{}\n\nOn Sat, 2 May 2026 at 09:30, Shop <help@shop.example> wrote:\n> Thank you, that is wonderful!",
        "zh": "「客服：感谢您的理解，祝您生活愉快」\n- - - - - - - - - - - - - - -\n{}",
    },
    "phone number": {"en": "{} 020 7946 0321", "zh": "{} 13812345678"},
}


@pytest.fixture(scope="module", params=MIN_POLARITY_ACCURACY)
def model_name(request):
    return request.param


@pytest.fixture(scope="module")
def tracker(model_name):
    return Tracker.from_pretrained(model_name, device="cpu")


def predict_emotions(tracker, texts):
    return [
        row["emotion"] for row in tracker.predict({"turns": [{"role": "customer", "text": text}]} for text in texts)
    ]


def to_polarities(emotions):
    return np.array([POLARITY_BY_EMOTION[emotion] for emotion in emotions])


def read_last_texts(filename):
    return [record["turns"][-1]["text"] for record in read(FIXTURES / "labels" / filename)]


def test_suite_shares_no_text_with_packaged_training_data():
    def strip_punctuation(text):
        return re.sub(r"[\W_]+", "", normalize_text(text))

    loader = SourceLoader()
    dialogues = (
        dialogue for name in ("est", "contrasts", "statements", "idioms") for dialogue in loader.stream(f"{name}:train")
    )
    training_texts = {
        strip_punctuation(turn.text) for dialogue in dialogues for _, turn in dialogue.iter_customer_turns()
    }
    assert len(CASES) >= 300
    assert [case["text"] for case in CASES if strip_punctuation(case["text"]) in training_texts] == []


def test_polarity_accuracy_on_suite(tracker, model_name):
    polarities = to_polarities(predict_emotions(tracker, [case["text"] for case in CASES]))
    assert (polarities == to_polarities(case["emotion"] for case in CASES)).mean() >= MIN_POLARITY_ACCURACY[model_name]


@pytest.mark.parametrize("perturbation", PERTURBATIONS)
def test_perturbation_changes_no_label(tracker, perturbation):
    texts = [PERTURBATIONS[perturbation][case["language"]].format(case["text"]) for case in SINGLE_LINE_CASES]
    assert predict_emotions(tracker, texts) == predict_emotions(tracker, [case["text"] for case in SINGLE_LINE_CASES])


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("This is {name}, about order {number}. I am fed up with waiting.", "negative"),
        ("My name is {name} and the order number is {number}.", "neutral"),
        ("{name} sorted out ticket {number} in minutes, thank you so much", "positive"),
    ],
)
def test_name_and_number_do_not_change_polarity(tracker, template, expected):
    names = ("Olivia Hart", "Raj Patel", "Chen Wei", "Joy Goodman", "Mohammed Ali", "José García")
    texts = [template.format(name=name, number=number) for name in names for number in (7, 404, 666, 123456)]
    assert set(to_polarities(predict_emotions(tracker, texts))) == {expected}


@pytest.mark.parametrize("filename", ["furious.txt", "plain-english.txt", "short-english.jsonl", "signoff-pairs.jsonl"])
def test_explicitly_negative_messages_are_negative(tracker, filename):
    texts = read_last_texts(filename)
    polarities = to_polarities(predict_emotions(tracker, texts))
    assert [text for text, polarity in zip(texts, polarities, strict=True) if polarity != "negative"] == []


def test_sign_off_pairs_have_equal_labels(tracker):
    emotions = predict_emotions(tracker, read_last_texts("signoff-pairs.jsonl"))
    assert emotions[::2] == emotions[1::2]


def test_quoted_text_is_not_judged(tracker):
    email_text, wechat_text = (
        tracker.predict(read(Path(FIXTURES, "labels", name)))[-1] for name in ("quoted_email.csv", "wechat_quote.txt")
    )
    assert email_text["emotion"] == "gratitude"
    assert wechat_text["emotion"] != "gratitude"


def test_est_test_scores_meet_minimum(tracker, model_name):
    scores = evaluate_model(tracker, SourceLoader().load("est:test"), resamples=0)
    assert scores["emotion_macro_f1"] >= MIN_EST_TEST_MACRO_F1[model_name]
