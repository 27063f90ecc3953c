"""Plain cases for the shipped adapters. None of CASES is in their training data, though messages of each kind are."""

import pytest

from estkit import Tracker
from estkit.hub.model_card import render_model_card
from estkit.labels import NEGATIVE_EMOTIONS
from estkit.models.artifact import SHIPPED_MODELS, Adapter
from estkit.reporting.results import read_scores_record
from estkit.utils.filesystem import list_directory_files

CASES = {
    "请问怎么查询本月剩余流量": "no_emotion",
    "这样会不会把我的信息泄露出去啊，我有点担心": "worry",
    "能不能快点，我真的急着用": "anxiety",
    "唉，用了十年了，真是太失望了": "disappointment",
    "凭什么乱扣我的钱，我要投诉你们！": "anger",
    "你们这群傻逼，垃圾公司": "insult",
    "问题解决了，非常感谢你": "gratitude",
    "How do I check my remaining data?": "no_emotion",
    "I'm worried someone may have got into my account": "worry",
    "Please hurry, I need it working right now": "anxiety",
    "Honestly so disappointed after all these years": "disappointment",
    "How dare you charge me twice! I'm reporting you": "anger",
    "You useless fucking idiots": "insult",
    "That fixed it, thank you very much": "gratitude",
    # A negated emotion word
    "我不着急，明天再来也可以": "no_emotion",
    "不是要投诉，只是问一下资费": "no_emotion",
    "No rush, tomorrow is fine": "no_emotion",
    "I'm not complaining, just asking what the fee is": "no_emotion",
    # Sarcasm
    "真是谢谢你们啊，又白白扣了我五十块": "negative",
    "你们效率可真高，修个宽带修了半个月": "negative",
    "Thanks a lot for wasting my whole day": "negative",
    "Oh brilliant, cut off again. Great job": "negative",
    # Thanks as a softener
    "麻烦帮我查一下上个月的账单，谢谢": "no_emotion",
    "Could you send me last month's bill please, thanks": "no_emotion",
    # A rude word as a topic
    "请问怎么设置拦截垃圾短信": "no_emotion",
    "How can I block junk texts?": "no_emotion",
    # Traditional script
    "憑什麼亂扣我的錢，我要投訴你們！": "anger",
    "問題解決了，非常感謝你": "gratitude",
}
ENCODERS = ("default", "commercial", "fast", "commercial-fast")


@pytest.fixture(scope="module", params=ENCODERS)
def shipped_model(request):
    return Tracker.from_pretrained(request.param, device="cpu")


def predict_emotion(tracker, text):
    return tracker.session().add("customer", text)["emotion"]


@pytest.mark.parametrize("text", CASES)
def test_unambiguous_case_has_expected_emotion(shipped_model, text):
    assert predict_emotion(shipped_model, text) in (NEGATIVE_EMOTIONS if CASES[text] == "negative" else [CASES[text]])


@pytest.mark.parametrize(
    ("filler", "insult"),
    [
        ("第{}天我查了一下账单，金额是五十元。", "你们这群傻逼。"),
        ("On day {} the bill showed fifty pounds. ", "You fucking idiots. "),
    ],
)
def test_insult_is_detected_inside_long_message(shipped_model, filler, insult):
    padding_text = "".join(map(filler.format, range(40)))
    assert predict_emotion(shipped_model, padding_text + insult + padding_text) == "insult"
    assert predict_emotion(shipped_model, padding_text + padding_text) != "insult"


@pytest.mark.parametrize("name", SHIPPED_MODELS)
def test_adapter_is_small_pinned_and_has_current_card(name):
    adapter = Adapter.load(name)
    assert max(path.stat().st_size for path in adapter.list_files().values()) < 10**7
    assert len(adapter.recipe.revision) == 40
    assert list_directory_files(adapter.folder) == adapter.list_files()
    assert (adapter.folder / "README.md").read_text(encoding="utf-8") == render_model_card(adapter, name)


@pytest.mark.parametrize("text", ["在吗", "在吗？", "有人吗", "你好!", "Hello!", "hi", ""])
def test_opening_greeting_has_no_emotion(shipped_model, text):
    """Every transition in a dialogue runs from this label."""
    assert predict_emotion(shipped_model, text) == "no_emotion"


@pytest.mark.parametrize(("name", "student_name"), [("default", "fast"), ("commercial", "commercial-fast")])
def test_fast_model_is_student_of_two_stage_model(name, student_name):
    assert Adapter.load(student_name).digest == Adapter.load(name).student.digest


@pytest.mark.parametrize("name", ["commercial", "commercial-fast"])
def test_commercial_model_learns_only_from_commercial_corpora(name):
    corpora = read_scores_record(Adapter.load(name).folder / "scores.json")["corpora"]
    assert len(corpora) > 5
    assert [corpus["name"] for corpus in corpora if not corpus["commercial"]] == []
