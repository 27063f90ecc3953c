"""Detects the encoding of a text file, and refuses to choose where a wrong choice would garble the text."""

import codecs
import re

import chardet

from estkit.errors import InputError

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5hkscs", "cp1252")
_LAST_LATIN_LETTER = "\u017f"
_LAST_TWO_BYTE_CHARACTER = "\u07ff"


def detect_encoding(sample: bytes, location: str) -> str:
    """Return the encoding of a file that starts with `sample`. Raise `InputError` if it is ambiguous or mixed."""
    encoding = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS)["encoding"] or "ascii"
    encoding = codecs.lookup(encoding).name
    if encoding == "ascii" or encoding.startswith(("utf-16", "utf-8-sig")):
        return "utf-8" if encoding == "ascii" else encoding
    text = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(sample)
    invalid_bytes = re.findall("[\udc80-\udcff]", text)
    if not invalid_bytes:
        # A few Chinese characters in GB2312 can be valid UTF-8: 谢谢 is "лл".
        is_two_byte_script = _LAST_LATIN_LETTER < max(text, default="") <= _LAST_TWO_BYTE_CHARACTER
        if is_two_byte_script and "\ufffd" not in sample.decode("gb2312", "replace"):
            raise InputError("the text is valid as both UTF-8 and GB18030", location=location, options=("encoding",))
        return "utf-8"
    # Chinese encodings produce two-byte UTF-8 sequences by chance, but few longer ones.
    if encoding == "cp1252":
        is_mixed = bool(re.search("[\x80-\ud7ff\ue000-\U0010ffff]", text))
    else:
        is_mixed = len(re.findall("[\u0800-\ud7ff\ue000-\U0010ffff]", text)) >= len(invalid_bytes)
    if is_mixed:
        line_number = text.count("\n", 0, text.index(invalid_bytes[0])) + 1
        raise InputError(
            f"the byte 0x{ord(invalid_bytes[0]) & 0xFF:02X} is not valid UTF-8, but other text in the file is",
            location=f"{location}, line {line_number}",
            options=("encoding",),
        )
    return encoding
