import pytest

from estkit import AlertRules, InputError


def test_alerts_reference_their_triggering_turns():
    emotions = ["anger", "no_emotion", "worry", "insult", "no_emotion"]
    rows = [
        {"dialogue_id": "a", "turn": 2 * index, "emotion": emotion, "risk": index / 5}
        for index, emotion in enumerate(emotions)
    ]
    assert [row["alerts"] for row in AlertRules(risk=0.7).apply(rows)] == [
        [], [], [],
        [{"rule": "insult", "turns": [6]}, {"rule": "negative_run", "turns": [0, 4, 6]}],
        [{"rule": "risk", "turns": [7]}],
    ]  # fmt: skip


@pytest.mark.parametrize("thresholds", [{"window": 0}, {"negative_messages": 6}, {"risk": float("nan")}])
def test_out_of_range_thresholds_are_rejected(thresholds):
    with pytest.raises(InputError, match=next(iter(thresholds))):
        AlertRules(**thresholds)
