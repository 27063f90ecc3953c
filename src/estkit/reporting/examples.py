"""Selects example dialogues in bounded memory, and masks them for display."""

import heapq
import re
from collections.abc import Sequence
from typing import NamedTuple, cast

from estkit.reporting.findings import Example
from estkit.reporting.outcomes import merge_metadata
from estkit.reporting.rendering import ChatMessage, build_chat_messages
from estkit.reporting.spool import Spool
from estkit.reporting.terms import normalize_message
from estkit.text.redaction import mask_dialogue
from estkit.types import LabeledDialogue, Prediction

_MAX_LIST_CHARACTERS = 300_000
_MESSAGE_MARKUP_CHARACTERS = 200
_MAX_METADATA_FIELDS = 6
_SENTENCE = re.compile(r".+?(?:[.!?]+(?!\d)|[。！？\n]+|$)", re.DOTALL)
# The other columns of a prediction row have unmasked text and metadata.
_LABEL_COLUMNS = ("turn", "emotion", "transition", "satisfaction", "confidence", "valence", "alerts")


class _Entry(NamedTuple):
    priority: float
    negated_offset: int
    turn_index: int | None


class ExampleHeap:
    """The `capacity` dialogues with the highest priority. The earlier of two with equal priority is retained."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self.entries: list[_Entry] = []

    def add_dialogue(self, priority: float, offset: int, turn_index: int | None = None) -> None:
        """Offer the spooled dialogue at `offset`. `turn_index` is the turn to highlight, if it is known."""
        push_entry = heapq.heappush if len(self.entries) < self._capacity else heapq.heappushpop
        push_entry(self.entries, _Entry(priority, -offset, turn_index))


class ExampleLoader:
    """Reads examples from the spool of labeled dialogues."""

    def __init__(self, spool: Spool[LabeledDialogue], mask: bool) -> None:
        self._spool, self._mask = spool, mask

    def load_examples(self, heap: ExampleHeap, phrases: Sequence[str] = ()) -> list[Example]:
        """Return the complete dialogues in `heap` by descending priority, until they exceed `_MAX_LIST_CHARACTERS`.

        An entry without a turn index highlights the first customer message with the most of `phrases`.
        """
        examples, character_count = [], 0
        for entry in sorted(heap.entries, reverse=True):
            if character_count > _MAX_LIST_CHARACTERS:
                break
            examples.append(self._load_example(entry, phrases))
            character_count += sum(len(message.text) + _MESSAGE_MARKUP_CHARACTERS for message in examples[-1].messages)
        return examples

    def _load_example(self, entry: _Entry, phrases: Sequence[str]) -> Example:
        dialogue, rows = self._spool.read_item(-entry.negated_offset)
        dialogue = mask_dialogue(dialogue) if self._mask else dialogue
        messages = build_chat_messages(dialogue, rows)
        customer_messages: list[tuple[ChatMessage, str]] = []
        for message in messages:
            if row := message.prediction:
                message.prediction = cast(Prediction, {column: row.get(column) for column in _LABEL_COLUMNS})
                if entry.turn_index in (None, message.turn_index):
                    customer_messages.append((message, str(row["emotion"])))
        message, emotion = max(customer_messages, key=lambda pair: _count_phrases(pair[0].text, phrases))
        metadata = [item for item in merge_metadata(dialogue).items() if isinstance(item[1], str | int | float)]
        return Example(
            dialogue_id=dialogue.dialogue_id,
            turn=message.turn_index,
            text=_skip_to_phrases(message.text, phrases),
            emotion=emotion,
            metadata=dict(metadata[:_MAX_METADATA_FIELDS]),
            messages=messages,
        )


def _skip_to_phrases(text: str, phrases: Sequence[str]) -> str:
    """Return `text` from its first sentence with the most of `phrases`."""
    sentence = max(_SENTENCE.finditer(text), key=lambda match: _count_phrases(match[0], phrases), default=None)
    return f"…{text[sentence.start() :].lstrip()}" if sentence and sentence.start() else text


def _count_phrases(text: str, phrases: Sequence[str]) -> int:
    normalized_text = normalize_message(text) if phrases else ""
    return sum(normalize_message(phrase) in normalized_text for phrase in phrases)
