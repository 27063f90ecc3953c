"""Finds people's names in English text, from the words around them and from word lists."""

import re
from collections.abc import Iterator
from enum import IntEnum

from estkit.text.lexicon import fold_word, is_dictionary_word, is_given_name, is_ordinary_word
from estkit.text.name_syntax import COMMON_WORDS, MAX_NAME_WORDS, NAME_MASK, NAME_PARTICLES, is_person_name
from estkit.text.signatures import CLOSING_PATTERN
from estkit.text.spans import Span


class Evidence(IntEnum):
    """How strongly the context indicates that a name follows."""

    NONE = 0
    """Accepts a capitalized given name."""
    WEAK = 1
    """After "it's" or a customer's "thanks". Also accepts a lowercase given name, or two unknown capitalized words."""
    MEDIUM = 2
    """After "I am" or an agent's "thanks". Also accepts one capitalized word that is unknown or an ambiguous name."""
    STRONG = 3
    """After "my name is" or a request for a name. Accepts all but ordinary words."""


_LETTER = r"(?:[^\W\d_\u2e80-\ua4ff]|[\u0300-\u036f])"
_ALPHANUMERIC_CHARACTER = r"[^\W\u2e80-\ua4ff]"
_NEXT_WORD = re.compile(
    rf"[ \u00a0]{{0,2}}({_LETTER}{{1,30}}+(?:(?:-|['’](?!s\b)){_LETTER}{{1,30}}+){{0,3}}+)(?!{_ALPHANUMERIC_CHARACTER})"
)
_CAPITALIZED_WORD = re.compile(r"[A-ZÀ-Þ](?<![A-Za-z0-9].)[a-zß-ÿ]+")
_PREVIOUS_WORD = re.compile(rf"(?!Mrs? |Ms |Dr )({_CAPITALIZED_WORD.pattern}) \Z")
_HONORIFICS = r"mr|mrs|ms|miss|mx|dr|prof|mister"
_FIELD_WORDS = r"account|acct|address|e-?mail|id|phone|pin|user(?:name)?|zip|name|number|member(?:ship)?|tel|dob"
_COMPANY_SUFFIXES = r"ltd|inc|llc|plc|corp|gmbh"
_NON_NAME_WORD = re.compile(f"{_HONORIFICS}|{_FIELD_WORDS}|{_COMPANY_SUFFIXES}")
_TOPONYM_PREFIXES = ("San ", "Santa ", "St. ", "St ", "Saint ", "Fort ", "Lake ", "Port ", "Hurricane ")
_DETERMINERS = (" the ", " a ", " my ", " your ", " some ", " these ")
_NON_PERSON_LOOKBEHIND = "".join(
    f"(?<!{word} )"
    for word in ("user", "product", "item", "brand", "company", "business", "file", "network", "domain", "store")
)
_NAME_CUE = re.compile(
    rf"""\b(?=[abcdefhimnoprstuw])(?:
        (?P<strong>(?=name|surname){_NON_PERSON_LOOKBEHIND}(?:sur)?name(?:\ on\ (?:the|my)\ \w+)?
            (?:\ ?[:=]|\ -|\ is:?|['’]?s|\ was|\ should\ be)
          | (?:under|in)\ the\ name(?:\ of)? | my\ name(?=\ (?!is\b|was\b|on\b|should\b|-))
          | (?:change|update|correct)\ (?:my|the)\ (?:\w+\ )?name\ to
          | (?:attn|attention|recipient|cardholder):)
      | (?P<title>(?:{_HONORIFICS})(?:\.|(?=\ )))
      | (?P<medium>i\ am|i['’]?m|this\ is|call\ me|(?:speaking|spoke|talked|chatting)\ (?:to|with)|named|(?:from|to|cc):
          | my\ (?:wife|husband|partner|son|daughter|mother|father|mum|mom|dad|sister|brother|friend),?)
      | (?P<greeting>(?:hi|hello|hey|dear|thanks|thank\ you|sorry|welcome|morning|afternoon|evening|okay|ok|bye),?)
      | it['’]?s|it\ is|under
    )(?![a-z](?<![.:=,].))""",
    re.VERBOSE,
)
_SIGN_OFF = re.compile(
    rf"(?:(?:^|[.!?] )[> ]{{0,6}}{CLOSING_PATTERN}(?:[,.!]?[ \r]{{0,3}}\n[\s>]{{0,9}}|(?P<inline>, | - ))"
    r"|(?P<dash>(?:^|(?<=[.!?] ))(?:-- ?\r?\n|[-–—~] ?)))(?=(?P<name>[^\n,|(]{2,50}?)[ .\r]{0,3}(?:$|[,|(]))",
    re.IGNORECASE | re.MULTILINE,
)
_VOCATIVE_PATTERN = re.compile(rf"{_CAPITALIZED_WORD.pattern}(?= ?[,.!?]|\Z)")
_VOCATIVE_PREFIXES = (", ", " you ", " that ", "day ", " moment ", " problem ", " information ", " patience ")
_SEGMENT_START = re.compile(r"(?:^|[,;:.!?/\n]|(?<!\[name)\]| -)\s{0,4}[\"“]?")
_ANSWER_PREFIX = re.compile(
    r"(?:(?:hi|hello|sure|yes|yeah|yep|ok|okay|oh|um|uh|of course|and|so|it['’]?s|it is|that['’]?s|that would be"
    rf"|i['’]?m|i am|this is|my|the|full|first|last|name|is|under|just|{_HONORIFICS})\s{{1,2}}){{0,6}}",
    re.IGNORECASE,
)
_SEGMENT_END = re.compile(r"\s{0,3}(?:$|[^\w\s']|\w*\d|\n|(?:and|here|speaking|is (?:the|my) name)\b)")
_SELF_INTRODUCTION = re.compile(r" (?:here|speaking)(?:[,.!]|$)")
_NAME_REQUEST = re.compile(
    rf"\b{_NON_PERSON_LOOKBEHIND}(?<!my )(?:sur|full|first|last)?name\b"
    r"|\bwho(?:m| am| is| do)\b.{0,30}(?:speak|chat|talk|call)"
)


