import pytest

from estkit.reporting.outcomes import detect_outcomes, find_turning_point, merge_metadata, summarize_dialogue
from estkit.types import AGENT, CUSTOMER, Dialogue, Turn

FIELDS_BY_CODE = {
    "_": {"emotion": "no_emotion", "valence": 0, "text": ""},
    "N": {"emotion": "no_emotion", "valence": 0, "text": "The order number is 5"},
    "B": {"emotion": "no_emotion", "valence": 0, "text": "No."},
    "W": {"emotion": "worry", "valence": -0.5},
    "A": {"emotion": "anger", "valence": -0.9},
    "I": {"emotion": "insult", "valence": -1},
    "G": {"emotion": "gratitude", "valence": 1},
}


def make_rows(codes):
    return [{"turn": index, "confidence": 1, "text": code} | FIELDS_BY_CODE[code] for index, code in enumerate(codes)]


@pytest.mark.parametrize(
    ("codes", "expected_outcomes", "expected_turning_point"),
    [
        ("NN", {}, None),
        ("NWNAI", {"ended_badly": 3, "turned": 1, "abusive": 4}, 3),
        ("NA_", {"ended_badly": 1, "turned": 1}, 1),  # A message without text is ignored.
        ("AGAN", {}, 2),
        ("AAB_B", {"ended_badly": 0}, None),  # A bare reply after a negative message is ignored.
        ("BABA", {"ended_badly": 1, "turned": 1}, 1),
        ("ABGB", {"recovered": 2}, 2),
        ("ANB", {}, 1),
        ("NANGN", {"recovered": 3}, 4),
    ],
)
def test_outcomes_and_turning_point_have_expected_turn_indices(codes, expected_outcomes, expected_turning_point):
    rows = make_rows(codes)
    assert {name: match.turn_index for name, match in detect_outcomes(rows).items()} == expected_outcomes
    assert find_turning_point(rows) == expected_turning_point


def test_merge_metadata_takes_first_time_and_last_agent_value():
    turns = [
        Turn(CUSTOMER, "hi", labels={"emotion": "worry"}, metadata={"time": "2026-03-01", "channel": "chat"}),
        Turn(AGENT, "hi", metadata={"time": "2026-03-02", "name": "Ann"}),
        Turn(CUSTOMER, "hi", metadata={"time": "2026-03-03", "name": "Bob"}),
    ]
    metadata = merge_metadata(Dialogue("1", turns, {"channel": "phone"}))
    assert metadata == {"time": "2026-03-01", "name": "Ann", "channel": "phone"}


@pytest.mark.parametrize(
    ("text", "is_bare"),
    [
        *((text, True) for text in ("No.", "ok", "OK, bye!", "That’s all", "...", "嗯", "好的", "没有了。", "ok知道")),
        *((text, False) for text in ("It works now", "ok that is fine", "现在可以用了", "ok 可以用了")),
    ],
)
def test_only_bare_reply_leaves_dialogue_ended_badly(text, is_bare):
    rows = [row | {"transition": None, "satisfaction": None, "alerts": []} for row in make_rows("AN")]
    rows[-1]["text"] = text
    summary = summarize_dialogue(Dialogue("1", []), rows)
    assert (summary["ended_badly"], summary["last_emotion"]) == (is_bare, "anger" if is_bare else "no_emotion")
