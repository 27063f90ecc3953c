"""The patterns of timestamps, speaker labels and system notices in pasted chats.

They apply to `Line.head`, whose length is bounded, so matching takes constant time per line.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_HEAD_CHARACTERS = 200
_INVISIBLE_CHARACTERS = "\u200b\u200c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2066\u2067\u2068\u2069\ufeff"
_SPACE_CHARACTERS = "\u00a0\u2002\u2003\u2009\u202f\u3000"
_HEAD_TRANSLATION = str.maketrans(
    dict.fromkeys(_INVISIBLE_CHARACTERS + _SPACE_CHARACTERS, " ") | {"：": ":", "（": "(", "）": ")", "،": ","}
)
_INDENT = re.compile(rf"[\s{_INVISIBLE_CHARACTERS}]*+")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|(?:星期|周|週)[一二三四五六日天])"
_NUMERIC_DATE = r"\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_CALENDAR_DATE = (
    rf"(?:{_NUMERIC_DATE}|(?:\d{{2,4}}[年년] ?)?\d\d?[月월] ?\d\d?[日일]"
    rf"|(?:{_WEEKDAY},? )?(?:{_MONTH} {_DAY}|{_DAY} {_MONTH})(?:,? \d{{4}})?)(?: {_WEEKDAY})?"
)
_DATE = rf"(?:{_CALENDAR_DATE}|\d\d?[-/.]\d\d?\.?(?=,? )|today|yesterday|[今昨前]天|{_WEEKDAY})"
_DAY_PERIOD_PREFIX = r"(?:(?:[上下中]午|[早晚]上|凌晨|清晨|傍晚|半夜|午[前後]|오[전후]) ?)?"
_TIME_SUFFIX = r"(?: ?(?:[ap]\.? ?m\b\.?|uhr\b|[صم]))?(?: ?(?-i:Z|UTC|GMT|[ECMP][SD]T|CES?T|BST)\b)?(?: ?[+-]\d\d:?00)?"
_TIME = rf"{_DAY_PERIOD_PREFIX}\d\d?:\d\d(?::\d\d(?:[.,]\d{{1,6}})?)?(?!\d|:\d\d\b){_TIME_SUFFIX}"
_DATE_TIME = (
    rf"{_DATE},? {{0,2}}(?:(?:at|à|às|um|klo|kl\.|a las) |T)?"
    rf"(?:{_TIME}|(?<= )\d\d?(?:\.| ?h ?)\d\d(?:\.\d\d)?{_TIME_SUFFIX})"
)
_DURATION = r"\( ?(?:\d{1,3}[hms] ?){1,3}\)"
_BRACKETED_TIME = (
    rf"[\[(【] ?(?:{_DATE_TIME}|{_TIME}|{_CALENDAR_DATE}|(?=[^\])】]{{0,24}}\d:\d\d)\d[^\])】]{{6,44}}\d) ?[\])】]"
)
_TIMESTAMP = rf"(?P<timestamp>(?>{_DURATION}|{_BRACKETED_TIME}|{_DATE_TIME}|{_TIME}(?:,? {_NUMERIC_DATE})?))"
_RELATIVE_TIME = (
    r"(?:just now|(?:about )?(?:\d{1,3} ?|an? |a few )"
    r"(?:(?:sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day|week|month|year|moment)s?|[smhdw]) ago"
    r"|刚刚|剛剛|\d{1,3} ?(?:秒|分钟|分鐘|小时|小時|天)前)"
)
_EDITED_MARKER = r"(?:\s++(?:[•·] )?\(?(?:edited|已编辑)\)?$)"
_NAME_GROUP = r"(?P<name>[^:]{1,80}?)"


def _compile_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


LEADING_TIMESTAMP = _compile_pattern(rf"{_TIMESTAMP}(?:\s*+(?P<dash>[-–—|]\s)\s*+|:?\s*+)")
LEADING_DATE = _compile_pattern(rf"{_CALENDAR_DATE}[\s,-]++")
WHATSAPP_TIMESTAMP = _compile_pattern(
    rf"(?P<timestamp>{_NUMERIC_DATE},? \D{{0,12}}\d\d?[:.]\d\d[^-–]{{0,18}}?) (?P<dash>[-–] )\s*+"
)
"""The prefix of an Android export, whose words for the time of day vary by locale."""
LONE_TIMESTAMP = _compile_pattern(rf"(?:(?:APP|BOT|:[\w+-]{{1,40}}:)\s++)?{_TIMESTAMP}{_EDITED_MARKER}?")
LONE_RELATIVE_TIME = _compile_pattern(rf"(?:(?:APP|BOT)\s++)?(?P<timestamp>{_RELATIVE_TIME}){_EDITED_MARKER}?")
NAME_AND_RELATIVE_TIME = _compile_pattern(
    rf"{_NAME_GROUP}(?:\s++[-–—•·|]|,)?\s++[\[(]?(?P<timestamp>{_RELATIVE_TIME})[\])]?{_EDITED_MARKER}?"
)
EDITED_MARKER = _compile_pattern(_EDITED_MARKER)
INLINE_HEADER = _compile_pattern(
    rf"(?:(?P<duration>{_DURATION})|[\[(]{_TIME}[\])]) ?(?P<name>[^:：()\[\]]{{1,40}})[:：](?!//)"
)
"""A timestamp and a label at any position in a line."""
BARE_TIME = _compile_pattern(_TIME)
CLOCK_TIME = re.compile(r"\d\d?:\d\d")
ELAPSED_TIME = re.compile(_DURATION)
NAME_AND_TIMESTAMP = _compile_pattern(
    rf"{_NAME_GROUP}(?P<separator>(?:\s?:[\w+-]{{1,40}}:)?(?:\s++[-–—•·|]|,|\s++APP)?\s++|(?=[\[(【])){_TIMESTAMP}"
    rf"{_EDITED_MARKER}?(?P<colon>\**\s*+:\**)?\s*+"
)
LABEL = re.compile(rf"{_NAME_GROUP}\s*+:(?!//)(?:\*\*|__)?\s*+")
DELIMITED_LABEL = re.compile(
    r"(?:[\[【<](?P<bracketed>[^\]】>]{1,40})[\]】>]|(?P<name>[^:]{1,40}?)(?:\t| [-–—] |> ))\s*+"
)
"""A label without a colon, as in "[Agent] Hello" or "Agent - Hello"."""
LINE_PREFIX = re.compile(r"(?:[\s>•]|[-*] |#{2,6} |\d{1,4}(?:[.)] |、|\.(?=[^\d\s]))|\x1b\[[\d;]*m)++")
"""A quote marker, bullet, list number, subheading marker or ANSI color code."""
DIALOGUE_SEPARATOR = _compile_pattern(
    r"-{3,}|={3,}|chat started(?::| on) .*"
    r"|[#=*\- ]*+(?:dialog(?:ue)?|conversation|chat|transcript|对话|對話|会话) ?#?\d{1,9}:?[=*\- ]*+"
)

_EVENT_PHRASE = (
    r"(?:has )?(?:joined|left|entered|ended|closed|rated) (?:the |this )?(?:chat|conversation|session|channel|meeting)"
    r"(?: good| bad)?|joined #[\w-]+|is typing|has (?:joined|left|disconnected)"
)
EVENT_NOTICE = _compile_pattern(
    rf"[*\-—=\[( ]*+(?:(?P<name>[^:]{{1,40}}?) (?:{_EVENT_PHRASE})|chat (?:ended|closed)"
    r"|chat (?:transferred from|origin:) .*"
    r"|(?:(?<=[-—=]{2})|(?<=[-—=]{2} )|(?<=\*{3})|(?<=\*{3} )|(?<=\[))"
    r"(?:(?:(?:the |this |your )?(?:chat|conversation|session|call|ticket|case) (?:was |has been |is being )?)?"
    r"(?:transferr(?:ed|ing)|(?:re)?assigned|escalated|routed)\b|(?:会话)?已?转接).{0,80}(?:[-—=]{2}|\*{3}|\])"
    r"|[^:]{1,30}(?:撤回了一条消息|加入了?(?:群聊|本群|会话)|退出了群聊|拍了拍.{1,20})"
    r"|会话已?结束|以上是打招呼的内容)[.。*\-—=\]) ]*+"
)
"""A notice that is recognizable without a timestamp."""
TIMESTAMPED_NOTICE = _compile_pattern(
    r"\*{2,3} .* \*{2,3}$|\*{3} |-{2,}.*-{2,}$|[^:]{1,40} uploaded:"
    r"|(?:the )?(?:chat|conversation|session|call) (?:was |has been |has )?"
    r"(?:started|ended|closed|transferred|assigned)\b"
    r"|[^:]{1,40} (?:joined|left)\.?$|transferred (?:to|from) |[^:]{0,30}(?:已转接|已接入|进入会话|离开会话)[^:]{0,30}$"
    r"|[^:]{1,40} (?:changed (?:the|this) (?:subject|group)|created (?:the )?group) "
)
ENCRYPTION_NOTICE = _compile_pattern(
    r"end-to-end|ende-zu-ende|de extremo a extremo|de bout en bout|de ponta a ponta|端[到對对]端|business account"
    r"|is a contact|security code|disappearing messages|secure service from meta"
)
"""The text of a notice that WhatsApp for iOS attributes to a speaker, after U+200E."""
DATE_DIVIDER = _compile_pattern(rf"[-—–=]{{2,}} {{0,4}}{_DATE} {{0,4}}[-—–=]{{2,}}")
LONE_DATE = _compile_pattern(_DATE)
INTERFACE_TEXT = _compile_pattern(
    r"\d+ repl(?:y|ies)|last reply .{1,30}ago ?(?:view thread)?|view thread|new messages|\(edited\)|has context menu"
    r"|(?:like|heart|laugh|surprised|sad) \d+|\d+ \w+ reactions?\.?|<https://teams\.microsoft\.com/.*"
)
"""Controls that Slack and Teams copy with the messages."""


class Line(NamedTuple):
    """A nonblank line.

    Attributes:
        number: The line number, from 1.
        text: The line without trailing whitespace.
        indent: The number of leading whitespace and invisible characters.
        head: The start of `text[indent:]`, with variants of spaces and colons replaced one for one.
        blank_count: The number of blank lines directly above.
    """

    number: int
    text: str
    indent: int
    head: str
    blank_count: int

    def get_text_from(self, head_index: int) -> str:
        """Return the original text from the position `head_index` in `head`."""
        return self.text[self.indent + head_index :]


def iter_nonblank_lines(lines: Iterable[str]) -> Iterator[Line]:
    """Yield the `lines` that have visible characters."""
    blank_count = 0
    for number, text in enumerate(map(str.rstrip, lines), 1):
        indent = match.end() if (match := _INDENT.match(text)) else 0
        if indent < len(text):
            head = text[indent : indent + _HEAD_CHARACTERS].translate(_HEAD_TRANSLATION).rstrip()
            yield Line(number, text, indent, head, blank_count)
            blank_count = 0
        elif not text:
            blank_count += 1


def clean_speaker(label: str) -> str:
    """Return `label` without color codes, Markdown emphasis, enclosing brackets and Zoom's recipient."""
    label = " ".join(re.sub(r"\x1b\[[\d;]*m", "", label).split()).strip("*_~ ")
    match = re.fullmatch(r"[\[【<]([^\[\]【】<>]+)[\]】>]|From (.+?) [Tt]o .+", label)
    return (match[1] or match[2]).strip() if match else label