def is_name_request(text: str) -> bool:
    """Return whether the agent message `text` asks for a name."""
    text = text.lower()
    return ("name" in text or "who" in text) and bool(_NAME_REQUEST.search(text))


def find_names(text: str, is_agent: bool, is_requested: bool) -> Iterator[Span]:
    """Yield the names in `text`. `is_requested` tells that it may answer a request for a name."""
    candidates = [
        *_iter_given_names(text),
        *_iter_cues(text, is_agent),
        *(_iter_vocatives(text) if is_agent else _iter_segments(text, is_requested)),
    ]
    for position, evidence in candidates:
        if span := _match_name(text, position, evidence):
            yield span
    if "\n" in text or "," in text[-50:] or "-" in text[-50:]:
        yield from _iter_sign_off_names(text)


def _match_name(text: str, position: int, evidence: Evidence) -> Span | None:
    """Return the name that starts at `position`, if its words are plausible given `evidence`."""
    matches = _match_name_words(text, position)
    if not matches or not _is_plausible_name([match[1] for match in matches], evidence):
        return None
    return Span(matches[0].start(1), matches[-1].end(), NAME_MASK)


def extend_name(text: str, start: int, end: int) -> Span:
    """Extend the name word `text[start:end]` over an unknown capitalized word on either side of it."""
    if (match := _NEXT_WORD.match(text, end)) and match[1][0].isupper() and _is_surname(match[1]):
        end = match.end()
    if (match := _PREVIOUS_WORD.search(text, max(0, start - 30), start)) and not is_dictionary_word(match[1]):
        start = match.start()
    return Span(start, end, NAME_MASK)


def _match_name_words(text: str, position: int) -> list[re.Match[str]]:
    """Match the consecutive words from `position` that can be part of a name."""
    matches: list[re.Match[str]] = []
    while len(matches) < MAX_NAME_WORDS and (match := _NEXT_WORD.match(text, position)):
        word, position = match[1], match.end()
        folded_word = fold_word(word)
        if folded_word in COMMON_WORDS or _NON_NAME_WORD.fullmatch(folded_word):
            break
        if len(word) == 1:
            if not (matches and word.isupper() and word != "I"):
                break
            position += text.startswith(".", position)
        elif not (_is_capitalized(word) or folded_word in NAME_PARTICLES or _is_surname(word)) or (
            len(matches) > 1 and folded_word not in NAME_PARTICLES and not _is_surname(word)
        ):
            break
        matches.append(match)
    while len(matches) > 1 and matches[-1][1] in NAME_PARTICLES and is_dictionary_word(matches[-1][1]):
        matches.pop()
    return matches


