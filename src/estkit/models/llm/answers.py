"""Parses a generated answer. It is valid only if it asserts one candidate, so a negation or a hedge is invalid."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

logger = logging.getLogger(__name__)

_ALIASES_BY_CANDIDATE = {"是": ("是的", "yes"), "否": ("不是", "不是的", "不", "no")}
_NEGATIVE_CANDIDATES = ("no", "否")
# An allowlist, because no list of negations is complete: "hardly", "far from", "anything but", "谈不上".
_FILLER_WORDS = (
    "a an the it its it's this that they their they're he she customer customer's last message is are was feels "
    "seems appears to be shows expresses showing expressing i would say think final answer label very clearly "
    "客户 他 她 它 的 最后一条消息 这条消息 表达了 表现出 感到 是 为 很 非常 最终 答案 答案是 回答 回答是 标签"
)
_REASONING_END = r"</(?:think|thinking|thought|reasoning)>|\[/think\]"
_REASONING_START = r"<(?:think|thinking|thought|reasoning)>|\[think\]"
_CANDIDATE_MARKER = "\0"
_PADDING = r"""[ :*`#"'“”‘「」『』【】《》\[\]{}]*"""
_ASSERTION = rf"{_PADDING}{_CANDIDATE_MARKER}{_PADDING}"
_FIRST_CLAUSE = rf"[\n ]*{_ASSERTION}(?:$|[.!。\n,;(—]|(?:because|with|about)\b|因为)"
_LAST_SENTENCE = rf"[.!。\n]{_ASSERTION}[.!。\n `}}]*$"
_NEGATION = r"\W*(?:(?:no|not|nothing|never)\b|[不没否]|并[不非])"


def find_asserted_candidate(answer: str, candidates: Sequence[str], task: str = "") -> int | None:
    """Return the index of the candidate that `answer` asserts, or None if the answer is invalid.

    A valid answer mentions no other candidate outside its reasoning block. Its first clause or its last sentence
    consists of the candidate and filler words, such as "The customer is" or the name of the `task`.
    """
    text = re.split(_REASONING_END, _normalize_text(answer))[-1].strip()
    if re.search(_REASONING_START, text):
        return None
    pattern, index_by_name = _compile_vocabulary(tuple(candidates), task)
    indices = {index_by_name[word] for word in pattern.findall(text) if word in index_by_name}
    if len(indices) != 1:
        return None
    (index,) = indices
    text = pattern.sub(lambda match: _CANDIDATE_MARKER if match[0] in index_by_name else "", text)
    if first_clause := re.match(_FIRST_CLAUSE, text):
        is_retracted = candidates[index] not in _NEGATIVE_CANDIDATES and re.match(_NEGATION, text[first_clause.end() :])
        return None if is_retracted else index
    return index if re.search(_LAST_SENTENCE, text) else None


def log_invalid_answers(answer_count: int) -> None:
    """Log a warning if `answer_count`, the number of invalid answers, is not zero."""
    if answer_count:
        logger.warning("invalid language model answers, which give no label: %s", f"{answer_count:,}")


@lru_cache(maxsize=64)
def _compile_vocabulary(candidates: tuple[str, ...], task: str) -> tuple[re.Pattern[str], dict[str, int]]:
    """Return a pattern that matches the longest candidate name or filler word, and the candidate index of each name."""
    names = [(alias, index) for index, name in enumerate(candidates) for alias in _ALIASES_BY_CANDIDATE.get(name, ())]
    names += [(_normalize_text(name), index) for index, name in enumerate(candidates)]
    index_by_name = dict(names)
    words = filter(None, {*index_by_name, *_FILLER_WORDS.split(), _normalize_text(task)})
    alternatives = (_build_word_pattern(word, word in index_by_name) for word in sorted(words, key=len, reverse=True))
    return re.compile("|".join(alternatives)), index_by_name


def _build_word_pattern(word: str, is_candidate: bool) -> str:
    """Match `word` unless it is part of a longer one. Chinese has no delimiter, but 是 in 只是 is not a candidate."""
    if word.isascii():
        return rf"(?<![a-z0-9]){re.escape(word)}(?![a-z0-9])"
    return rf"(?<!\w){re.escape(word)}(?!\w)" if is_candidate and len(word) == 1 else re.escape(word)


def _normalize_text(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'").replace(_CANDIDATE_MARKER, "")
    return re.sub(r"(?:[^\S\n]|[_-])+", " ", re.sub(r" [-–] ", "—", text))
