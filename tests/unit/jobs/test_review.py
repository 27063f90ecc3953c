import random

import pytest

from estkit.dialogues import get_declared_split
from estkit.io.reader import iter_dialogues
from estkit.io.writers import write_rows
from estkit.jobs.review import CONTEXT_TURN_COUNT, build_review_sheet
from estkit.types import Dialogue, Turn


def test_review_sheet_selects_least_confident_distinct_message_with_context():
    turns = [Turn("customer", "a"), Turn("agent", "b"), Turn("customer", "c"), Turn("customer", "a")]
    predictions = [
        {"dialogue_id": "1", "turn": index, "text": turns[index].text, "emotion": "worry", "confidence": confidence}
        for index, confidence in ((0, 0.9), (2, 0.4), (3, 0.1))
    ]
    sheet = build_review_sheet([(Dialogue("1", turns), predictions)], 1)
    assert [(row["text"], row["emotion"]) for row in sheet] == [("a", None), ("b", None), ("c", "worry")]


def make_labeled_dialogue(dialogue_id, confidences, **metadata):
    """Return a dialogue with a customer turn for each of `confidences`, whose text is "<id> <turn index>"."""
    turns = [Turn("customer", f"{dialogue_id} {index}") for index in range(len(confidences))]
    predictions = [
        {"dialogue_id": dialogue_id, "turn": index, "text": turn.text, "emotion": "worry", "confidence": confidence}
        for index, (turn, confidence) in enumerate(zip(turns, confidences, strict=True))
    ]
    return Dialogue(dialogue_id, turns, metadata), predictions


def test_window_ids_differ_from_all_other_ids():
    labeled_dialogues = [make_labeled_dialogue("a", [0, *[1] * 15, 0]), make_labeled_dialogue("a#10", [0])]
    sheet = build_review_sheet(labeled_dialogues, 3)
    assert [row["dialogue_id"] for row in sheet] == ["a", *["a#10#10"] * 7, "a#10"]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_sheet_is_read_as_consecutive_windows_with_original_split(tmp_path, suffix):
    rng, splits = random.Random(0), [None, "train", "validation", "test"] * 5
    labeled_dialogues = [
        make_labeled_dialogue(str(index), [rng.random() for _ in range(60)], split=split)
        for index, split in enumerate(splits)
    ]
    sheet = build_review_sheet(labeled_dialogues, 100)
    write_rows(tmp_path / f"sheet{suffix}", lambda: sheet)
    windows = list(iter_dialogues([tmp_path / f"sheet{suffix}"]))
    assert len(windows) > len(splits)
    assert sum("emotion" in turn.labels for window in windows for turn in window.turns) == 100
    for window in windows:
        dialogue_id, _, start_text = window.dialogue_id.partition("#")
        assert get_declared_split(window) == splits[int(dialogue_id)]
        for index, turn in enumerate(window.turns):
            assert turn.text == f"{dialogue_id} {int(start_text or 0) + index}"
            assert not (start_text and turn.labels and index < CONTEXT_TURN_COUNT)
