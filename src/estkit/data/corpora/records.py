"""The record type of corpora whose splits and labels come from labels/<corpus>.jsonl, and the join with that file."""

import html
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from estkit.data.corpora.base import DialoguesBySplit
from estkit.data.corpora.label_files import EmotionRecord, attach_emotions, read_label_file
from estkit.errors import InputError
from estkit.types import AGENT, CUSTOMER, SPLITS, Dialogue, Role, Split, Turn

type Message = tuple[Role, str]


class UpstreamRecord(NamedTuple):
    """One dialogue of an upstream file.

    Attributes:
        record_id: The dialogue id without the corpus name. Only the first record with each id is used.
        messages: The role and text of each turn. A generator defers the work until the record is selected.
        thread_keys: Values that are shared with any other record from the same thread or source row.
    """

    record_id: str
    messages: Iterable[Message]
    thread_keys: Sequence[object] = ()


type RecordParser = Callable[..., Iterable[UpstreamRecord]]


class SplitLabelRecord(EmotionRecord, kw_only=True):
    """A line of labels/<corpus>.jsonl. `roles` has "c" or "a" for each turn, if the corpus has no roles."""

    split: Split
    sampling: str
    roles: str = ""


def join_record_labels(name: str, language: str, parser: RecordParser, *contents: bytes) -> DialoguesBySplit:
    """Build the labeled splits of a corpus. Unlabeled records are not converted to dialogues.

    Args:
        name: The corpus name, which is also the stem of the label file and the prefix of each dialogue id.
        language: The value of the `language` metadata field.
        parser: The corpus's parser.
        *contents: The upstream files.

    Returns:
        The non-empty splits, in the order of the label file.

    Raises:
        InputError: A labeled dialogue is missing from `contents`, or has a different number of messages.
    """
    records_by_id = index_records(name, parser(*contents))
    dialogues_by_split: DialoguesBySplit = {split: [] for split in SPLITS}
    for labels in read_label_file(name, SplitLabelRecord):
        if labels.dialogue_id not in records_by_id:
            raise InputError(f"the labeled dialogue {labels.dialogue_id} is missing")
        dialogue = create_dialogue(labels.dialogue_id, records_by_id[labels.dialogue_id], language)
        dialogue.metadata["sampling"] = labels.sampling
        if labels.roles:
            for turn, role_code in zip(dialogue.turns, labels.roles, strict=True):
                turn.role = CUSTOMER if role_code == "c" else AGENT
        attach_emotions(dialogue, labels)
        dialogues_by_split[labels.split].append(dialogue)
    return {split: dialogues for split, dialogues in dialogues_by_split.items() if dialogues}


def index_records(name: str, records: Iterable[UpstreamRecord]) -> dict[str, UpstreamRecord]:
    """Return the first of `records` for each dialogue id, which is "<name>-<record_id>"."""
    records_by_id: dict[str, UpstreamRecord] = {}
    for record in records:
        records_by_id.setdefault(f"{name}-{record.record_id}", record)
    return records_by_id


def create_dialogue(dialogue_id: str, record: UpstreamRecord, language: str) -> Dialogue:
    """Return `record` as a dialogue without labels. This consumes `record.messages`."""
    return Dialogue(dialogue_id, [Turn(role, text) for role, text in record.messages], {"language": language})


def iter_span_records(
    row_id: object, text: str, span_pattern: re.Pattern[str], lengths: range
) -> Iterator[UpstreamRecord]:
    """Yield a single-turn record "<row_id>-<start>-<end>" for each match whose stripped length is in `lengths`."""
    for match in span_pattern.finditer(text):
        if len(span_text := match[0].strip()) in lengths:
            yield UpstreamRecord(f"{row_id}-{match.start()}-{match.end()}", [(CUSTOMER, span_text)], [row_id])


def create_tweet_message(is_customer: bool, text: str) -> Message:
    """Return the message for the tweet `text`, with its HTML entities decoded."""
    return CUSTOMER if is_customer else AGENT, html.unescape(text)
