"""Builds the review sheet: the least confident predictions with their context, as a transcript table."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, NotRequired, TypedDict

from estkit.errors import InputError
from estkit.types import JsonValue, LabeledDialogue, Prediction, Role, Turn

CONTEXT_TURN_COUNT = 6


class ReviewRow(TypedDict):
    """One message of the sheet. `emotion` and `confidence` are None for a message that is only context."""

    dialogue_id: str
    role: Role
    text: str
    emotion: str | None
    confidence: float | None
    split: NotRequired[JsonValue]


class _Candidate(NamedTuple):
    dialogue_index: int
    prediction: Prediction
    turns: list[Turn]
    """The context turns, followed by the predicted turn."""
    split: JsonValue


class _Window(NamedTuple):
    """Consecutive messages of one dialogue, from the turn `start_index`."""

    dialogue_index: int
    start_index: int
    rows: list[ReviewRow]


def check_sheet_path(path: Path) -> None:
    """Raise `InputError` if `path` exists, because it may contain corrections."""
    if path.exists():
        raise InputError("exists, and a review sheet is never overwritten; use another path", location=path)


def build_review_sheet(labeled_dialogues: Iterable[LabeledDialogue], message_count: int) -> list[ReviewRow]:
    """Select the least confident predictions for manual correction. The corrected sheet is valid training data.

    Args:
        labeled_dialogues: Dialogues with their predictions.
        message_count: The number of customer messages to select. Empty and repeated texts are excluded.

    Returns:
        The selected messages, each after up to `CONTEXT_TURN_COUNT` preceding turns, in input order, with any `split`
        of their dialogue. Each window of consecutive messages is a dialogue of the sheet. Its id is the original one
        if it starts at turn 0, and otherwise `<dialogue_id>#<first turn index>`.

    Raises:
        InputError: The predictions have no `emotion`.
    """
    candidates = heapq.nsmallest(
        message_count, _iter_candidates(labeled_dialogues), key=lambda candidate: candidate.prediction["confidence"]
    )
    candidates.sort(key=lambda candidate: (candidate.dialogue_index, candidate.prediction["turn"]))
    windows = _merge_windows(candidates)
    _assign_window_ids(windows)
    return [row for window in windows for row in window.rows]


def _iter_candidates(labeled_dialogues: Iterable[LabeledDialogue]) -> Iterator[_Candidate]:
    seen_text_hashes = set()
    for dialogue_index, (dialogue, predictions) in enumerate(labeled_dialogues):
        for prediction in predictions:
            if "emotion" not in prediction:
                raise InputError("a review sheet requires a model with an emotion head")
            text, turn_index = prediction["text"], prediction["turn"]
            if text.strip() and hash(text) not in seen_text_hashes:
                seen_text_hashes.add(hash(text))
                turns = dialogue.turns[max(0, turn_index - CONTEXT_TURN_COUNT) : turn_index + 1]
                yield _Candidate(dialogue_index, prediction, turns, dialogue.metadata.get("split"))


def _merge_windows(candidates: Iterable[_Candidate]) -> list[_Window]:
    """Merge the overlapping and adjacent context windows of `candidates`, which are in input order."""
    windows: list[_Window] = []
    end_index = 0
    for dialogue_index, prediction, turns, split in candidates:
        start_index = prediction["turn"] + 1 - len(turns)
        if not windows or windows[-1].dialogue_index != dialogue_index or start_index > end_index:
            windows.append(_Window(dialogue_index, start_index, []))
            end_index = start_index
        for turn in turns[end_index - start_index :]:
            row = ReviewRow(
                dialogue_id=prediction["dialogue_id"], role=turn.role, text=turn.text, emotion=None, confidence=None
            )
            if split is not None:
                row["split"] = split
            windows[-1].rows.append(row)
        selected_row, end_index = windows[-1].rows[-1], prediction["turn"] + 1
        selected_row["emotion"], selected_row["confidence"] = prediction["emotion"], prediction["confidence"]
    return windows


def _assign_window_ids(windows: Sequence[_Window]) -> None:
    """Append the start index to the id of each window that starts after turn 0, until the id is unique."""
    used_ids = {window.rows[0]["dialogue_id"] for window in windows}
    for window in windows:
        if window.start_index:
            window_id = window.rows[0]["dialogue_id"]
            while window_id in used_ids:
                window_id += f"#{window.start_index}"
            used_ids.add(window_id)
            for row in window.rows:
                row["dialogue_id"] = window_id
