"""Masks long numbers, e-mail addresses, links and @handles, which need no dialogue context."""

import re

MIN_DIGITS = 7

_DIGIT_CHARACTERS = r"\d〇零幺一二两三四五六七八九⓪①-⑨"
_DIGIT = f"[{_DIGIT_CHARACTERS}]"
_SPACE = r"[ \t\u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]"
_DASH = r"[-\u2010-\u2015\u2043\u2212\ufe58\ufe63\uff0d\u30fc]"
# Soft hyphens, zero-width and bidirectional controls, and the marks of keycap emoji.
_FORMAT_CHARACTER = r"[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\ufe0f\u20e3]"
# Chinese has no word delimiter, so an address in Chinese text consists of the letters of other scripts.
_LETTER_RANGES = r"A-Za-zÀ-ÖØ-öø-\u02af\u0300-\u052f\u0620-\u064a\u1e00-\u1effＡ-Ｚａ-ｚ"
_WORD_RANGES = f"{_LETTER_RANGES}0-9０-９"
_URL_CHARACTER = r"[A-Za-z0-9\-._~:/?#@!$&*+;=%]"
_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:1[0-2]|0?[1-9])", r"(?:3[01]|[12]\d|0?[1-9])"
_DIGIT_WORD = r"(?:zero|oh|one|two|three|four|five|six|seven|eight|nine)"

LINK = re.compile(
    rf"(?:https?://|www\.){_URL_CHARACTER}+"
    rf"|(?<![A-Za-z0-9.@-])(?:[a-z0-9-]{{1,63}}\.){{1,5}}(?:com|cn|net|org|io|co|me|ly|uk|tw|hk)/{_URL_CHARACTER}*",
    re.IGNORECASE,
)
_LOCAL_PART = rf"[{_WORD_RANGES}._%+\-\u2010\u2011\u00ad\u200b-\u200d\u2060．＿]"
EMAIL = re.compile(
    rf"(?<!{_LOCAL_PART})(?:{_LOCAL_PART}++(?:['’]{_LOCAL_PART}++){{0,2}}{_SPACE}?[@＠﹫]{_SPACE}?|[@＠﹫])"
    rf"{_FORMAT_CHARACTER}?[{_WORD_RANGES}\u2010\u2011-]++(?:[.．。][{_WORD_RANGES}\u2010\u2011-]++)*[.．。][{_LETTER_RANGES}]{{2,}}"
)
# Chinese has no word delimiter: if a handle is directly followed by text, only its first four characters match.
HANDLE = re.compile(
    r"[@＠](?![\d.]{1,5}(?:[ap]m)?\b)(?:[\w-]{2,12}(?=[\s:：@＠])|[\w-]{2,8}(?![\w-])|[A-Za-z0-9_-]{2,30}|\w{4})"
)
_MOBILE_NUMBER = re.compile(
    r"(?<!\d)(?:1[3-9]\d[\s,，、/_]\d{4}[\s,，、/_]\d{4}|\d{3}/\d{3}[/-]\d{4}|\d(?:[、,，]\d){10,})(?!\d)"
)

# Dates, times and amounts are the first alternative, so that they match as `exempt` and are not masked.
_NUMBER_PATTERN = re.compile(
    rf"""(?=[{_DIGIT_CHARACTERS}+＋(（$£€¥￥])
    (?:(?P<exempt>
        (?:{_YEAR}(?:[/.]|{_DASH}){_MONTH}(?:[/.]|{_DASH}){_DAY} | {_DAY}[-/.]{_DAY}[-/.]{_YEAR}
          | {_YEAR}\ ?{_DASH}\ ?{_YEAR}(?!(?:{_SPACE}|{_DASH})\d))(?!\d)
      | \d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?!\d)
      | [$£€¥￥]\ ?\d{{1,9}}(?:,\d{{3}})*(?:\.\d\d?)?(?!\d)
      | \d{{1,7}}(?:\.\d\d?)?(?:\ ?-\ ?\d{{1,6}})?\ ?(?:元|块|塊|yuan|RMB|dollars|[KMG]B)
      | \d{{1,7}}\.\d\d?(?![.-]?\d)
    )
    | [+＋]?[(（]?{_DIGIT}(?:
        (?:{_FORMAT_CHARACTER}{{0,3}}+[)）]?{_SPACE}{{0,2}}+(?:{_DASH}|[.*．·・•])?{_SPACE}?[(（]?{_FORMAT_CHARACTER}?|(?<!\d)[，、,](?!\d))
        (?!\d\d?:\d\d|{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}(?!\d)|\d{{1,4}}[元块年]|\d\d?[月日]){_DIGIT}|{_DIGIT}
      )*(?:[Xx](?![A-Za-z]))?)""",
    re.VERBOSE,
)
_DIGIT_PATTERN = re.compile(_DIGIT)
_SPOKEN_NUMBER = re.compile(rf"\b{_DIGIT_WORD}(?:[ ,-]+{_DIGIT_WORD}){{{MIN_DIGITS - 1},}}\b", re.IGNORECASE)
_SPOKEN_DIGIT_PAIR = re.compile(rf"{_DIGIT_WORD}[ ,-]+{_DIGIT_WORD}")
_DIGIT_SEPARATOR = f"(?:{_SPACE}|{_DASH})"
PERSONAL_ID = re.compile(
    rf"(?<!\d)(?:(?:86)?1[3-9]\d{_DIGIT_SEPARATOR}?\d{{4}}{_DIGIT_SEPARATOR}?\d{{4}}|\d{{6}}(?:19|20)\d{{9}}[\dXx]"
    rf"|\d{{3}}(?:\.|\)? |{_DIGIT_SEPARATOR})\d{{3}}(?:\.|{_DIGIT_SEPARATOR})\d{{4}})(?![A-Za-z\d])"
    rf"|(?<!\d)\+\d(?:[\d()]|{_DIGIT_SEPARATOR}){{7,}}|\d{{8}}@"
)
"""Matches the numbers that identify a person by their form alone, unlike a ticket or staff number."""


def mask_contact_details(text: str) -> str:
    """Return `text` with long numbers, e-mail addresses, links and handles as [num], [email], [link] and [user]."""
    lowercase_text = text.lower()
    if "/" in text or "www." in lowercase_text:
        text = LINK.sub("[link]", text)
    if "@" in text or "＠" in text or "﹫" in text:
        text = HANDLE.sub("[user]", EMAIL.sub("[email]", text))
    if _SPOKEN_DIGIT_PAIR.search(lowercase_text):
        text = _SPOKEN_NUMBER.sub("[num]", text)
    if count_digits(text) >= MIN_DIGITS:
        text = _NUMBER_PATTERN.sub(_mask_number, _MOBILE_NUMBER.sub("[num]", text))
    return text


def count_digits(text: str) -> int:
    """Return the number of digits in `text`, Chinese numerals included."""
    return len(_DIGIT_PATTERN.findall(text))


def _mask_number(match: re.Match[str]) -> str:
    number = match[0]
    if match["exempt"] or count_digits(number) < MIN_DIGITS:
        return number
    is_unclosed = number[0] in "(（" and not re.search("[)）]", number)
    return f"{number[0]}[num]" if is_unclosed else "[num]"
