"""Reads WebVTT and SubRip call transcripts, with one turn per cue."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from estkit.errors import InputError
from estkit.io import text_syntax as syntax
from estkit.io.context import ReadContext
from estkit.io.locations import LocatedDialogue
from estkit.io.speaker_names import is_field_label, is_personal_name
from estkit.types import Dialogue
from estkit.validation import check_turn_count, parse_turn

SUBTITLE_SUFFIXES = (".vtt", ".srt")
_TIMING = r"[ \t]*+\d[\d:.,]{3,14}[ \t]*+-->[ \t]*+\d"
_CUE_TIMING = re.compile(_TIMING)
_FILE_START = re.compile(rf"\s*+(?:WEBVTT|\d+[ \t]*+\n\s*+{_TIMING})")
_VOICE_TAG = re.compile(r"<v(?:\.[\w.-]{1,80})?\s([^<>]{1,80})>")
_TAG = re.compile(r"</?(?:[cibuv]|font|lang|ruby|rt|\d[\d:.]{4,12})(?:[. ][^<>]{0,200})?>|\{\\an\d\}")
_SPEAKER_PREFIX = re.compile(
    r"(?:-|>>)?\s*+(?:[\[(](?P<bracketed>[^\])]{1,60})[\])](?!\s*+[:：])|(?P<name>[^:：]{1,60})[:：](?!\d\d|//))"
)


class _CueLine(NamedTuple):
    number: int
    starts_cue: bool
    voice: str | None
    text: str


def is_subtitle_text(sample: str) -> bool:
    """Return whether `sample` is the start of a WebVTT or SubRip file."""
    return bool(_FILE_START.match(sample))


def parse_subtitles(lines: Iterable[str], file_name: str, context: ReadContext) -> Iterator[LocatedDialogue]:
    """Yield the dialogue in `lines`, if it has a cue. A cue without a speaker has that of the previous cue."""
    cue_lines = list(_iter_cue_lines(lines, file_name))
    label_counts = Counter(match["name"] for line in cue_lines if (match := _SPEAKER_PREFIX.match(line.text)))
    has_voice_tags = any(line.voice for line in cue_lines)
    speakers: list[str] = []
    texts: list[list[str]] = []
    for line in cue_lines:
        speaker, text = (line.voice, line.text) if has_voice_tags else _split_speaker(line.text, label_counts, context)
        if not speaker and not speakers:
            if not re.fullmatch(r"[\[(♪].*[\])♪]", text):
                raise InputError(
                    "the first cue has no speaker; export the transcript with speaker labels",
                    location=f"{file_name}, line {line.number}",
                )
            context.summary.add_count("skipped system notices", f"{file_name}, line {line.number}")
        elif speaker or line.starts_cue:
            speakers.append(speaker or speakers[-1])
            texts.append([text])
        else:
            texts[-1].append(text)
    if speakers:
        check_turn_count(len(speakers), file_name)
        turns = [
            parse_turn({"role": role, "text": " ".join(parts).strip()}, file_name)
            for role, parts in zip(context.speakers.resolve_roles(speakers, file_name), texts, strict=True)
            if role
        ]
        yield LocatedDialogue(file_name, Dialogue("", turns), is_id_from_file_name=True)


def _iter_cue_lines(lines: Iterable[str], file_name: str) -> Iterator[_CueLine]:
    """Yield the text of the cues, without identifiers, comments and markup. Each voice tag starts a new item."""
    is_inside_cue = starts_cue = is_inside_comment = False
    cue_count = 0
    nonblank_lines = syntax.iter_nonblank_lines(lines)
    next_line = next(nonblank_lines, None)
    while line := next_line:
        next_line = next(nonblank_lines, None)
        if line.blank_count:
            is_inside_comment = bool(re.match(r"(?:NOTE|STYLE|REGION)\b", line.head)) and not starts_cue
        if _CUE_TIMING.match(line.head):
            is_inside_cue = starts_cue = True
            is_inside_comment = False
            cue_count += 1
            check_turn_count(cue_count, f"{file_name}, line {line.number}")
            continue
        is_above_timing = next_line is not None and _CUE_TIMING.match(next_line.head)
        is_identifier = is_above_timing and (
            (line.head.isdecimal() and not starts_cue) or (line.blank_count and next_line and not next_line.blank_count)
        )
        if is_inside_cue and not is_identifier and not is_inside_comment:
            untagged_text, *parts = _VOICE_TAG.split(line.get_text_from(0))
            for voice, markup in [(None, untagged_text), *zip(parts[::2], parts[1::2], strict=True)]:
                if (text := html.unescape(_TAG.sub("", markup)).strip()) or voice:
                    yield _CueLine(line.number, starts_cue, voice and html.unescape(voice).strip(), text)
                    starts_cue = False


def _split_speaker(text: str, label_counts: Counter[str], context: ReadContext) -> tuple[str | None, str]:
    """Return the speaker that `text` starts with, if any, and the remaining text."""
    if match := _SPEAKER_PREFIX.match(text):
        speaker = syntax.clean_speaker(match["name"] or match["bracketed"])
        if match["bracketed"]:
            is_name = bool(re.fullmatch(r"(?i:speaker)[ _]?\w{1,3}|[A-Z]\w+(?: [A-Z]\w+)*", speaker))
            is_name = is_name and match.end() < len(text)
        else:
            is_name = is_personal_name(speaker) or (label_counts[match["name"]] > 1 and not is_field_label(speaker))
        if is_name or context.speakers.is_known(speaker):
            return speaker, text[match.end() :].strip()
    return None, text
