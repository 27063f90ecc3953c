"""Extracts the terms of English and Chinese text: content words, and pairs of adjacent words."""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from Stemmer import Stemmer

from estkit.text.normalization import normalize_text
from estkit.types import Dialogue

_MAX_DIALOGUE_CHARACTERS = 2000
_MAX_MESSAGE_CHARACTERS = 10_000
_MAX_WORD_CHARACTERS = 24
_HAN_RUN = re.compile(r"([\u3400-\u9fff]+)")
_TOKEN = re.compile(r"[^\W_]+(?:'[a-z]+)?|[^\w\s-]")
_BRACKETED_WORD = re.compile(r"\[\w{1,8}\]")  # An emoticon or a placeholder.
_CONTENT_WORD = re.compile(r"\d?[^\W\d_]+(?:'[a-z]+)?\d?")
# Modifiers are terms only as part of a pair. A negation precedes its content word, and a particle may also follow it.
_NEGATIONS = frozenset(
    """no not never without cannot can't cant won't wont don't dont doesn't doesnt didn't didnt isn't isnt wasn't
    haven't hasn't couldn't wouldn't unable 不 没 未 无 没有 无法 不能 没法 乱""".split()  # noqa: SIM905
)
_PARTICLES = frozenset({"up", "down", "out", "off", "back", "不了", "不上", "上"})


class _Word(NamedTuple):
    """A token that is not a stop word. Without `is_content` it is a modifier, which only forms pairs: "no signal"."""

    token: str
    stem: str
    is_content: bool
    is_han: bool


def normalize_message(text: str) -> str:
    """Return the new text of a message in the form in which terms and phrases are matched."""
    return normalize_text(text).replace("’", "'")


def extract_terms(normalized_text: str) -> dict[str, str]:
    """Return the surface form of each term in `normalized_text` by key. A pair's key is two stems and a space."""
    terms: dict[str, str] = {}
    previous = None
    for word in map(_analyze_token, _split_tokens(normalized_text)):
        if word:
            if word.is_content:
                terms[word.stem] = word.token
            if previous and (word.is_content or (previous.is_content and word.token in _PARTICLES)):
                separator = "" if word.is_han or previous.is_han else " "
                terms[f"{previous.stem} {word.stem}"] = f"{previous.token}{separator}{word.token}"
        previous = word
    return terms


def extract_dialogue_terms(dialogue: Dialogue) -> dict[str, str]:
    """Return the terms in the first `_MAX_DIALOGUE_CHARACTERS` of the customer's new text."""
    terms: dict[str, str] = {}
    remaining_characters = _MAX_DIALOGUE_CHARACTERS
    for _, turn in dialogue.iter_customer_turns():
        text = normalize_message(turn.text[:_MAX_MESSAGE_CHARACTERS])
        terms |= extract_terms(text[:remaining_characters])
        remaining_characters -= len(text)
        if remaining_characters <= 0:
            break
    return terms


def _split_tokens(text: str) -> list[str]:
    if "[" in text:
        text = _BRACKETED_WORD.sub(".", text)
    if text.isascii() or len(segments := _HAN_RUN.split(text)) == 1:
        return _TOKEN.findall(text)
    import rjieba  # Loads its dictionary, which English text does not need.

    tokens = []
    for index, segment in enumerate(segments):
        tokens += rjieba.cut(segment) if index % 2 else _TOKEN.findall(segment)
    return tokens


@lru_cache(maxsize=100_000)
def _analyze_token(token: str) -> _Word | None:
    """Return None for a stop word, a number or punctuation."""
    is_han, stop_words = bool(_HAN_RUN.match(token)), _load_stop_words()
    if token in _NEGATIONS or token in _PARTICLES:
        return _Word(token, token, False, is_han)
    if is_han:
        import rjieba

        # The segmenter joins unknown sequences of function words. Its tag "nt" is the name of an organization.
        is_stop_word = token in stop_words or (len(token) > 2 and stop_words.issuperset(token))
        return None if is_stop_word or rjieba.tag(token) == [(token, "nt")] else _Word(token, token, True, True)
    is_word = 1 < len(token) <= _MAX_WORD_CHARACTERS and _CONTENT_WORD.fullmatch(token)
    return _Word(token, stem, True, False) if is_word and (stem := _stem_word(token)) not in stop_words else None


def _stem_word(word: str) -> str:
    return str(Stemmer("english", 0).stemWord(word))  # An instance is not thread-safe.


@cache
def _load_stop_words() -> frozenset[str]:
    lines = Path(__file__).with_name("stop_words.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(_stem_word(word) for line in lines if not line.startswith("#") for word in line.split())
