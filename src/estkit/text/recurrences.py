"""Remembers the names and addresses of one dialogue, and finds where they recur."""

import re
from collections.abc import Iterator

from estkit.text.english_names import extend_name
from estkit.text.lexicon import fold_word, is_ambiguous_name, is_dictionary_word
from estkit.text.name_syntax import CHINESE_SURNAME, CHINESE_TITLE, COMMON_WORDS, NAME_MASK, NAME_PARTICLES
from estkit.text.spans import ADDRESS_MASK, MASK_PATTERN, Span

_HAN_RANGE = r"\u3400-\u9fff"
_LETTER = rf"(?:[^\W\d_{_HAN_RANGE}]|[\u0300-\u036f])"
# A mask is a token of its own, so that a customer called "User" does not match inside "[user]".
_NAME_TOKEN = re.compile(rf"{MASK_PATTERN}|(?:[OoDd]['’](?=\w\w))?{_LETTER}++(?:['’]t\b)?")
_ADDRESS_TOKEN = re.compile(rf"{MASK_PATTERN}|[{_HAN_RANGE}]|[^\W_{_HAN_RANGE}]+")
_USERNAME_PATTERN = re.compile(r"(?<![A-Za-z0-9_.])(?=[A-Za-z_.]{3,30}\d)[A-Za-z0-9_.]{4,40}(?<!\.)")
_HAN_RUN = re.compile(f"[{_HAN_RANGE}]+")
_SURNAME_PATTERN = re.compile(CHINESE_SURNAME)
_CHINESE_TITLE = re.compile(rf"{CHINESE_TITLE}\Z")
_FORMS_OF_ADDRESS = ("{}先生", "{}女士", "{}小姐", "{}老师", "{}师傅", "{}总", "{}哥", "{}姐", "小{}", "老{}")
_NON_NAME_WORDS = COMMON_WORDS | NAME_PARTICLES | {"mr", "mrs", "ms", "miss", "dr", "the", "unknown", "guest", "user"}
_MODAL_QUESTION = re.compile(r"(?:Will|May) (?:I|you|we|it|this|that|the|my|they|be|do)\b")
_MAX_HAN_NAME_LENGTH = 6
_MIN_USERNAME_PART_LENGTH = 4
_LATIN_NGRAM_LENGTH, _HAN_NGRAM_LENGTH = 2, 4


class RecurrenceFinder:
    """An index of the words of known names, and of the token n-grams of known addresses."""

    def __init__(self) -> None:
        self._name_words: set[str] = set()
        self._han_names: set[str] = set()
        self._address_ngrams: set[tuple[str, ...]] = set()

    def add_name(self, name: str) -> None:
        """Index each word of `name`. A Chinese name also recurs as its given name, or as its surname with a title."""
        words = {fold_word(token) for token in _NAME_TOKEN.findall(name) if len(token) > 1 and token[0] != "["}
        self._name_words |= words - _NON_NAME_WORDS
        for han_name in _HAN_RUN.findall(name):
            variants = [han_name[:_MAX_HAN_NAME_LENGTH]]
            if surname := _SURNAME_PATTERN.match(han_name):
                variants += (form.format(surname[0]) for form in _FORMS_OF_ADDRESS)
                variants.append(_CHINESE_TITLE.sub("", han_name[surname.end() :]))
            self._han_names.update(variant for variant in variants if len(variant) > 1)

    def add_address(self, address: str) -> None:
        """Index the token n-grams of `address`, or its only token if that is a postcode or a house name."""
        tokens = list(map(fold_word, _ADDRESS_TOKEN.findall(address)))
        if len(tokens) == 1 and len(tokens[0]) > 3 and tokens[0][0] != "[" and not is_dictionary_word(tokens[0]):
            self._address_ngrams.add((tokens[0],))
        length = _HAN_NGRAM_LENGTH if _HAN_RUN.search(address) else _LATIN_NGRAM_LENGTH
        for index in range(len(tokens) - length + 1):
            ngram = tuple(tokens[index : index + length])
            if not any(token in _NON_NAME_WORDS or token[0] == "[" for token in ngram):
                self._address_ngrams.add(ngram)

    def find_spans(self, text: str) -> Iterator[Span]:
        """Yield the occurrences in `text` of the indexed names and addresses."""
        if self._name_words:
            yield from self._iter_latin_names(text)
        if self._han_names:
            yield from self._iter_han_names(text)
        if self._address_ngrams:
            yield from self._iter_addresses(text)

    def _iter_latin_names(self, text: str) -> Iterator[Span]:
        folded_text = fold_word(text)
        if not (words := {word for word in self._name_words if word in folded_text}):
            return
        tokens = [token for token in _NAME_TOKEN.finditer(text) if fold_word(token[0]) in words]
        start_offsets, end_offsets = {token.start() for token in tokens}, {token.end() for token in tokens}
        for token in tokens:
            has_adjacent_name = token.end() + 1 in start_offsets or token.start() - 1 in end_offsets
            if has_adjacent_name or _is_used_as_name(token):
                yield extend_name(text, *token.span())
        for username in _USERNAME_PATTERN.finditer(text):
            if any(len(word) >= _MIN_USERNAME_PART_LENGTH and word in username[0].lower() for word in words):
                yield Span(*username.span(), "[user]")

    def _iter_han_names(self, text: str) -> Iterator[Span]:
        for name in self._han_names:
            start = text.find(name)
            while start >= 0:
                yield Span(start, start + len(_CHINESE_TITLE.sub("", name) or name), NAME_MASK)
                start = text.find(name, start + len(name))

    def _iter_addresses(self, text: str) -> Iterator[Span]:
        matches = list(_ADDRESS_TOKEN.finditer(text))
        tokens = tuple(fold_word(match[0]) for match in matches)
        for length in (1, _LATIN_NGRAM_LENGTH, _HAN_NGRAM_LENGTH):
            for index in range(len(tokens) - length + 1):
                if tokens[index : index + length] in self._address_ngrams:
                    yield Span(matches[index].start(), matches[index + length - 1].end(), ADDRESS_MASK)


def _is_used_as_name(token: re.Match[str]) -> bool:
    """Return whether `token` is a name here. A name such as Bill or Price requires a capital or a vocative position."""
    if not is_dictionary_word(token[0]):
        return True
    if token[0].istitle():
        return not _MODAL_QUESTION.match(token.string, token.start())
    preceding_text = token.string[max(0, token.start() - 12) : token.start()].lower().rstrip(", ")
    return is_ambiguous_name(token[0]) and preceding_text.endswith(("thanks", "thank you", "sorry", "hi", "hello"))
