"""Masks personal details in dialogues: names, street addresses, long numbers, e-mail addresses, links and handles."""

import re
from collections.abc import Mapping, Sequence
from copy import replace
from typing import cast

from estkit.text import chinese_addresses, chinese_names, english_addresses, english_names
from estkit.text.contact_details import EMAIL, PERSONAL_ID, mask_contact_details
from estkit.text.field_names import FieldKind, classify_field
from estkit.text.field_values import PSEUDONYM, hash_identifier, is_name_field, iter_text_fields, mask_field
from estkit.text.lexicon import is_ordinary_word
from estkit.text.name_syntax import NAME_MASK
from estkit.text.recurrences import RecurrenceFinder
from estkit.text.spans import ADDRESS_MASK, Span, replace_spans
from estkit.types import AGENT, CUSTOMER, Dialogue, JsonValue, Record, Row, Turn

REQUEST_TURN_COUNT = 3
"""The number of customer turns after a request for a name or an address that may answer it."""
_LETTER_RUN = re.compile(r"[^\W\d_]{2,}")
_LATIN_WORD = re.compile(r"[A-Za-z]{2}")
_HAN_CHARACTER = re.compile(r"[\u4e00-\u9fff]")


class DialogueMasker:
    """Masks one dialogue, and remembers its names and addresses in order to mask their recurrences."""

    def __init__(self) -> None:
        self._recurrences = RecurrenceFinder()
        self._staff_names: set[str] = set()
        self._name_answer_count = self._address_answer_count = 0
        self._is_address_answered = False
        self._spans_by_input: dict[tuple[str, bool, bool, bool], tuple[str, list[Span]]] = {}
        self._masked_values: dict[tuple[str, str], str] = {}

    def mask_dialogue(self, dialogue: Dialogue) -> Dialogue:
        """Return a masked copy of `dialogue`. It is masked repeatedly, since a name can precede its introduction."""
        while True:
            self._name_answer_count = self._address_answer_count = 0
            self._is_address_answered = False
            self._masked_values.clear()
            self.index_fields(dialogue)
            turns = [
                replace(turn, text=self._mask_message(turn), metadata=self._mask_value("", turn.metadata))
                for turn in dialogue.turns
            ]
            metadata = self.mask_record(dialogue.metadata)
            masked_dialogue = Dialogue(self._mask_dialogue_id(dialogue.dialogue_id), turns, metadata)
            if masked_dialogue == dialogue:
                return masked_dialogue
            dialogue = masked_dialogue

    def mask_next_turn(self, turn: Turn) -> Turn:
        """Return a copy of the next `turn` of a live conversation, with its text masked."""
        self.index_fields(Dialogue("", [turn]))
        return replace(turn, text=self._mask_message(turn))

    def mask_record(self, record: Row) -> Record:
        """Return a copy of `record` with its values masked, recursively."""
        return {key: self._mask_value(str(key), value) for key, value in record.items()}

    def mask_text(
        self, text: str, is_agent: bool = False, is_name_requested: bool = False, is_address_requested: bool = False
    ) -> str:
        """Return `text` masked, and remember the names and addresses in it."""
        while True:
            key = (text, is_agent, is_name_requested, is_address_requested)
            if key not in self._spans_by_input:
                self._spans_by_input[key] = self._detect_details(*key)
            partly_masked_text, spans = self._spans_by_input[key]
            spans = [*spans, *self._recurrences.find_spans(partly_masked_text)]
            masked_text = replace_spans(partly_masked_text, spans) if spans else partly_masked_text
            if masked_text == text:
                return text
            text = masked_text

    def _detect_details(
        self, text: str, is_agent: bool, is_name_requested: bool, is_address_requested: bool
    ) -> tuple[str, list[Span]]:
        """Return `text` with its contact details masked, and the spans of the names and addresses in that result."""
        if zip_spans := english_addresses.find_zip_plus_four_addresses(text, is_address_requested):
            for span in zip_spans:
                self._recurrences.add_address(text[span.start : span.end])
            text = replace_spans(text, zip_spans)
        text = mask_contact_details(text)
        has_han = not text.isascii() and _HAN_CHARACTER.search(text)
        address_spans = list(english_addresses.find_addresses(text, is_address_requested))
        if has_han:
            address_spans += chinese_addresses.find_addresses(text, is_address_requested)
        if address_spans:
            for span in address_spans:
                self._recurrences.add_address(text[span.start : span.end])
            return text, address_spans  # Names are found in the next iteration, so that a street is not one.
        name_spans: list[Span] = []
        if _LATIN_WORD.search(text):
            name_spans += english_names.find_names(text, is_agent, is_name_requested)
        if has_han:
            name_spans += chinese_names.find_names(text, is_name_requested)
        for span in name_spans:
            self._recurrences.add_name(text[span.start : span.end])
        return text, name_spans

    def _mask_message(self, turn: Turn) -> str:
        if turn.role == AGENT:
            text = self.mask_text(turn.text, is_agent=True)
            request = text.replace(NAME_MASK, "").replace(ADDRESS_MASK, "")
            if english_names.is_name_request(request) or chinese_names.is_name_request(request):
                self._name_answer_count = REQUEST_TURN_COUNT
            if english_addresses.is_address_request(request) or chinese_addresses.is_address_request(request):
                self._address_answer_count = REQUEST_TURN_COUNT
            elif self._is_address_answered:
                self._address_answer_count = 0
            self._is_address_answered = False
            return text
        text = self.mask_text(turn.text, False, self._name_answer_count > 0, self._address_answer_count > 0)
        self._name_answer_count = 0 if NAME_MASK in text else self._name_answer_count - 1
        if self._address_answer_count > 0 and ADDRESS_MASK in text:
            # An address can span consecutive customer turns, so the request also applies to the next one.
            self._address_answer_count, self._is_address_answered = 1, True
        else:
            self._address_answer_count -= 1
        return text

    def index_fields(self, dialogue: Dialogue) -> None:
        """Remember the values of name and address fields. A sender's name on agent turns alone is a staff name."""
        fields_by_role = {CUSTOMER: set(iter_text_fields("", dialogue.metadata)), AGENT: set()}
        for turn in dialogue.turns:
            if turn.metadata:
                fields_by_role[turn.role].update(iter_text_fields("", turn.metadata))
        has_customer_turn = any(turn.role == CUSTOMER for turn in dialogue.turns)
        for key, value in fields_by_role[CUSTOMER] | fields_by_role[AGENT]:
            kind = classify_field(key)
            if kind is FieldKind.PERSON and has_customer_turn and (key, value) not in fields_by_role[CUSTOMER]:
                self._staff_names.add(value)
            elif kind is FieldKind.ADDRESS:
                self._recurrences.add_address(value)
            elif is_name_field(kind, value):
                self._recurrences.add_name(mask_contact_details(value))

    def _mask_dialogue_id(self, dialogue_id: str) -> str:
        if PSEUDONYM.fullmatch(dialogue_id):
            return dialogue_id
        has_name = any(span.mask != ADDRESS_MASK for span in self._recurrences.find_spans(dialogue_id))
        is_personal = has_name or EMAIL.search(dialogue_id) or PERSONAL_ID.search(dialogue_id)
        return hash_identifier(dialogue_id) if is_personal else dialogue_id

    def _mask_value(self, key: str, value: JsonValue) -> JsonValue:
        if key == "dialogue_id":
            return self._mask_dialogue_id(str(value))
        if isinstance(value, str):
            if (key, value) not in self._masked_values:
                masked_value = mask_field(key, value, value in self._staff_names)
                self._masked_values[key, value] = masked_value or self.mask_text(value, is_agent=True)
            return self._masked_values[key, value]
        if value is None or (isinstance(value, int | float) and not abs(value) > 1):
            return value
        if isinstance(value, Mapping):
            return {
                self._mask_key(str(name)): self._mask_value(f"{key} {name}".lstrip(), item)
                for name, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self._mask_value(key, item) for item in value]
        if isinstance(value, float) and not value.is_integer() and classify_field(key) is not FieldKind.ADDRESS:
            return value
        text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
        return value if (masked_text := self._mask_value(key, text)) == text else masked_text

    def _mask_key(self, key: str) -> str:
        return key if PSEUDONYM.fullmatch(key) or mask_contact_details(key) == key else hash_identifier(key)


