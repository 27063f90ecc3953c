"""USS (Sun et al. 2021), with the splits and the three classes that USDA and ASAP use."""

import ast
from collections.abc import Iterator
from statistics import fmean

from estkit.data.corpora.base import DialoguesBySplit, split_lines
from estkit.types import AGENT, CUSTOMER, Dialogue, Label, Turn

TASK = "uss_satisfaction"
LABELS = ("below", "average", "above")
_RATERS_KEY = f"{TASK}_raters"
_OVERALL_TEXT = "OVERALL"
"""The text of the final pseudo-message, which carries the rating of the whole dialogue."""


def parse_splits(
    name: str, validation_content: bytes, test_content: bytes, raw_content: bytes = b""
) -> DialoguesBySplit:
    """Parse ASAP's two files. The raw USS file adds per-rater scores, and its other dialogues form the train split."""
    dialogues_by_split = {
        "validation": parse_asap_file(validation_content, f"{name}-valid"),
        "test": parse_asap_file(test_content, f"{name}-test"),
    }
    if not raw_content:
        return dialogues_by_split
    held_out_by_text = {
        _get_customer_texts(dialogue): dialogue for dialogues in dialogues_by_split.values() for dialogue in dialogues
    }
    train_dialogues = []
    for raw_dialogue in _iter_raw_dialogues(raw_content, f"{name}-train"):
        if held_out_dialogue := held_out_by_text.get(_get_customer_texts(raw_dialogue)):
            _copy_ratings(raw_dialogue, held_out_dialogue)
        else:
            train_dialogues.append(raw_dialogue)
    return {"train": train_dialogues, **dialogues_by_split}


def parse_asap_file(content: bytes, id_prefix: str) -> list[Dialogue]:
    """Merge ASAP's rows, which are windowed prefixes of a dialogue. Each row labels only its last message."""
    dialogues: list[Dialogue] = []
    turns: list[Turn] = []
    for line in split_lines(content):
        window, _, label_id = line.rsplit("\t", 2)
        *history, (last_text, _, _) = [turn_pair.partition("|||") for turn_pair in ast.literal_eval(window)]
        if not turns:
            for text, _, reply in history:
                turns += [Turn(CUSTOMER, text), Turn(AGENT, reply)] if reply else [Turn(CUSTOMER, text)]
        elif reply := history[-1][2]:  # A later row adds only the previous reply and one message.
            turns.append(Turn(AGENT, reply))
        turns.append(Turn(CUSTOMER, last_text, {TASK: LABELS[int(label_id)]}))
        if last_text == _OVERALL_TEXT:
            dialogues.append(Dialogue(f"{id_prefix}-{len(dialogues):03d}", turns))
            turns = []
    return dialogues


def _iter_raw_dialogues(content: bytes, id_prefix: str) -> Iterator[Dialogue]:
    """Parse lines with the tab-separated fields speaker, text, dialogue act and comma-separated ratings."""
    turns: list[Turn] = []
    dialogue_count = 0
    for line in filter(str.strip, split_lines(content)):
        speaker, text, *annotations = line.split("\t")
        if speaker != "USER":
            turns.append(Turn(AGENT, text))
            continue
        ratings = list(map(int, annotations[1].split(",")))
        labels: dict[str, Label] = {TASK: _classify_rating(fmean(ratings))}
        labels[_RATERS_KEY] = list(map(_classify_rating, ratings))
        turns.append(Turn(CUSTOMER, text, labels, {"ratings": ratings}))
        if text == _OVERALL_TEXT:
            yield Dialogue(f"{id_prefix}-{dialogue_count:03d}", turns)
            turns, dialogue_count = [], dialogue_count + 1


def _copy_ratings(source: Dialogue, target: Dialogue) -> None:
    """Copy the per-rater scores of `source` to the labeled turns of `target`."""
    turn_pairs = zip(source.iter_customer_turns(), target.iter_customer_turns(), strict=True)
    for (_, source_turn), (_, target_turn) in turn_pairs:
        if TASK in target_turn.labels:
            target_turn.labels[_RATERS_KEY] = source_turn.labels[_RATERS_KEY]
            target_turn.metadata["ratings"] = source_turn.metadata["ratings"]


def _classify_rating(rating: float) -> str:
    return LABELS[(rating >= 3) + (rating > 3)]


def _get_customer_texts(dialogue: Dialogue) -> tuple[str, ...]:
    return tuple(turn.text.strip() for _, turn in dialogue.iter_customer_turns())
