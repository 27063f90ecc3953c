"""Removes sign-offs, signatures and footers from the end of a message."""

import re

from estkit.text.name_syntax import is_person_name

MAX_SIGNATURE_LINES = 12
MAX_SIGNATURE_LINE_LENGTH = 120
_INLINE_WINDOW = 72

_VALEDICTION = (
    r"(?:(?:with |thanks (?:and|&) )?(?:(?:very )?best |kind(?:est)? |warm(?:est)? |many )?(?:regards|rgds|wishes)"
    r"|(?:yours )?(?:sincerely|faithfully|truly|respectfully)(?: yours)?|yours|all the best|warmly|cordially|take care"
    r"|此致[ ,，]?敬礼|此致[ ,，]?敬禮|此致|敬礼|敬禮|祝好|顺[祝颂]商[祺安]|順[祝頌]商[祺安]|祝工作顺利)"
)
_THANKS_PHRASE = (
    r"(?:(?:many |with )?thanks|thank you|thx|cheers|best|br|谢谢|謝謝|多谢|多謝|感谢|感謝)"
    r"(?: again| in advance| kindly| for your (?:time|help|attention|assistance))?"
)
_EMPHATIC_THANKS = r"(?:thanks|thank you) (?:so much|very much|a lot)"
CLOSING_PATTERN = f"(?:{_VALEDICTION}|{_EMPHATIC_THANKS}|{_THANKS_PHRASE})"
_CLOSING_PHRASE = re.compile(
    rf"(?:(?P<valediction>{_VALEDICTION})|(?P<emphatic>{_EMPHATIC_THANKS})|{_THANKS_PHRASE})"
    r"(?P<punctuation>[,，.。!！]{0,3})(?:[ \-–—]{0,4}(?<![a-z])(?P<name>.+))?",
    re.IGNORECASE,
)
_INLINE_SIGN_OFF = re.compile(
    rf"[.!?。！？] ?(?:(?:{_VALEDICTION}|{_THANKS_PHRASE})(?:[,，] ?| [-–—] ?)(?P<name>[^,，!?]{{1,40}})"
    r"|sent from my \w+\.?)\Z",
    re.IGNORECASE,
)
_CLIENT_FOOTER = re.compile(
    r"(?:sent (?:from|via|with|using) (?:my |the |an? )?(?:[\w&-]+ ){0,3}"
    r"(?:iphone|ipad|android|galaxy|samsung|blackberry|huawei|pixel|smartphone|phone|mobile|tablet|device|outlook"
    r"|g?mail|windows)(?: (?-i:[A-Z\d]\w*)| for| on| app| device| smartphone){0,4}|get outlook for \w+(?: ?<\S+>)?"
    r"|[发發]自我的[\w ]{2,20}|[从從]我的[\w ]{2,20}[发發][送出]"
    r"|[发来]自[\w ]{1,12}(?:邮箱|邮箱大师|客户端)|获取 ?outlook for \w+)[.。]?",
    re.IGNORECASE,
)
_LEGAL_FOOTER = re.compile(
    r"[\W_]{0,10}(?:(?:confidentiality (?:notice|note|statement)|legal disclaimer|免责声明|免責聲明|保密声明)\W"
    r"|(?:disclaimer: |notice: )?(?:the (?:information|contents?) (?:\w+ ){1,2})?this (?:e-?mail|message|communication)"
    r".{0,120}(?:(?:is|are|be|contains?) (?:strictly |legally |private and )?(?:confidential|privileged)"
    r"|intended (?:solely|only) for)"
    r"|if you (?:are not the intended recipient|(?:have )?received this (?:e-?mail|message) in error)"
    r"|please consider the environment before printing|[本此][邮郵]件.{0,30}(?:保密|机密|機密))",
    re.IGNORECASE,
)
_CONTACT_DETAIL = re.compile(
    r"@|www\.|https?:|\[(?:num|email|link|address)\]|\d[\d ().-]{6}|公司|[部处科]$|经理|主管|总监|工程师|地址[:：]"
)
_SENTENCE_MARK = re.compile(
    r"[!?！？。]|\b(?:i|my|me|you|your|is|was|not|still|please|never)\b|[我你您]", re.IGNORECASE
)
_POSTSCRIPT_MARKER = re.compile(r"p\.? ?s\b|另外|附[:：]|又及", re.IGNORECASE)
_GREETING_PATTERN = re.compile(
    r"(?:hi|hello|hey|dear|good \w+)(?: \S+){0,2}[,:]|(?:hi|hello|[你您]好)\W?", re.IGNORECASE
)
_HORIZONTAL_RULE = re.compile(r"[-_=*—]{2,}")


