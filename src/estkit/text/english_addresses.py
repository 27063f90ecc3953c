"""Finds street addresses in English text."""

import re
from collections.abc import Iterator

from estkit.text.lexicon import is_dictionary_word, is_ordinary_word
from estkit.text.spans import ADDRESS_MASK, Span

_STOP_WORDS = (
    "a|i|the|an|and|or|but|so|to|of|in|on|at|by|for|from|with|is|are|was|be|it|its|my|your|our|you|we|they|this|that"
    "|not|no|if|as|do|can|will|have|has|please|thanks?|ok|okay|down|up|off|across|along|per|each|other|different|same"
    "|separate|more|way"
)
_MEASUREMENT_UNITS = (
    r"(?:sec|second|min|minute|hr|hour|day|night|week|month|year|mile|km|block|time|star|dollar|item|point|inch|stop)s?"
    r"|[kmgt]b|am|pm|percent|people|hard|usb|flash"
)
_FIELD_LABELS = r"e-?mail|phone|tel|name|username|id|zip"
_ADDRESS_WORD = (
    rf"(?!(?:{_STOP_WORDS}|{_MEASUREMENT_UNITS}|{_FIELD_LABELS})\b)"
    rf"(?:\d{{1,3}}(?:st|nd|rd|th)|[a-zà-ÿ][a-zà-ÿ'’-]{{0,24}}+)(?!\d)"
)
_HOUSE_NUMBER = r"(?<![\w$£€.])(?<!\d[:/,-])\d{1,6}[a-z]?(?:[-/]\d{1,4})?"
_ADDRESS_UNIT = (
    r"(?:(?:apt|apartment|suite|ste|unit|flat|floor|room|bldg|building)\.? ?#?|#) ?(?:\d{1,5}[a-z]?|[a-z]\d{0,4})\b"
)
_UK_OR_CANADIAN_POSTCODE = r"(?:[a-z]{1,2}\d[a-z\d]? \d[abd-hjlnp-uw-z]{2}|[a-z]\d[a-z] ?\d[a-z]\d)\b"
_SEPARATOR = r"[,\s]{1,4}"
_LOCALITY = (
    rf"(?:(?:\.?{_SEPARATOR}(?:[ns][ew]?|[ew]))?\.?{_SEPARATOR}{_ADDRESS_UNIT}){{0,3}}"
    rf"(?:(?:\.?{_SEPARATOR}{_ADDRESS_WORD}){{0,5}}(?:{_SEPARATOR}(?:in|or|ok|id))?{_SEPARATOR}"
    rf"(?P<postcode>\d{{4,5}}(?:-\d{{4}})?\b|{_UK_OR_CANADIAN_POSTCODE})"
    rf"|(?:,? {{1,2}}(?-i:(?=[A-Z])){_ADDRESS_WORD}){{0,4}})"
)
_STREET_TYPES = r"street|avenue|ave?|road|rd|boulevard|blvd|lane|ln|crescent|terrace|parkway|pkwy|highway|hwy|mews"
_AMBIGUOUS_STREET_TYPES = (
    r"st|drive|dr|court|ct|place|pl|way|close|circle|cir|square|sq|gardens|grove|trail|row|walk|hill|park|plaza|loop"
    r"|alley|heights|view|green|rise|parade|quay|wharf"
)
_STREET_ADDRESS = re.compile(
    rf"\b(?:{_ADDRESS_UNIT}{_SEPARATOR})?(?=\d)(?P<number>{_HOUSE_NUMBER}),? {{1,2}}"
    rf"(?P<street>(?:{_ADDRESS_WORD}\.? {{1,2}}){{1,4}}?)"
    rf"(?:{_STREET_TYPES}|(?P<ambiguous>{_AMBIGUOUS_STREET_TYPES}))\b(?: (?:{_STREET_TYPES})\b)?{_LOCALITY}",
    re.IGNORECASE,
)
_INTRODUCED_ADDRESS = re.compile(
    rf"(?:{_ADDRESS_UNIT}{_SEPARATOR})?{_HOUSE_NUMBER},?(?-i: The)?"
    rf"(?P<street>(?: {{1,2}}{_ADDRESS_WORD}){{1,4}}){_LOCALITY}",
    re.IGNORECASE,
)
_POSTAL_ADDRESS = re.compile(
    rf"\b(?:(?i:p\.? ?o\.? box \d{{1,6}}{_LOCALITY})|(?=[A-Z]\w{{1,3}} ?\d[A-Z])(?i:{_UK_OR_CANADIAN_POSTCODE})"
    r"|(?:[A-Z][a-z]{1,20} ){0,2}[A-Z][a-z]{1,20}, ?(?!ID)[A-Z]{2},? \d{5}(?:-\d{4})?\b"
    r"|[A-ZÄÖÜ][a-zäöüß]{2,24}(?:straße|strasse|straat|weg|platz) \d{1,4}[a-z]?\b)"
)
_ADDRESS_CUE = re.compile(
    r"\b(?:address(?: is| was| to| should be)?|(?:live|living|located) (?:at|on)|moved to"
    r"|(?:ship|send|sent|deliver|mail)(?:p?ed)?(?: it| them| this)? to)[:,\s]{1,4}(?=\d|apt|flat|unit)",
    re.IGNORECASE,
)
_ANSWER_START = re.compile(r"(?:^|[,:.\n] ?|\b(?:is|it['’]?s) )\s{0,2}(?=\d|apt|flat|unit)", re.IGNORECASE)
_ADDRESS_REQUEST = re.compile(r"(?<!mail )(?<!ip )\baddress\b|\bwhere\b.{0,30}(?:live|located|ship|send|deliver)")
_POSTCODE_REQUEST = re.compile(r"\b(?:zip|post(?:al)?) ?code\b")
# A whole message that is one line of an address: a unit, or a postcode before or after its town.
_ADDRESS_LINE = re.compile(
    rf"{_ADDRESS_UNIT}{_LOCALITY}\.?"
    rf"|(?P<town>(?:{_ADDRESS_WORD}{_SEPARATOR}){{0,4}}(?:\d{{4,5}}(?:-\d{{4}})?|{_UK_OR_CANADIAN_POSTCODE})"
    rf"(?:{_SEPARATOR}{_ADDRESS_WORD}){{0,4}})\.?",
    re.IGNORECASE,
)
_ZIP_PLUS_FOUR = re.compile(r"(?<!\d)\d{5}-\d{4}(?![\w@]|-\d)")
_LETTER_RUN = re.compile(r"[^\W\d_]+")
_DIGIT_PATTERN = re.compile(r"\d")


