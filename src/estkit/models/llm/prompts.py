"""Builds the prompts. Each starts with the candidate labels and the history, so that prompts share a prefix."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from estkit.labels import CHINESE_NAMES
from estkit.models.llm.answers import find_asserted_candidate
from estkit.types import AGENT, CUSTOMER, Role, Turn

MAX_MESSAGE_CHARACTERS = 400


class Question(NamedTuple):
    """A prompt, its valid answers, and the name of its task in the prompt."""

    prompt: str
    candidates: tuple[str, ...]
    task: str = ""

    def parse_answer(self, answer: str) -> np.ndarray:
        """Return the generated `answer` as a one-hot vector, or as zeros unless it asserts exactly one candidate."""
        asserted_index = find_asserted_candidate(answer, self.candidates, self.task)
        return np.array([index == asserted_index for index in range(len(self.candidates))], np.float32)


class _PromptTemplate(NamedTuple):
    """The prompt text of one language. The shipped generative adapter was trained on these exact strings."""

    prefix_by_role: Mapping[Role, str]
    list_separator: str
    label_instruction: str
    label_question: str
    judge_question: str
    judge_candidates: tuple[str, str]
    description_by_emotion: Mapping[str, str]
    task_names: Mapping[str, str]
    label_names: Mapping[str, str]


_ENGLISH_TEMPLATE = _PromptTemplate(
    prefix_by_role={CUSTOMER: "Customer: ", AGENT: "Agent: "},
    list_separator=", ",
    label_instruction="Label the customer's last message. A transition runs from their first message to it.",
    label_question="Its {task}?",
    judge_question="Could the customer's last message fairly be read as showing {description}? Answer yes or no.",
    judge_candidates=("no", "yes"),
    description_by_emotion={
        "no_emotion": "no emotion",
        "worry": "worry that something bad may happen",
        "anxiety": "urgency or impatience",
        "disappointment": "disappointment",
        "anger": "anger",
        "insult": "abuse, such as swearing or name-calling",
        "gratitude": "thanks or praise",
    },
    task_names={},
    label_names={},
)
_CHINESE_TEMPLATE = _PromptTemplate(
    prefix_by_role={CUSTOMER: "客户：", AGENT: "客服："},
    list_separator="、",
    label_instruction="请给客户的最后一条消息标注。情绪转移指从客户的第一条消息到这一条。",
    label_question="它的{task}是？",
    judge_question="客户的最后一条消息是否可以合理地理解为表达了{description}？请回答是或否。",
    judge_candidates=("否", "是"),
    description_by_emotion={
        "no_emotion": "没有情绪的陈述或提问",
        "worry": "对坏事可能发生的担忧",
        "anxiety": "着急或不耐烦",
        "disappointment": "失望",
        "anger": "愤怒",
        "insult": "辱骂",
        "gratitude": "感谢或称赞",
    },
    task_names={"emotion": "情绪", "transition": "情绪转移", "satisfaction": "满意度"},
    label_names=CHINESE_NAMES,
)


def build_label_questions(history: Sequence[Turn], labels_by_head: Mapping[str, Sequence[str]]) -> list[Question]:
    """Return one question per head of `labels_by_head`, about the last turn of `history`."""
    template, transcript = _format_transcript(history)
    candidates_by_task = {
        template.task_names.get(head, head): tuple(template.label_names.get(label, label) for label in labels)
        for head, labels in labels_by_head.items()
    }
    candidate_lines = "\n".join(
        f"{task}: {template.list_separator.join(candidates)}" for task, candidates in candidates_by_task.items()
    )
    prefix = f"{template.label_instruction}\n{candidate_lines}\n\n{transcript}\n\n"
    return [
        Question(prefix + template.label_question.format(task=task), candidates, task)
        for task, candidates in candidates_by_task.items()
    ]


def build_judge_question(history: Sequence[Turn], emotion: str) -> Question:
    """Return the question whether `emotion` is plausible for the last turn. The candidates are (no, yes)."""
    template, transcript = _format_transcript(history)
    question = template.judge_question.format(description=template.description_by_emotion[emotion])
    return Question(f"{transcript}\n\n{question}", template.judge_candidates)


def _format_transcript(history: Sequence[Turn]) -> tuple[_PromptTemplate, str]:
    """Return the template for the language of `history`, and the transcript with one line per turn."""
    texts = [_truncate_text(" ".join(turn.text.split())) for turn in history]
    template = _CHINESE_TEMPLATE if re.search("[\u4e00-\u9fff]", "".join(texts)) else _ENGLISH_TEMPLATE
    lines = (template.prefix_by_role[turn.role] + text for turn, text in zip(history, texts, strict=True))
    return template, "\n".join(lines)


def _truncate_text(text: str) -> str:
    half_length = MAX_MESSAGE_CHARACTERS // 2
    return text if len(text) <= MAX_MESSAGE_CHARACTERS else f"{text[:half_length]} … {text[-half_length:]}"