def _is_capitalized(word: str) -> bool:
    return word[0].isupper() and not word.isupper()


def _is_surname(word: str) -> bool:
    """Return whether `word` is unknown or an ambiguous name. In lowercase, "will" and "may" are verbs."""
    return len(word) > 1 and word not in ("will", "may") and not is_ordinary_word(word)


def _is_plausible_name(words: list[str], evidence: Evidence) -> bool:
    first_word = words[0]
    if evidence is Evidence.STRONG:
        return any(map(_is_surname, words)) or len(words) > 1
    if is_given_name(first_word):
        return True
    if not _is_capitalized(first_word) or not _is_surname(first_word):
        return len(words) > 1 and all(map(_is_surname, words)) and evidence is Evidence.MEDIUM
    has_surname = len(words) > 1 and _is_capitalized(words[-1]) and _is_surname(words[-1])
    return evidence is Evidence.MEDIUM or (evidence is Evidence.WEAK and has_surname)


def _iter_given_names(text: str) -> Iterator[tuple[int, Evidence]]:
    for match in _CAPITALIZED_WORD.finditer(text):
        if is_given_name(match[0]) and not text.endswith(_TOPONYM_PREFIXES + _DETERMINERS, 0, match.start()):
            yield match.start(), Evidence.NONE


def _iter_cues(text: str, is_agent: bool) -> Iterator[tuple[int, Evidence]]:
    # U+0130 is the only character whose lowercase form is longer.
    for cue in _NAME_CUE.finditer(text.replace("İ", "I").lower()):
        if cue["strong"] or (cue["title"] and cue[0] != "miss"):
            yield cue.end(), Evidence.STRONG
        elif cue["medium"] or cue["title"] or (cue["greeting"] and is_agent):
            yield cue.end(), Evidence.MEDIUM
        else:
            yield cue.end(), Evidence.WEAK


def _iter_vocatives(text: str) -> Iterator[tuple[int, Evidence]]:
    """Yield the unknown capitalized words with which an agent starts or ends a sentence: "One moment, Keoni."."""
    for match in _VOCATIVE_PATTERN.finditer(text):
        is_sentence_start = match.start() == 0 and text.startswith(",", match.end())
        is_sentence_end = text.endswith(_VOCATIVE_PREFIXES, 0, match.start())
        if (is_sentence_start or is_sentence_end) and not is_dictionary_word(match[0]):
            yield match.start(), Evidence.MEDIUM


def _iter_segments(text: str, is_requested: bool) -> Iterator[tuple[int, Evidence]]:
    """Yield the start of each clause that consists of a name, or that starts with a full name after a request."""
    for segment in _SEGMENT_START.finditer(text):
        position = segment.end()
        if is_requested and (prefix := _ANSWER_PREFIX.match(text, position)):
            position = prefix.end()
        if matches := _match_name_words(text, position):
            is_full_name = len(matches) > 1 and all(_is_surname(match[1]) for match in matches)
            is_complete = _SEGMENT_END.match(text, matches[-1].end())
            if is_requested and (is_complete or is_full_name):
                yield position, Evidence.STRONG
            elif is_complete and _SELF_INTRODUCTION.match(text, matches[-1].end()):
                yield position, Evidence.MEDIUM
            elif is_complete:
                yield position, Evidence.WEAK


def _iter_sign_off_names(text: str) -> Iterator[Span]:
    for sign_off in _SIGN_OFF.finditer(text):
        name = sign_off["name"]
        if sign_off["inline"] or sign_off["dash"]:
            is_name = is_person_name(name) and all(map(_is_surname, name.split()[:1]))
        else:
            is_name = is_person_name(name) or (is_person_name(name, True) and all(map(_is_surname, name.split())))
        if is_name and NAME_MASK not in name:
            yield Span(sign_off.end("name") - len(name.lstrip()), sign_off.end("name"), NAME_MASK)
