"""Validates dialogues in their dict form and converts them to `Dialogue` and `Turn`."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from estkit.errors import InputError, LimitError
from estkit.labels import EMOTIONS, STRATEGIES, TASKS, LabelIndex
from estkit.types import AGENT, CUSTOMER, Dialogue, JsonValue, Label, Record, Role, Turn

MAX_MESSAGE_CHARACTERS = 100_000
MAX_TURNS = 20_000
MAX_NESTING_DEPTH = 32

LABEL_INDEXES = {key: LabelIndex(labels) for key, labels in {**TASKS, "also": EMOTIONS, "strategy": STRATEGIES}.items()}
_SPEAKER_NAMES: dict[Role, str] = {
    CUSTOMER: "customer user human client visitor caller buyer end_user lead contact "
    "客户 客戶 用户 用戶 顾客 顧客 访客 訪客 买家 買家",
    AGENT: "agent assistant gpt bot helpdesk support operator admin automated_agent human_agent "
    "客服 坐席 座席 机器人 機器人 人工客服 智能客服 卖家 賣家",
}
ROLE_BY_SPEAKER: dict[str, Role] = {name: role for role, names in _SPEAKER_NAMES.items() for name in names.split()}
_SURVEY_SCORE = re.compile(r"\s*\d+(?:\.\d+)?\s*")


@lru_cache(maxsize=1024)
def normalize_speaker(name: str) -> str:
    """Return `name` in the form of the keys of `ROLE_BY_SPEAKER`."""
    return "_".join(unicodedata.normalize("NFKC", name).lower().replace("-", " ").split())


def parse_turn(record: JsonValue, location: str, role_by_speaker: Mapping[str, Role] = ROLE_BY_SPEAKER) -> Turn:
    """Validate a message dict, and separate its labels from its metadata.

    Args:
        record: A mapping with `role`, `text` and any other keys.
        location: The position of `record` in the input, for error messages.
        role_by_speaker: The role of each normalized speaker name.

    Returns:
        The turn, with canonical role and label names.

    Raises:
        InputError: A key is missing, or the role or a label is unknown.
        LimitError: The text is too long, or the metadata is nested too deeply.
    """
    if not isinstance(record, Mapping) or "role" not in record or "text" not in record:
        raise InputError("a message must have the keys 'role' and 'text'", location=location)
    speaker = str(record["role"])
    role = role_by_speaker.get(normalize_speaker(speaker))
    if role is None:
        raise InputError(
            f"unknown role {speaker[:40]!r}, expected customer or agent",
            location=location,
            options=("customer_roles", "agent_roles", "skip_roles"),
        )
    turn = Turn(role, _parse_text(record["text"], location))
    if len(record) > 2:
        turn.metadata = {key: value for key, value in record.items() if key not in ("role", "text")}
        check_nesting_depth(turn.metadata, location)
        turn.labels = _extract_labels(turn.metadata, location)
    return turn


def parse_dialogue(
    record: JsonValue, location: str, default_id: str, role_by_speaker: Mapping[str, Role] = ROLE_BY_SPEAKER
) -> Dialogue:
    """Validate a dialogue dict.

    Args:
        record: A mapping with a list of `turns`, an optional `dialogue_id` and any metadata.
        location: The position of `record` in the input, for error messages.
        default_id: The id to use if `record` has none.
        role_by_speaker: The role of each normalized speaker name.

    Returns:
        The dialogue. `record` is not modified.

    Raises:
        InputError: The dialogue or one of its turns is invalid.
        LimitError: A size limit is exceeded.
    """
    if not isinstance(record, Mapping) or not isinstance(record.get("turns"), list | tuple):
        raise InputError("a dialogue must have a list under the key 'turns'", location=location)
    check_turn_count(len(record["turns"]), location)
    metadata = {key: value for key, value in record.items() if key not in ("dialogue_id", "turns")}
    check_nesting_depth(metadata, location)
    turns = [
        parse_turn(turn, f"{location}, turn {index}", role_by_speaker) for index, turn in enumerate(record["turns"])
    ]
    dialogue_id = record.get("dialogue_id")
    return Dialogue(default_id if dialogue_id in (None, "") else str(dialogue_id), turns, metadata)


def check_turn_count(turn_count: int, location: str) -> None:
    """Raise `LimitError` at `location` if `turn_count` exceeds `MAX_TURNS`."""
    if turn_count > MAX_TURNS:
        raise LimitError(f"a dialogue has more than {MAX_TURNS:,} messages; check the id column", location=location)


def iter_checking_unique_ids(dialogues: Iterable[Dialogue]) -> Iterator[Dialogue]:
    """Yield `dialogues` unchanged, and raise `InputError` at the first duplicate `dialogue_id`."""
    seen_ids = set()
    for dialogue in dialogues:
        if dialogue.dialogue_id in seen_ids:
            raise InputError(f"duplicate dialogue id {dialogue.dialogue_id!r}; ids must be unique")
        seen_ids.add(dialogue.dialogue_id)
        yield dialogue


def _parse_text(text: object, location: str) -> str:
    if type(text) in (int, float) or text is None:
        return "" if text is None else str(text)
    if not isinstance(text, str):
        raise InputError(f"'text' must be a string, got {type(text).__name__}", location=location)
    if len(text) > MAX_MESSAGE_CHARACTERS:
        raise LimitError(f"a message has more than {MAX_MESSAGE_CHARACTERS:,} characters", location=location)
    return text


def _extract_labels(fields: Record, location: str) -> dict[str, Label]:
    """Remove the label fields from `fields`, and return the non-empty ones."""
    # Without an emotion, a number under `satisfaction` is a survey score and not a label id.
    if fields.get("emotion") in (None, "") and _SURVEY_SCORE.fullmatch(str(fields.get("satisfaction"))):
        fields["input_satisfaction"] = fields.pop("satisfaction")
    labels: dict[str, Label] = {}
    for key in list(fields):
        if key in LABEL_INDEXES:
            if (value := fields.pop(key)) is not None and str(value).strip():
                labels[key] = _parse_label(key, value, location)
        elif key in ("emotion_set", "emotion_raters") and (value := fields.pop(key)) is not None:
            labels[key] = value
    return labels


def _parse_label(key: str, value: object, location: str) -> str:
    label = LABEL_INDEXES[key].get_name(value)
    if label is None:
        raise InputError(
            f"unknown {key} label {str(value)[:40]!r}; use one of {', '.join(LABEL_INDEXES[key].labels)}, "
            f"or rename '{key}' if it is not a label",
            location=location,
        )
    return label


def check_nesting_depth(value: Record | list[JsonValue], location: str, depth: int = 0) -> None:
    """Raise `LimitError` at `location` if `value` is nested more than `MAX_NESTING_DEPTH` levels deep."""
    if depth > MAX_NESTING_DEPTH:
        raise LimitError(f"metadata is nested more than {MAX_NESTING_DEPTH} levels deep", location=location)
    for child in value.values() if isinstance(value, dict) else value:
        if isinstance(child, dict | list):
            check_nesting_depth(child, location, depth + 1)