def remove_inline_sign_off(line: str) -> str:
    """Remove a trailing "Thanks, Olivia" or "Sent from my iPhone" that follows a complete sentence in `line`."""
    match = _INLINE_SIGN_OFF.search(line, max(len(line) - _INLINE_WINDOW, 0))
    if not match or (match["name"] and not is_person_name(match["name"].strip())):
        return line
    body = line[: match.start() + 1]
    is_sentence = body.count(" ") >= 2 or (len(body) > 3 and not body.isascii())
    return body if is_sentence else line


def remove_signature(lines: list[str]) -> list[str]:
    """Return the stripped, non-empty `lines` without their signature. The body and a postscript are preserved."""
    lines = [line for line in lines if not _CLIENT_FOOTER.fullmatch(line)]
    end = next((index for index in range(1, len(lines)) if _LEGAL_FOOTER.match(lines[index])), len(lines))
    postscript_start = next((index for index in range(1, end) if _POSTSCRIPT_MARKER.match(lines[index])), end)
    body, postscript = lines[:postscript_start], lines[postscript_start:end]
    first_index = 2 if body and _GREETING_PATTERN.fullmatch(body[0]) else 1
    for index in range(max(first_index, len(body) - MAX_SIGNATURE_LINES), len(body)):
        if _is_signature(body[index:]):
            body = body[:index]
            break
    else:
        if body:
            body[-1] = remove_inline_sign_off(body[-1])
    return body + postscript


def _is_signature(lines: list[str]) -> bool:
    """Return whether `lines` consist of a closing, a name and contact details, in that order."""
    first_line, *remaining_lines = lines
    if _HORIZONTAL_RULE.fullmatch(first_line):
        return all(map(_is_signature_detail, remaining_lines)) or _is_signature(remaining_lines)
    if not (closing_match := _CLOSING_PHRASE.fullmatch(first_line)):
        is_marked = first_line[0] in "-–—~" and not remaining_lines
        is_marked = is_marked or any(map(_CONTACT_DETAIL.search, remaining_lines))
        return is_marked and _is_name_block(lines)
    has_comma = closing_match["punctuation"] in (",", "，")
    if closing_match["emphatic"] and not has_comma:
        return False
    if closing_match["name"]:
        return _is_name_block([closing_match["name"], *remaining_lines])
    if not remaining_lines:
        return has_comma or bool(closing_match["valediction"])
    return _is_name_block(remaining_lines, has_comma) or _is_signature(remaining_lines)


def _is_name_block(lines: list[str], allow_lowercase: bool = False) -> bool:
    name, *details = re.split(r"[,，|(（]|\s(?=[\d+]|\[(?!name))|\s?敬上", lines[0].lstrip("-–—~ "), maxsplit=1)
    details += lines[1:]
    return is_person_name(name.strip(), allow_lowercase and name.count(" ") < 2) and all(
        map(_is_signature_detail, details)
    )


def _is_signature_detail(line: str) -> bool:
    """Return whether `line` is a job title, an organization, a date or a contact detail rather than a sentence."""
    if len(line) > MAX_SIGNATURE_LINE_LENGTH or _SENTENCE_MARK.search(line):
        return False
    words = re.findall(r"[^\W\d_]+", line)
    capitalized_count = sum(word[0].isupper() for word in words)
    return bool(_CONTACT_DETAIL.search(line) or re.search(r"\d", line)) or 2 * capitalized_count >= len(words)
