"""Normalizes model input, so that quotes, script, case, redaction and corpus placeholders do not affect a label."""

import html
import re
import unicodedata

from opencc import OpenCC

from estkit.text.contact_details import EMAIL, HANDLE, LINK
from estkit.text.quotes import extract_new_text

_SIMPLIFIED_CHINESE_CONVERTER = OpenCC("t2s")
_HTML_ENTITY = re.compile(r"&(?:[A-Za-z]{2,8}|#\d{1,7}|#[Xx][0-9A-Fa-f]{1,6});")
_PLACEHOLDER_PATTERN = re.compile(
    r"(?:#E-[a-z])?\[(?:[\u4e00-\u9fff]{2,4}x|num|link|user|email|name|address|ORDERID_\d+|USERID_\d+)\]"
)
_CFPB_PLACEHOLDER = re.compile(r"(?<![a-z])(?:xx/xx(?:/(?:x{2,4}|\d{2,4}))?|x{4,}+)(?![a-z])")
_LONG_NUMBER = re.compile(r"\d(?:[ -]?\d){6,}")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f\u200b-\u200f\ufeff\ud800-\udfff]")
_EMOJI_MODIFIER = re.compile(r"[\ufe00-\ufe0f\U0001f3fb-\U0001f3ff\U000e0100-\U000e01ef]")
_HAN_CHARACTER = re.compile(r"[\u3400-\u9fff\U00020000-\U000323af]")
_MENTION_PATTERN = re.compile(rf"(?:回复)?{HANDLE.pattern}:?")
_SENTENCE_PATTERN = re.compile(r"[^。!?;.]{1,100}(?:[。!?;.]+|(?<=[\s,])|$)|.{1,100}")


def normalize_text(text: str) -> str:
    """Return the new text of a message in NFKC, lowercase and Simplified script, without links and placeholders."""
    if "&" in text:
        text = _HTML_ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    text = extract_new_text(text)
    if not text.isascii():
        # Replacing the most frequent full-width marks first lets most text pass NFKC's quick check.
        text = text.replace("，", ",").replace("？", "?").replace("！", "!")
        text = unicodedata.normalize("NFKC", _EMOJI_MODIFIER.sub("", text))
    if "/" in text or "www." in text.lower():
        text = LINK.sub(" ", text)
    if "@" in text:
        text = EMAIL.sub(" ", text)
        text = _MENTION_PATTERN.sub(" ", text).strip() or text.replace("@", " ")
    if "[" in text:
        text = _PLACEHOLDER_PATTERN.sub(" ", text)
    if not text.isprintable():
        text = _CONTROL_CHARACTER.sub(" ", text)
    text = _LONG_NUMBER.sub(" ", text).lower()
    if "xx" in text:
        text = _CFPB_PLACEHOLDER.sub(" ", text)
    text = " ".join(text.split())
    return (
        str(_SIMPLIFIED_CHINESE_CONVERTER.convert(text)) if not text.isascii() and _HAN_CHARACTER.search(text) else text
    )


def split_sentences(text: str) -> list[str]:
    """Split normalized `text` into its distinct sentences, each of about 100 characters at most."""
    return list(dict.fromkeys(filter(None, map(str.strip, _SENTENCE_PATTERN.findall(text)))))
