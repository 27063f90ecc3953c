"""Recognizes the speaker label or header with which a message starts in a pasted chat."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from estkit.io import text_syntax as syntax
from estkit.io.speaker_names import is_clause, is_field_label, is_nickname, is_personal_name
from estkit.io.speakers import SpeakerResolver
from estkit.io.text_syntax import Line, clean_speaker


class Layout(Enum):
    """The arrangement of the speaker, the timestamp and the text."""

    LABEL = auto()
    """`Name: text`"""
    TIMESTAMPED_LABEL = auto()
    """`[9:01] Name: text` or `Name (9:01): text`"""
    NAME_FIRST = auto()
    """`Name 9:01` above the text"""
    TIMESTAMP_FIRST = auto()
    """`[9:01] Name` above the text"""
    NAME_ABOVE = auto()
    """The name, the timestamp and the text on separate lines"""
    TIMESTAMP_ABOVE = auto()
    """The timestamp, the name and the text on separate lines"""
    NAME_ONLY = auto()
    """The name above the text"""


class Header(NamedTuple):
    """The start of a message.

    Attributes:
        speaker: The name or role.
        layout: The arrangement in the input.
        timestamp: The timestamp as written, if any.
        text: The message text on the same line.
        line_count: The number of nonblank lines that the header spans.
        prefix: The indentation and list or quote marker before the header.
        is_distinctive: Whether a date, brackets or spacing distinguish the timestamp from a time in a sentence.
    """

    speaker: str
    layout: Layout
    timestamp: str = ""
    text: str = ""
    line_count: int = 1
    prefix: str = ""
    is_distinctive: bool = False

    @property
    def is_above_text(self) -> bool:
        """Whether the header has a timestamp and lines of its own."""
        return self.layout not in (Layout.LABEL, Layout.TIMESTAMPED_LABEL, Layout.NAME_ONLY)

    @property
    def is_exported(self) -> bool:
        """Whether the layout is that of a chat application, in which every message has a timestamp."""
        has_date = self.is_distinctive and not syntax.BARE_TIME.fullmatch(self.timestamp.strip("[]()【】 "))
        return self.is_above_text or (self.layout is Layout.TIMESTAMPED_LABEL and has_date)


class HeaderMatcher:
    """Matches headers, given the speakers so far and the layout of the previous message.

    Attributes:
        previous: The header of the current message, or None at the start of a dialogue.
        has_text: Whether the current message has any text.
    """

    def __init__(self, speakers: SpeakerResolver) -> None:
        self._speakers = speakers
        self._seen_speakers: set[str] = set()
        self.previous: Header | None = None
        self.has_text = False

    def start_message(self, header: Header) -> None:
        """Make `header` that of the current message."""
        self._seen_speakers.add(header.speaker)
        self.previous, self.has_text = header, bool(header.text)

    def is_speaker(self, name: str) -> bool:
        """Return whether `name` has a role or has already spoken."""
        return name in self._seen_speakers or self._speakers.is_known(name)

    @property
    def expects_text(self) -> bool:
        """Whether the current message consists of only a header so far."""
        return self.previous is not None and not self.has_text

    def match_header(self, lines: Sequence[Line]) -> Header | None:
        """Return the header that starts at `lines[0]`, or None. The other `lines` are the lookahead."""
        line = lines[0]
        if header := self._match_line(line) or self._match_multiline_header(lines):
            return header._replace(prefix=line.text[: line.indent])
        if prefix := syntax.LINE_PREFIX.match(line.head):
            content = line._replace(indent=line.indent + prefix.end(), head=line.head[prefix.end() :])
            is_list = self.previous is None or bool(self.previous.prefix.strip())
            if (header := self._match_line(content)) and (is_list or self.is_speaker(header.speaker)):
                return header._replace(prefix=line.text[: content.indent])
        return None

    def _match_line(self, line: Line) -> Header | None:
        if timestamp := match_leading_timestamp(line):
            return self._match_timestamped_label(line, timestamp)
        if syntax.LINE_PREFIX.match(line.head) or line.head.startswith("# "):
            return None
        label = syntax.LABEL.match(line.head)
        if label is None and (header := self._match_name_and_relative_time(line)):
            return header
        may_have_timestamp = label is None or any(map(str.isdigit, label["name"])) or line.head.count(":") > 2
        if may_have_timestamp and (match := syntax.NAME_AND_TIMESTAMP.match(line.head)):
            if header := self._match_name_and_timestamp(line, match):
                return header
            if label is None or label.end() > match.start("timestamp"):
                return None
        if (date := syntax.LEADING_DATE.match(line.head)) and (header := self._match_timestamped_label(line, date)):
            return header
        if label and self._is_speaker_label(speaker := clean_speaker(label["name"]), line, label):
            return Header(speaker, Layout.LABEL, text=line.get_text_from(label.end()))
        return None if self.previous and self.previous.is_exported else self._match_delimited_label(line, 0)

    def _match_name_and_relative_time(self, line: Line) -> Header | None:
        """Match "Leo 5 minutes ago". Sentences also end that way, so the previous header must have the same layout."""
        if self.previous and (self.previous.layout is not Layout.NAME_FIRST or not self.has_text):
            return None
        if match := syntax.NAME_AND_RELATIVE_TIME.fullmatch(line.head):
            speaker = clean_speaker(match["name"])
            is_name = is_personal_name(speaker) and not speaker.split()[-1].islower()
            if is_name or self.is_speaker(speaker):
                return Header(speaker, Layout.NAME_FIRST, match["timestamp"])
        return None

    def _match_lone_timestamp(self, line: Line, layout: Layout) -> re.Match[str] | None:
        """Match a `line` that is only a timestamp. A relative time counts only in a chat that has `layout`."""
        is_same_layout = self.previous is None or (self.previous.layout is layout and self.has_text)
        return syntax.LONE_TIMESTAMP.fullmatch(line.head) or (
            syntax.LONE_RELATIVE_TIME.fullmatch(line.head) if is_same_layout else None
        )

    def _match_delimited_label(self, line: Line, start: int) -> Header | None:
        match = syntax.DELIMITED_LABEL.match(line.head, start)
        if match and (text := line.get_text_from(match.end())):
            speaker = clean_speaker(match["bracketed"] or match["name"])
            is_same_style = self.previous is None or self.previous.is_distinctive
            if self.is_speaker(speaker) or (match["bracketed"] and is_same_style and is_personal_name(speaker)):
                return Header(speaker, Layout.LABEL, text=text, is_distinctive=True)
        return None

    def _match_timestamped_label(self, line: Line, timestamp: re.Match[str]) -> Header | None:
        time_text = timestamp.groupdict().get("timestamp", "")
        is_distinctive = bool(time_text) and not syntax.BARE_TIME.fullmatch(time_text)
        previous_header = self.previous
        if (label := syntax.LABEL.match(line.head, timestamp.end())) and not _is_inside_time(line, label):
            speaker = clean_speaker(label["name"])
            if previous_header and previous_header.is_above_text:
                is_valid = self.is_speaker(speaker)
            elif is_distinctive or (
                time_text and previous_header and syntax.BARE_TIME.fullmatch(previous_header.timestamp)
            ):
                is_valid = bool(speaker)
            else:
                is_valid = self.is_speaker(speaker) or (
                    is_personal_name(speaker) and not (previous_header and previous_header.is_exported)
                )
            if is_valid:
                text = line.get_text_from(label.end())
                return Header(speaker, Layout.TIMESTAMPED_LABEL, time_text, text, is_distinctive=is_distinctive)
        if not time_text:
            return None
        if header := self._match_delimited_label(line, timestamp.end()):
            return header._replace(layout=Layout.TIMESTAMPED_LABEL, timestamp=time_text, is_distinctive=is_distinctive)
        speaker = clean_speaker(syntax.EDITED_MARKER.sub("", line.head[timestamp.end() :]))
        if timestamp["dash"] and is_distinctive and not self.is_speaker(speaker):
            return None
        is_same_layout = previous_header is not None and previous_header.layout is Layout.TIMESTAMP_FIRST
        if (
            self.is_speaker(speaker)
            or (is_same_layout and is_distinctive and is_nickname(speaker))
            or ((is_same_layout or previous_header is None) and is_personal_name(speaker))
        ):
            return Header(speaker, Layout.TIMESTAMP_FIRST, time_text, is_distinctive=is_distinctive)
        return None

    def _match_name_and_timestamp(self, line: Line, match: re.Match[str]) -> Header | None:
        speaker, text, previous_header = clean_speaker(match["name"]), line.get_text_from(match.end()), self.previous
        is_distinctive = match["separator"] != " " or not syntax.BARE_TIME.fullmatch(match["timestamp"])
        layout = Layout.TIMESTAMPED_LABEL if text or match["colon"] else Layout.NAME_FIRST
        is_same_layout = previous_header is not None and (previous_header.layout, previous_header.is_distinctive) == (
            layout,
            is_distinctive,
        )
        if text and not match["colon"]:
            is_valid = self.is_speaker(speaker) and is_distinctive
        elif self.is_speaker(speaker):
            is_valid = True
        elif previous_header is None or (is_same_layout and (self.has_text or line.blank_count)):
            is_isolated = previous_header is None or line.blank_count > 0
            is_plausible = (is_distinctive and is_isolated) or not is_clause(speaker)
            is_valid = is_personal_name(speaker) or (is_plausible and is_nickname(speaker))
        else:
            requires_stricter_match = previous_header.is_above_text and not previous_header.is_distinctive
            is_valid = is_distinctive and (is_same_layout or requires_stricter_match or not previous_header.is_exported)
            is_valid = is_valid and is_personal_name(speaker)
        return Header(speaker, layout, match["timestamp"], text, is_distinctive=is_distinctive) if is_valid else None

    def _is_speaker_label(self, speaker: str, line: Line, label: re.Match[str]) -> bool:
        """Return whether the `label` of a line without a timestamp starts a message."""
        previous_header = self.previous
        if previous_header and previous_header.is_exported:
            return self.is_speaker(speaker) and not is_field_label(speaker) and not self.expects_text
        if self.is_speaker(speaker):
            return True
        if _is_inside_time(line, label) or (previous_header and line.indent > len(previous_header.prefix) + 1):
            return False
        if re.match(r"[)(\\]|[DP]$", line.head[label.end() :]) and line.head[label.end() - 1] == ":":
            return False  # An emoticon or a Windows path.
        is_isolated = previous_header is None or (line.blank_count > 0 and label.end() == len(line.head))
        return is_personal_name(speaker) or (is_isolated and is_nickname(speaker))

    def _match_multiline_header(self, lines: Sequence[Line]) -> Header | None:
        if len(lines) < 2:
            return None
        if header := _match_teams_header(lines):
            return header
        first_line, second_line, previous_header = lines[0], lines[1], self.previous
        if timestamp := self._match_lone_timestamp(second_line, Layout.NAME_ABOVE):
            speaker = clean_speaker(first_line.head)
            is_distinctive = second_line.indent > 0 or not syntax.CLOCK_TIME.fullmatch(second_line.head)
            if not second_line.blank_count and self._is_name_line(speaker, first_line, is_distinctive):
                return Header(speaker, Layout.NAME_ABOVE, timestamp["timestamp"], "", 2, "", is_distinctive)
        elif timestamp := self._match_lone_timestamp(first_line, Layout.TIMESTAMP_ABOVE):
            speaker = clean_speaker(second_line.head)
            is_same_layout = previous_header is None or previous_header.layout is Layout.TIMESTAMP_ABOVE
            is_name = self.is_speaker(speaker) or (is_same_layout and is_personal_name(speaker))
            has_own_timestamp = len(lines) > 2 and syntax.LONE_TIMESTAMP.fullmatch(lines[2].head)
            if is_name and ":" not in speaker and not has_own_timestamp:
                return Header(speaker, Layout.TIMESTAMP_ABOVE, timestamp["timestamp"], line_count=2)
        elif previous_header is None or (self.has_text and previous_header.layout is Layout.NAME_ONLY):
            speaker = clean_speaker(first_line.head.lstrip("# "))
            is_name = self.is_speaker(speaker) or bool(
                previous_header and first_line.blank_count and is_personal_name(speaker)
            )
            if is_name and ":" not in speaker and not self._match_line(second_line):
                return Header(speaker, Layout.NAME_ONLY)
        return None

    def _is_name_line(self, speaker: str, line: Line, is_distinctive: bool) -> bool:
        """Return whether `line`, above a lone timestamp, is a name and not the last line of the current message."""
        previous_header = self.previous
        if ":" in speaker or (self.expects_text and not line.blank_count and not self.is_speaker(speaker)):
            return False
        if previous_header is None or self.is_speaker(speaker):
            return self.is_speaker(speaker) or is_nickname(speaker)
        if previous_header.is_above_text and previous_header.is_distinctive and not is_distinctive:
            return False  # Slack repeats only the time for consecutive messages of one speaker.
        is_isolated = line.blank_count > 0 and previous_header.is_above_text
        is_header_candidate = previous_header.is_above_text or is_distinctive
        return is_header_candidate and (is_personal_name(speaker) or (is_isolated and is_nickname(speaker)))


def match_leading_timestamp(line: Line) -> re.Match[str] | None:
    """Match the timestamp at the start of `line`, with the separator after it."""
    return syntax.WHATSAPP_TIMESTAMP.match(line.head) or syntax.LEADING_TIMESTAMP.match(line.head)


def _match_teams_header(lines: Sequence[Line]) -> Header | None:
    """Match a preview that ends in "by Name", followed by the name and a timestamp in either order."""
    if len(lines) > 2 and " by " in lines[0].head:
        for name_line, time_line in ((lines[1], lines[2]), (lines[2], lines[1])):
            if lines[0].head.endswith(f" by {name_line.head}") and (
                syntax.LONE_TIMESTAMP.fullmatch(time_line.head) or syntax.LONE_RELATIVE_TIME.fullmatch(time_line.head)
            ):
                return Header(clean_speaker(name_line.head), Layout.NAME_ABOVE, time_line.head, line_count=3)
    return None


def _is_inside_time(line: Line, label: re.Match[str]) -> bool:
    return bool(re.fullmatch(r"\D?\d\d?:\d\d", line.head[max(label.end("name") - 2, 0) : label.end("name") + 3]))
