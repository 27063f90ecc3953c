"""Splits the lines of a pasted chat into messages.

A line that looks like a speaker's, or starts with a timestamp, is never joined to the message of another speaker.
It starts a message, is counted as a system notice, or raises an error.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise

from estkit.errors import InputError, LimitError
from estkit.io import text_syntax as syntax
from estkit.io.context import ReadContext
from estkit.io.speaker_names import is_clause, is_field_label, is_personal_name
from estkit.io.text_headers import Header, HeaderMatcher, Layout, match_leading_timestamp
from estkit.io.text_syntax import Line
from estkit.validation import MAX_MESSAGE_CHARACTERS

_WINDOW_LINES = 3


@dataclass(slots=True)
class TextMessage:
    """A message of a pasted chat.

    Attributes:
        speaker: The name or role.
        line_number: The line of the header.
        has_timestamp: Whether a timestamp is in or directly above the header.
        blank_count: The number of blank lines above the header.
        follows_separator: Whether a separator such as "---" precedes the message.
        lines: The text.
        paragraph_line_number: The first line of the text that follows a blank line, if any.
        labels: The line number and label of each line of the text that has the form "label: text".
    """

    speaker: str
    line_number: int
    has_timestamp: bool
    blank_count: int
    follows_separator: bool
    lines: list[str]
    paragraph_line_number: int | None = None
    labels: list[tuple[int, str]] = field(default_factory=list)

    @property
    def text(self) -> str:
        """The lines as one string."""
        return "\n".join(self.lines).strip()


class MessageScanner:
    """Scans the lines of the input `file_name` once, with a lookahead of two nonblank lines.

    With `has_only_timestamped_headers`, a line without a timestamp never starts a message.
    """

    def __init__(self, file_name: str, context: ReadContext, has_only_timestamped_headers: bool = False) -> None:
        self._has_only_timestamped_headers = has_only_timestamped_headers
        self._file_name = file_name
        self._summary = context.summary
        self._matcher = HeaderMatcher(context.speakers)
        self._message: TextMessage | None = None
        self._character_count = 0
        self._notice_blank_count = 0
        self._is_below_timestamp = False
        self._is_inside_notice = False

    def iter_messages(self, lines: Iterable[str]) -> Iterator[TextMessage]:
        """Yield the messages in `lines`. Raise `InputError` for a line that belongs to no speaker."""
        remaining_lines = self._split_inline_headers(syntax.iter_nonblank_lines(lines))
        window = deque(islice(remaining_lines, _WINDOW_LINES))
        while window:
            header = self._scan_line(window)
            if header:
                if self._message:
                    yield self._message
                self._start_message(header, window[0])
            for _ in range(header.line_count if header else 1):
                window.popleft()
                window.extend(islice(remaining_lines, 1))
        if self._message:
            yield self._message

    def _split_inline_headers(self, lines: Iterable[Line]) -> Iterator[Line]:
        """Yield `lines`, split before each header such as "( 20s ) Name:" that has the form of the previous one."""
        previous_match = None
        for line in lines:
            previous_match = syntax.INLINE_HEADER.match(line.head) or previous_match
            start_indices = [
                match.start()
                for match in (syntax.INLINE_HEADER.finditer(line.text, line.indent + 1) if previous_match else ())
                if previous_match
                and (match[0][0], bool(match["duration"])) == (previous_match[0][0], bool(previous_match["duration"]))
                and (self._matcher.is_speaker(name := syntax.clean_speaker(match["name"])) or is_personal_name(name))
                and not syntax.LINE_PREFIX.fullmatch(line.text, 0, match.start())
            ]
            if not start_indices:
                yield line
                continue
            for start, end in pairwise([0, *start_indices, len(line.text)]):
                for part in syntax.iter_nonblank_lines([line.text[start:end]]):
                    yield part._replace(number=line.number, blank_count=0 if start else line.blank_count)

    def _scan_line(self, lines: Sequence[Line]) -> Header | None:
        """Return the header at `lines[0]`, or consume that line as a separator, a notice or text."""
        line = lines[0]
        timestamp = match_leading_timestamp(line)
        if self._has_only_timestamped_headers and not timestamp:
            self._add_text(line)
            return None
        if self._is_separator(lines):
            self._matcher.previous = None
            return None
        if self._is_notice(line, timestamp.end() if timestamp else 0):
            self._skip_notice(line, has_timestamp=timestamp is not None)
            return None
        if header := self._matcher.match_header(lines):
            return self._check_header(header, line)
        if timestamp:
            return self._scan_line_without_speaker(line, timestamp)
        self._add_text(line)
        return None

    def _scan_line_without_speaker(self, line: Line, timestamp: re.Match[str]) -> Header | None:
        """Handle a `line` that starts with `timestamp`. Return a header if it is the same speaker's next message."""
        previous_header, text = self._matcher.previous, line.get_text_from(timestamp.end())
        is_bare_time = bool(syntax.BARE_TIME.fullmatch(timestamp["timestamp"]))
        if previous_header is None:
            is_text = False
        elif self._matcher.expects_text and previous_header.layout is not Layout.TIMESTAMPED_LABEL:
            is_text = True
        elif previous_header.is_above_text:
            is_name_expected = previous_header.layout is Layout.TIMESTAMP_FIRST
            if not text or (line.head[0] == "[" and not is_name_expected):
                return previous_header._replace(text=text, line_count=1)
            is_text = is_bare_time or not is_name_expected
        else:  # A time starts a sentence, unless the headers have the same form.
            is_text = is_bare_time and not syntax.BARE_TIME.fullmatch(previous_header.timestamp)
            is_text = is_text and bool(text or not line.blank_count)
        if is_text:
            self._add_text(line)
        elif not text or timestamp.re is syntax.WHATSAPP_TIMESTAMP:
            self._skip_notice(line, has_timestamp=bool(text))
            self._is_below_timestamp = not text
        else:
            raise InputError(
                "the line has a timestamp but no speaker; add 'Name:' after the timestamp, or remove the timestamp",
                location=self._format_location(line),
            )
        return None

    def _is_separator(self, lines: Sequence[Line]) -> bool:
        """Return whether `lines[0]` ends the dialogue. In a WhatsApp export, "---" above text is part of a message."""
        if not syntax.DIALOGUE_SEPARATOR.fullmatch(lines[0].head):
            return False
        previous_header = self._matcher.previous
        if previous_header and previous_header.is_exported and not previous_header.is_above_text and len(lines) > 1:
            return bool(lines[0].head.strip("-=")) or ":" in lines[1].head
        return True

    def _is_notice(self, line: Line, start: int) -> bool:
        """Return whether `line`, whose timestamp ends at the index `start`, is a system notice."""
        previous_header, content = self._matcher.previous, line.head[start:]
        if start:
            label = syntax.LABEL.match(content)
            if label and self._matcher.is_speaker(speaker := syntax.clean_speaker(label["name"])) and speaker:
                return "\u200e" in line.get_text_from(start + label.end("name"))[:3] and _is_encryption_notice(content)
            if syntax.TIMESTAMPED_NOTICE.match(content) or syntax.EVENT_NOTICE.fullmatch(content):
                return True
            return ": \u200e" in line.text and _is_encryption_notice(content)
        if self._matcher.expects_text:
            return False
        if event := syntax.EVENT_NOTICE.fullmatch(content):
            name = event["name"]
            return name is None or self._matcher.is_speaker(name) or (is_personal_name(name) and not name.islower())
        if previous_header and previous_header.is_above_text:
            is_date = line.blank_count > 0 and syntax.LONE_DATE.fullmatch(content)
            if is_date or syntax.INTERFACE_TEXT.fullmatch(content):
                return True
        if previous_header and syntax.ELAPSED_TIME.fullmatch(
            previous_header.timestamp
        ):  # Salesforce announces each agent.
            return content.startswith("Agent ") and ":" not in content and self._matcher.is_speaker(content)
        return bool(syntax.DATE_DIVIDER.fullmatch(content))

    def _check_header(self, header: Header, line: Line) -> Header | None:
        """Return `header`, unless it is quoted inside the current message. Raise `InputError` if it is ambiguous."""
        previous_header = self._matcher.previous
        may_be_verb = header.speaker.endswith("ed") and not self._matcher.is_speaker(header.speaker)
        if may_be_verb and syntax.LONE_RELATIVE_TIME.fullmatch(header.timestamp):
            raise InputError(
                f"the word {header.speaker!r} before a relative time may be a speaker or text; "
                "specify its role, or join the line to the previous one",
                location=self._format_location(line),
            )
        if previous_header is None or ">" not in header.prefix or ">" in previous_header.prefix:
            return header
        if not previous_header.timestamp:
            raise InputError(
                f"ambiguous quoted speaker; remove {header.prefix!r} to start a message, or the speaker to quote it",
                location=self._format_location(line),
            )
        self._add_text(line)
        return None

    def _start_message(self, header: Header, line: Line) -> None:
        self._message = TextMessage(
            header.speaker,
            line.number,
            has_timestamp=bool(header.timestamp) or self._is_below_timestamp,
            blank_count=max(line.blank_count, self._notice_blank_count),
            follows_separator=self._matcher.previous is None,
            lines=[header.text],
        )
        self._matcher.start_message(header)
        self._character_count, self._notice_blank_count = 0, 0
        self._is_below_timestamp = self._is_inside_notice = False
        self._count_characters(header.text, line)

    def _add_text(self, line: Line) -> None:
        message, location = self._message, self._format_location(line)
        label = syntax.LABEL.match(line.head)
        if message is None or self._matcher.previous is None:
            is_title = line.head.startswith("#") or (label and is_field_label(label["name"]))
            if message and not (is_title or self._matcher.is_speaker(line.head)):
                raise InputError("no speaker after a separator, which ends a dialogue", location=location)
            self._summary.add_count("skipped title lines", location)
        elif self._is_inside_notice:
            self._skip_notice(line, has_timestamp=True)
        else:
            if line.blank_count and self._matcher.has_text:
                message.lines.append("")
                message.paragraph_line_number = message.paragraph_line_number or line.number
            if label and not line.indent and _is_speaker_candidate(label["name"], line.head[label.end() :]):
                message.labels.append((line.number, syntax.clean_speaker(label["name"])))
            message.lines.append(line.text)
            self._matcher.has_text = True
            self._count_characters(line.text, line)

    def _skip_notice(self, line: Line, has_timestamp: bool) -> None:
        previous_header = self._matcher.previous
        self._summary.add_count("skipped system notices", self._format_location(line))
        self._notice_blank_count = max(self._notice_blank_count, line.blank_count)
        self._is_inside_notice = (
            has_timestamp and previous_header is not None and previous_header.layout is Layout.TIMESTAMPED_LABEL
        )

    def _count_characters(self, text: str, line: Line) -> None:
        self._character_count += len(text)
        if self._character_count > MAX_MESSAGE_CHARACTERS:
            raise LimitError(
                f"a message has more than {MAX_MESSAGE_CHARACTERS:,} characters", location=self._format_location(line)
            )

    def _format_location(self, line: Line) -> str:
        return f"{self._file_name}, line {line.number}"


def _is_encryption_notice(content: str) -> bool:
    return bool(syntax.ENCRYPTION_NOTICE.search(content))


def _is_speaker_candidate(label: str, text: str) -> bool:
    is_time = label[-1].isdigit() and text[:1].isdigit()
    is_text = is_time or is_field_label(label) or is_clause(label) or syntax.LINE_PREFIX.match(label)
    return bool(text) and len(label) <= 30 and not is_text
