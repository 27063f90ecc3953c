"""Looks words up in the lists that tell English names from other words."""

import unicodedata
from functools import cache
from importlib.resources import files
from typing import Literal

from estkit.text.name_syntax import COMMON_WORDS

_INFLECTION_RULES = (("s", ""), ("ed", ""), ("ed", "e"), ("ing", ""), ("ing", "e"), ("ly", ""))
_DERIVATION_SUFFIXES = ("tion", "tions", "ment", "ness", "ing", "ably", "ously", "fully", "ally", "able", "ial")
_MIN_STEM_LENGTH = 4


def fold_word(word: str) -> str:
    """Return `word` in lowercase, without diacritics."""
    if word.isascii():
        return word.lower()
    characters = unicodedata.normalize("NFKD", word.replace("’", "'").lower())
    return "".join(character for character in characters if not unicodedata.combining(character))


@cache
def load_word_list(name: Literal["given_names", "ambiguous_names", "dictionary"]) -> frozenset[str]:
    """Load a list of lowercase words. `ambiguous_names` are also words or places, such as "mark" and "austin"."""
    return frozenset((files("estkit.text") / "word_lists" / f"{name}.txt").read_text("utf-8").split())


def is_given_name(word: str) -> bool:
    """Return whether `word` is a frequent given name that is not also an ordinary word."""
    return fold_word(word).partition("-")[0] in load_word_list("given_names")


def is_ambiguous_name(word: str) -> bool:
    """Return whether `word` is both a frequent name and an ordinary word or a place."""
    return fold_word(word) in load_word_list("ambiguous_names")


def is_ordinary_word(word: str) -> bool:
    """Return whether `word` is a dictionary word that is not also a frequent name."""
    return is_dictionary_word(word) and not is_ambiguous_name(word)


def is_dictionary_word(word: str) -> bool:
    """Return whether `word` is an ordinary English word, an inflection of one, or a compound of them."""
    word, dictionary = fold_word(word), load_word_list("dictionary")
    if word in dictionary or word in COMMON_WORDS or word in load_word_list("ambiguous_names"):
        return True
    if "-" in word:
        return all(len(part) < 2 or is_dictionary_word(part) for part in word.split("-"))
    if word.endswith(("n't", "'ll", "'re", "'ve", "'d", "'m")) or (
        len(word) > 8 and word.endswith(_DERIVATION_SUFFIXES)
    ):
        return True
    return word not in load_word_list("given_names") and any(
        word.endswith(suffix)
        and len(stem := word.removesuffix(suffix) + stem_suffix) >= _MIN_STEM_LENGTH
        and stem in dictionary
        for suffix, stem_suffix in _INFLECTION_RULES
    )
