import pickle

import pytest

from estkit import AlertRules, CustomRules, InputError

RULES = CustomRules(
    categories={
        "refund": {"phrases": ["refund", "退款", "c++", "won't pay", "log in"]},
        "card": {"examples": ["The machine swallowed my card", "取款机吞了我的银行卡"]},
    },
    alerts={"manager": {"phrases": ["manager"]}},
)


@pytest.mark.parametrize(
    ("message", "expected_categories"),
    [
        ("Was I REFUNDED?", ["refund"]),
        ("我要refund啊", ["refund"]),
        ("申請退款", ["refund"]),
        ("the c++ course", ["refund"]),
        ("I won’t pay", ["refund"]),
        ("log-in fails", ["refund"]),
        ("a nonrefundable fare in the catalog index", []),
        ("my cards were swallowed", ["card"]),
        ("银行卡还在取款机里", ["card"]),
        ("I need a new card", []),
    ],
)
def test_categories_match_phrases_and_examples(message, expected_categories):
    assert RULES.match_categories(message) == expected_categories


def test_phrase_alert_ignores_related_words_and_quoted_text():
    assert pickle.loads(pickle.dumps(RULES)).match_alerts("Get your managers") == ["manager"]
    assert RULES.match_alerts("I managed to fix it") == []
    assert RULES.match_alerts("It works\n\nOn Mon, 2 Mar 2026, Ann wrote:\n> I will ask my manager") == []


def test_file_keeps_thresholds_and_adds_alerts(tmp_path):
    path = tmp_path / "rules.toml"
    path.write_text('[alerts."经理"]\nphrases = ["找经理"]', encoding="utf-8-sig")
    rules = CustomRules.from_toml(path, AlertRules(negative_messages=1))
    (row,) = rules.apply([{"dialogue_id": "1", "turn": 2, "text": "我要找经理", "emotion": "anger"}])
    assert row["alerts"] == [{"rule": "negative_run", "turns": [2]}, {"rule": "经理", "turns": [2]}]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (None, "cannot be read"),
        ("[categories", "not valid TOML"),
        ("[category.a]", "unknown key 'category'"),
        ("[[alerts]]", "alerts must be a table"),
        ("[categories.a]", "categories.a has neither"),
        ('[categories.a]\nphrases = "refund"', "categories.a must have lists"),
        ('[categories.a]\nphrase = ["refund"]', "unknown field `phrase`"),
        ('[categories.a]\nphrases = [" "]', "has no word"),
        ('[categories.a]\nexamples = ["this is so bad"]', "has no word"),
        ('[alerts.risk]\nphrases = ["a"]', "built-in alert"),
    ],
)
def test_invalid_file_is_rejected_with_location(tmp_path, content, expected_message):
    path = tmp_path / "rules.toml"
    if content:
        path.write_text(content)
    with pytest.raises(InputError, match=f"rules.toml: .*{expected_message}"):
        CustomRules.from_toml(path)
