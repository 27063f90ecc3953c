import pytest

from estkit.labels import CHINESE_NAMES, EMOTIONS, SATISFACTIONS, TASKS, TRANSITIONS
from estkit.models.llm.answers import find_asserted_candidate

CHINESE_SATISFACTIONS = ("不满意", "中性", "满意")
LABEL_SETS = [
    *TASKS.values(),
    *([CHINESE_NAMES[label] for label in labels] for labels in TASKS.values()),
    ("no", "yes"),
    ("否", "是"),
    ("1", "10", "c++", "v1.2", "a"),
]


@pytest.mark.parametrize("candidates", LABEL_SETS)
@pytest.mark.parametrize(
    "template",
    [
        "{}", "\n{}.", "**{}**", "“{}”。", "Answer: {}", "答案：{}", '{{"label": "{}"}}',
        "{}, because they wrote so", "{} - see the text", "They wrote twice.\nFinal answer: {}.",
        "<think>not {0} or anger</think>\n{0}", "Perhaps neutral.</think>{}",
    ],
)  # fmt: skip
def test_asserted_candidate_is_found(candidates, template):
    for index, candidate in enumerate(candidates):
        assert find_asserted_candidate(template.format(candidate), candidates) == index


@pytest.mark.parametrize("candidates", LABEL_SETS)
@pytest.mark.parametrize(
    "template",
    [
        "not {}", "They aren't {}.", "hardly {}", "far from {}", "anything but {}", "non-{}", "{}?", "{}: false",
        "It is not, I think, {}", "不太{}", "并非{}", "没有{}", "谈不上{}", "<think>{}", "<think>Hm.\n{}.",
        "<think>{}</think>",
    ],
)  # fmt: skip
def test_negated_candidate_or_reasoning_is_invalid(candidates, template):
    for candidate in candidates:
        assert find_asserted_candidate(template.format(candidate), candidates) is None


@pytest.mark.parametrize(
    ("answer", "candidates", "expected_candidate"),
    [
        ("不是", ("否", "是"), "否"),
        ("不是的。", ("否", "是"), "否"),
        ("是的", ("否", "是"), "是"),
        ("否，客户只是在提问。", ("否", "是"), "否"),
        ("是否", ("否", "是"), None),
        ("是或否", ("否", "是"), None),
        ("可能是", ("否", "是"), None),
        ("No, not at all.", ("no", "yes"), "no"),
        ("No doubt", ("no", "yes"), None),
        ("no, yes", ("no", "yes"), None),
        ("满意度是：不满意", CHINESE_SATISFACTIONS, "不满意"),
        ("不是很满意", CHINESE_SATISFACTIONS, None),
        ("The customer is satisfied with the reply.", SATISFACTIONS, "satisfied"),
        ("dis-satisfied", SATISFACTIONS, None),
        ("Satisfied, not really", SATISFACTIONS, None),
        ("No emotion.", EMOTIONS, "no_emotion"),
        ("no anger", EMOTIONS, None),
        ("Neutral-to-negative", TRANSITIONS, "neutral_to_negative"),
    ],
)
def test_answer_is_read_correctly_or_invalid(answer, candidates, expected_candidate):
    index = find_asserted_candidate(answer, candidates, "满意度")
    assert (None if index is None else candidates[index]) == expected_candidate
