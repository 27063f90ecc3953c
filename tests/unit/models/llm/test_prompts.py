import pytest

from estkit.labels import SATISFACTIONS
from estkit.models.llm.history import HISTORY_TURN_COUNT, truncate_history
from estkit.models.llm.prompts import Question, build_judge_question, build_label_questions
from estkit.types import Turn

LABELS_BY_HEAD = {"satisfaction": SATISFACTIONS, "topic": ("billing", "outage")}


@pytest.mark.parametrize(
    ("answer", "expected_vector"),
    [
        ("Dissatisfied.", [1, 0, 0]),
        ("They are satisfied", [0, 0, 1]),
        ("neutral or satisfied", [0, 0, 0]),
        ("", [0, 0, 0]),
    ],
)
def test_generated_answer_must_name_exactly_one_candidate(answer, expected_vector):
    assert Question("", SATISFACTIONS).parse_answer(answer).tolist() == expected_vector


def test_english_prompts_match_training_format():
    history = [Turn("agent", "Hello,\n there"), Turn("customer", "a" * 200 + "b" + "c" * 200)]
    transcript = f"Agent: Hello, there\nCustomer: {'a' * 200} … {'c' * 200}\n\n"
    prefix = (
        "Label the customer's last message. A transition runs from their first message to it.\n"
        f"satisfaction: dissatisfied, neutral, satisfied\ntopic: billing, outage\n\n{transcript}"
    )
    assert build_label_questions(history, LABELS_BY_HEAD) == [
        Question(f"{prefix}Its satisfaction?", SATISFACTIONS, "satisfaction"),
        Question(f"{prefix}Its topic?", ("billing", "outage"), "topic"),
    ]
    assert build_judge_question(history, "anxiety") == Question(
        f"{transcript}Could the customer's last message fairly be read as showing urgency or impatience? "
        "Answer yes or no.",
        ("no", "yes"),
    )


def test_chinese_prompts_match_training_format():
    history = [Turn("agent", "您好"), Turn("customer", "ok")]
    assert build_label_questions(history, LABELS_BY_HEAD)[0] == Question(
        "请给客户的最后一条消息标注。情绪转移指从客户的第一条消息到这一条。\n"
        "满意度: 不满意、中性、满意\ntopic: billing、outage\n\n客服：您好\n客户：ok\n\n它的满意度是？",
        ("不满意", "中性", "满意"),
        "满意度",
    )
    assert build_judge_question(history, "anger") == Question(
        "客服：您好\n客户：ok\n\n客户的最后一条消息是否可以合理地理解为表达了愤怒？请回答是或否。", ("否", "是")
    )


def test_truncated_history_retains_first_customer_turn():
    turns = [Turn("customer" if index % 2 else "agent", str(index)) for index in range(20)]
    assert truncate_history(turns) == [turns[1], *turns[-HISTORY_TURN_COUNT:]]
    assert truncate_history(turns[: HISTORY_TURN_COUNT + 1]) == turns[1 : HISTORY_TURN_COUNT + 1]
