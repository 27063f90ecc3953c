"""Groups the messages of a pasted chat into dialogues."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, pairwise

from estkit.errors import InputError
from estkit.io.context import ReadContext
from estkit.io.locations import LocatedDialogue
from estkit.io.text_messages import MessageScanner, TextMessage
from estkit.types import Dialogue
from estkit.validation import MAX_TURNS, check_turn_count, parse_turn

type _Block = list[TextMessage]

_RECURRING_LABEL_COUNT = 3


def parse_plain_text(lines: Iterable[str], file_name: str, context: ReadContext) -> Iterator[LocatedDialogue]:
    """Yield the dialogues of a pasted chat.

    A separator such as "---" ends a dialogue. So does a blank line, unless the messages around it have timestamps,
    or blank lines set apart every message and both roles speak.

    Args:
        lines: The text.
        file_name: The name of the input in error messages.
        context: The state of the read.

    Returns:
        An iterator over the dialogues, whose ids are empty.

    Raises:
        UnknownSpeakerError: The role of a speaker is unknown.
        InputError: A line belongs to no speaker, or a size limit is exceeded.
    """
    messages = MessageScanner(file_name, context).iter_messages(lines)
    for section in _iter_sections(messages):
        for block in _join_spaced_blocks(_iter_blocks(section, file_name), file_name, context):
            yield _build_dialogue(block, file_name, context)


def _iter_sections(messages: Iterable[TextMessage]) -> Iterator[Iterator[TextMessage]]:
    """Yield the messages between each pair of separators."""
    section_index = 0

    def get_section_index(message: TextMessage) -> int:
        nonlocal section_index
        section_index += message.follows_separator
        return section_index

    return (section for _, section in groupby(messages, get_section_index))


def _iter_blocks(messages: Iterable[TextMessage], file_name: str) -> Iterator[_Block]:
    """Split `messages` at blank lines, except between two messages with timestamps."""
    block: _Block = []
    for message in messages:
        if block and message.blank_count and not (block[-1].has_timestamp and message.has_timestamp):
            yield block
            block = []
        block.append(message)
        check_turn_count(len(block), f"{file_name}, line {message.line_number}")
    yield block


def _join_spaced_blocks(blocks: Iterator[_Block], file_name: str, context: ReadContext) -> Iterator[_Block]:
    """Yield `blocks`, joined if each is a single message and both roles speak."""
    leading_blocks = []
    for block in blocks:
        leading_blocks.append(block)
        if len(block) > 1 or len(leading_blocks) > MAX_TURNS:
            break
    messages = list(chain(*leading_blocks))
    if len(messages) == len(leading_blocks) and _count_parties(messages, context) > 1:
        check_turn_count(len(messages), f"{file_name}, line {messages[-1].line_number}")
        yield from _split_at_wide_gaps(messages, context)
        return
    for block in chain(leading_blocks, blocks):
        for message in block:
            if message.paragraph_line_number and not message.has_timestamp:
                raise InputError(
                    "no speaker after a blank line, which ends a dialogue; remove the blank line or add a speaker",
                    location=f"{file_name}, line {message.paragraph_line_number}",
                )
        yield block


def _split_at_wide_gaps(messages: _Block, context: ReadContext) -> list[_Block]:
    """Split double-spaced `messages` at runs of additional blank lines, if both roles speak in every part."""
    spacing = min(message.blank_count for message in messages[1:])
    starts = [index for index, message in enumerate(messages) if index == 0 or message.blank_count > spacing]
    parts = [messages[start:end] for start, end in pairwise([*starts, len(messages)])]
    return parts if all(_count_parties(part, context) > 1 for part in parts) else [messages]


def _count_parties(messages: Iterable[TextMessage], context: ReadContext) -> int:
    """Count the distinct roles in `messages`. Each speaker without a role counts separately."""
    return len({context.speakers.get_role(message.speaker) or message.speaker for message in messages})


def _build_dialogue(block: Sequence[TextMessage], file_name: str, context: ReadContext) -> LocatedDialogue:
    _check_labels(block, file_name, context)
    first_unknown = next((message for message in block if not context.speakers.is_known(message.speaker)), block[0])
    speakers = [message.speaker for message in block]
    roles = context.speakers.resolve_roles(speakers, f"{file_name}, line {first_unknown.line_number}")
    turns = [
        parse_turn({"role": role, "text": message.text}, f"{file_name}, line {message.line_number}")
        for message, role in zip(block, roles, strict=True)
        if role
    ]
    return LocatedDialogue(f"{file_name}, line {block[0].line_number}", Dialogue("", turns))


def _check_labels(block: Sequence[TextMessage], file_name: str, context: ReadContext) -> None:
    """Raise `UnknownSpeakerError` for a label that does not look like a name but is used like a speaker.

    Such a label recurs, or stands between two messages of a dialogue that has only one party.
    """
    label_counts = Counter[str]()
    is_monologue = _count_parties(block, context) == 1
    for message in block:
        for line_number, label in () if message.has_timestamp else message.labels:
            label_counts[label] += 1
            if label_counts[label] >= _RECURRING_LABEL_COUNT or (is_monologue and message is not block[-1]):
                speakers = [*(message.speaker for message in block), label]
                raise context.speakers.create_error(speakers, f"{file_name}, line {line_number}")