def mask_dialogue(dialogue: Dialogue) -> Dialogue:
    """Mask the personal details in a dialogue.

    Args:
        dialogue: A validated dialogue.

    Returns:
        A copy whose text and metadata have [name], [address], [num], [email], [link] and [user] in place of personal
        details, and whose id is hashed if it contains one. Masking the copy again does not change it.
    """
    return DialogueMasker().mask_dialogue(dialogue)


def mask_predictions[RowT: Row](dialogue: Dialogue, rows: Sequence[RowT]) -> tuple[Dialogue, list[RowT]]:
    """Mask a dialogue and its prediction rows consistently.

    Args:
        dialogue: The unmasked dialogue.
        rows: Its prediction rows. The column `turn` is an index in `dialogue.turns`.

    Returns:
        Masked copies of `dialogue` and `rows`.
    """
    masker = DialogueMasker()
    masked_dialogue = masker.mask_dialogue(dialogue)
    masked_rows = [
        masker.mask_record({**row, "text": None}) | {"text": masked_dialogue.turns[row["turn"]].text}
        if "text" in row
        else masker.mask_record(row)
        for row in rows
    ]
    return masked_dialogue, cast(list[RowT], masked_rows)


def mask_text(text: str) -> str:
    """Mask a single customer message. Prefer `mask_dialogue`, which also finds answers and recurrences."""
    return DialogueMasker().mask_text(text)


def mask_record(record: Row, dialogue: Dialogue | None = None) -> Record:
    """Mask a record that is derived from the unmasked `dialogue`, such as its merged metadata.

    The text of `dialogue` is only searched if a word in `record` could be a name or an address from that text.
    """
    masker, dialogue = DialogueMasker(), dialogue or Dialogue("", [], dict(record))
    words = (
        word
        for key, value in iter_text_fields("", record)
        if classify_field(key) in (FieldKind.OTHER, FieldKind.PERSON)
        for word in _LETTER_RUN.findall(value)
    )
    if all(map(is_ordinary_word, words)):
        masker.index_fields(dialogue)
    else:
        masker.mask_dialogue(dialogue)
    return masker.mask_record(record)
