import numpy as np
import pytest

from estkit import InputError
from estkit.labels import EMOTIONS
from estkit.models.heads.registry import create_heads
from estkit.types import Dialogue, Turn


def build_targets(head_name, labels, turns):
    return create_heads({head_name: labels})[head_name].build_targets(Dialogue("a", turns), also_weight=0.25)


def test_forecast_target_covers_turns_since_previous_customer_turn():
    emotions = (None, "no_emotion", None, None, "anger", "gratitude", None)
    turns = [Turn("customer", "", {"emotion": emotion}) if emotion else Turn("agent", "") for emotion in emotions]
    targets = build_targets("forecast", ["other", "negative"], turns)
    assert targets.values.tolist() == [[1, 0], [0, 1], [0, 1], [0, 1], [1, 0], [0, 0], [0, 0]]


def test_emotion_targets_use_secondary_label_and_candidate_set():
    labels = [{"emotion": "worry", "also": "anxiety"}, {"emotion_set": ["anger", "insult"]}, {}]
    targets = build_targets("emotion", EMOTIONS, [Turn("customer", "", turn_labels) for turn_labels in labels])
    assert targets.values[0].tolist() == [0, 0.75, 0.25, 0, 0, 0, 0]
    assert np.argwhere(targets.mask).tolist() == [[1, 4], [1, 5]]
    assert targets.has_target.tolist() == [True, True, False]


def test_regression_targets_mask_missing_values_and_reject_non_numbers():
    targets = build_targets("regression", ["a", "b"], [Turn("customer", "", metadata={"a": "0", "b": ""})])
    assert targets.mask.tolist() == [[True, False]]
    with pytest.raises(InputError, match="turn 0: a must be a finite number, got 'nan'"):
        build_targets("regression", ["a"], [Turn("customer", "", metadata={"a": "nan"})])