def is_address_request(text: str) -> bool:
    """Return whether the agent message `text` asks for a street address."""
    text = text.lower()
    if "code" in text and _POSTCODE_REQUEST.search(text):
        return True
    return ("address" in text or "where" in text) and bool(_ADDRESS_REQUEST.search(text))


def find_addresses(text: str, is_requested: bool) -> Iterator[Span]:
    """Yield the street addresses in `text`. `is_requested` tells that it may answer a request for one."""
    if is_requested or _DIGIT_PATTERN.search(text):
        yield from (Span(*match.span(), ADDRESS_MASK) for match in _iter_matches(text, is_requested))


def find_zip_plus_four_addresses(text: str, is_requested: bool) -> list[Span]:
    """Return the addresses in `text` that end with a ZIP+4 code, which `mask_contact_details` would mask as [num]."""
    end_offsets = {match.end() for match in _ZIP_PLUS_FOUR.finditer(text)}
    return [span for span in find_addresses(text, is_requested) if span.end in end_offsets] if end_offsets else []


def _iter_matches(text: str, is_requested: bool) -> Iterator[re.Match[str]]:
    if is_requested and (line := _ADDRESS_LINE.fullmatch(text, len(text) - len(text.lstrip()), len(text.rstrip()))):
        words = _LETTER_RUN.findall(line["town"] or "")
        if not words or not all(map(is_ordinary_word, words)):
            yield line
    for match in _STREET_ADDRESS.finditer(text):
        if not match["ambiguous"] or len(match["number"]) > 2 or _is_toponym(match):
            yield match
    yield from _POSTAL_ADDRESS.finditer(text)
    for cue in [*_ADDRESS_CUE.finditer(text), *(_ANSWER_START.finditer(text) if is_requested else ())]:
        address = _INTRODUCED_ADDRESS.match(text, cue.end())
        if address and (_is_toponym(address) or _STREET_ADDRESS.match(text, cue.end())):
            yield address


def _is_toponym(address: re.Match[str]) -> bool:
    """Return whether `address` has a postcode, or a street word that is capitalized or not an ordinary word."""
    words = address["street"].replace(".", " ").split()
    return bool(address["postcode"]) or any(word.istitle() or not is_dictionary_word(word) for word in words)
