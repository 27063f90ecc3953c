"""Extracts the new text of a message, without quoted replies, forwarded text and signatures."""

import re

from estkit.text.signatures import remove_inline_sign_off, remove_signature

_MAX_HEADER_LENGTH = 300
# Without an attribution line, ">" with no space after it is a bullet or an emoticon.
_QUOTED_LINE = re.compile(r"[>＞]+(?:\s|$)")
_ATTRIBUTED_QUOTED_LINE = re.compile(r"[>＞]")
_QUOTE_SEPARATOR = re.compile(
    r"[-—_= ]{2,}(?:original (?:message|e-?mail)|forwarded (?:message|by .+)|(?:please )?reply above this line"
    r"|原始?[邮郵]件|(?:转发|轉寄)的?(?:邮件|郵件)(?:信息)?|回复的原邮件)[-—_= ]*"
    r"|(?:begin forwarded message|原始[邮郵]件|(?:下面|以下)是被?转发的邮件)[:：]?|##- .+ -##",
    re.IGNORECASE,
)
_ATTRIBUTION_LINE = re.compile(r"On .+ wrote ?:|.+@.+ wrote ?:|(?:在|.+[于於]) ?\d.+[写寫]道 ?[:：]")
_ATTRIBUTION_ENDS = ("wrote:", "wrote :", "道：", "道:")
_TIME_OR_ADDRESS = re.compile(r"\d:\d\d|\d{4}|\d/\d|@|\[email\]")
_INLINE_QUOTE = re.compile(
    r"\bOn (?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?(?:\d|[A-Z][a-z]{2,8}\.? \d).{0,120}?\d:\d\d.{1,120}? wrote:"
    r"|-{2} ?(?:Original Message|Forwarded message) ?-{2}"
)
_FROM_HEADER = re.compile(r"\*{0,2}(?:from|发件人|寄件者|寄件人) ?[:：]", re.IGNORECASE)
_OTHER_HEADER = re.compile(
    r"\*{0,2}(?:(?P<specific>sent|subject|发送时间|寄件日期|主 ?题|主旨)|to|cc|date|收件[人者]|抄送|日期|时间) ?[:：]",
    re.IGNORECASE,
)
_DASHED_LINE = re.compile(r"[-—][-— ]{4,}")
_SIGNATURE_DELIMITER = "-- "


def extract_new_text(text: str) -> str:
    """Return the text that the sender of a message wrote in it.

    Args:
        text: A chat message or an e-mail body, in English or Chinese.

    Returns:
        `text` without quoted replies, forwarded text, sign-offs, signatures and footers. Replies between quoted
        lines are preserved. If nothing would remain, `text` itself.
    """
    if "\n" in text:
        return "\n".join(remove_signature(_remove_quotes(text.splitlines()))) or text
    if (" wrote:" in text or "essage-" in text or "essage -" in text) and (quote := _INLINE_QUOTE.search(text)):
        text = text[: quote.start()].rstrip("- ") or text
    suffix = text[-36:]
    if "," in suffix or "，" in suffix or " -" in suffix or "ent from my" in suffix:
        return remove_inline_sign_off(text)
    return text


def _remove_quotes(raw_lines: list[str]) -> list[str]:
    """Return the stripped, non-empty lines that are not quoted, forwarded or below a "-- " delimiter."""
    lines = [line if line == _SIGNATURE_DELIMITER else line.strip() for line in raw_lines if line.strip()]
    new_lines: list[str] = []
    bracket_index, quoted_line = None, _QUOTED_LINE
    for index, line in enumerate(lines):
        if quoted_line.match(line):
            continue
        if (line == _SIGNATURE_DELIMITER and new_lines) or _is_message_header(lines[index : index + 5]):
            break
        if line.startswith("「"):
            bracket_index = len(new_lines)
        if bracket_index is not None and _DASHED_LINE.fullmatch(line) and lines[index - 1].endswith("」"):
            del new_lines[bracket_index:]
            bracket_index = None
            continue
        new_lines.append(line)
        if line.endswith(_ATTRIBUTION_ENDS) and (line_count := _count_attribution_lines(new_lines)):
            is_quote_marked = index + 1 < len(lines) and _ATTRIBUTED_QUOTED_LINE.match(lines[index + 1])
            if is_quote_marked or _TIME_OR_ADDRESS.search(" ".join(new_lines[-line_count:])):
                del new_lines[-line_count:]
                quoted_line = _ATTRIBUTED_QUOTED_LINE
                if not is_quote_marked:
                    break
    return new_lines


def _is_message_header(lines: list[str]) -> bool:
    """Return whether `lines` start with a separator or a From: block, below which all text is an earlier message."""
    if _FROM_HEADER.match(lines[0]):
        headers = [header for line in lines[1:] if (header := _OTHER_HEADER.match(line))]
        return any(header["specific"] for header in headers) or (bool(headers) and "@" in lines[0])
    return len(lines[0]) <= _MAX_HEADER_LENGTH and bool(_QUOTE_SEPARATOR.fullmatch(lines[0]))


def _count_attribution_lines(lines: list[str]) -> int:
    """Return how many of the last `lines` form an "On ... wrote:" line, which clients wrap; 0 if none do."""
    is_wrapped = len(lines) > 1 and re.match(r"On \w+,? .{0,20}\d|在 ?\d", lines[-2])
    for line_count in (2, 1) if is_wrapped and not lines[-1].startswith(("On ", "在")) else (1,):
        attribution = " ".join(lines[-line_count:])
        if len(attribution) <= _MAX_HEADER_LENGTH and _ATTRIBUTION_LINE.fullmatch(attribution):
            return line_count
    return 0
