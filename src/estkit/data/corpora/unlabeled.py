"""Builds the pseudo-split "unlabeled": text for distillation that overlaps no validation, test or reserved dialogue."""

import random
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from hashlib import blake2b
from itertools import chain

from estkit.data.corpora.base import DialoguesBySplit
from estkit.data.corpora.label_files import read_entry_set, read_label_file
from estkit.data.corpora.records import RecordParser, SplitLabelRecord, create_dialogue, index_records
from estkit.data.layout import read_split
from estkit.types import Dialogue, Turn
from estkit.utils.resources import get_resource_directory

HELD_OUT_HASHES_FILE = "held_out_hashes.txt"
RESERVED_IDS_FILE = "reserved_ids.txt"
HELD_OUT_SPLITS = ("validation", "test")
_MIN_DUPLICATE_LENGTH = 20
_SHUFFLE_SEED = 0
# Independent of `normalize_text`, so that a change to model input does not invalidate the stored hashes.
_IGNORED_TEXT = re.compile(r"(?:https?://\S+|@[a-z0-9_]+|\W)+")


def select_unlabeled_dialogues(name: str, language: str, parser: RecordParser, *contents: bytes) -> list[Dialogue]:
    """Return the dialogues of a corpus that have no label and are safe to train on.

    A dialogue is omitted if it is labeled or reserved, repeats the customer text of an earlier or a labeled dialogue,
    or has no customer text. So is the whole thread or source row of a held-out dialogue, or of a duplicate of a
    held-out message.

    Args:
        name: The corpus name.
        language: The value of the `language` metadata field.
        parser: The corpus's parser.
        *contents: The upstream files.

    Returns:
        The dialogues, in a fixed pseudo-random order.
    """
    records_by_id = index_records(name, parser(*contents))
    dialogues_by_id = {
        dialogue_id: create_dialogue(dialogue_id, record, language) for dialogue_id, record in records_by_id.items()
    }
    split_by_id = {labels.dialogue_id: labels.split for labels in read_label_file(name, SplitLabelRecord)}
    reserved_ids = read_entry_set(RESERVED_IDS_FILE) & dialogues_by_id.keys()
    held_out_ids = reserved_ids | {dialogue_id for dialogue_id, split in split_by_id.items() if split != "train"}
    reserved_hashes = compute_message_hashes(dialogues_by_id[dialogue_id] for dialogue_id in reserved_ids)
    held_out_ids |= _find_duplicate_ids(dialogues_by_id.values(), _load_held_out_hashes() | reserved_hashes)
    thread_keys_by_id = {dialogue_id: record.thread_keys for dialogue_id, record in records_by_id.items()}
    excluded_ids = _expand_to_threads(held_out_ids, thread_keys_by_id) | split_by_id.keys()

    seen_texts = {
        _get_customer_texts(dialogues_by_id[dialogue_id]) for dialogue_id in split_by_id.keys() & dialogues_by_id
    }
    dialogues = []
    for dialogue_id, dialogue in dialogues_by_id.items():
        texts = _get_customer_texts(dialogue)
        if dialogue_id not in excluded_ids and texts not in seen_texts and any(texts):
            seen_texts.add(texts)
            dialogues.append(dialogue)
    return _shuffle_dialogues(dialogues)


def parse_without_labels(parse_splits: Callable[..., DialoguesBySplit], split: str, *contents: bytes) -> list[Dialogue]:
    """Return `split` of a fully labeled corpus as shuffled text, without duplicates of held-out messages."""
    dialogues = parse_splits(*contents)[split]
    excluded_ids = _find_duplicate_ids(dialogues, _load_held_out_hashes())
    return _shuffle_dialogues(
        Dialogue(dialogue.dialogue_id, [Turn(turn.role, turn.text) for turn in dialogue.turns], dialogue.metadata)
        for dialogue in dialogues
        if dialogue.dialogue_id not in excluded_ids
    )


def compute_message_hashes(dialogues: Iterable[Dialogue]) -> set[str]:
    """Return a 40-bit hash of each customer message of at least `_MIN_DUPLICATE_LENGTH` characters.

    Case, punctuation, links and @handles are ignored, unless the remaining text is shorter than that minimum.
    """
    hashes = set()
    for text in chain.from_iterable(map(_get_customer_texts, dialogues)):
        if len(text) >= _MIN_DUPLICATE_LENGTH:
            normalized_text = _IGNORED_TEXT.sub(" ", text.lower()).strip()
            key = normalized_text if len(normalized_text) >= _MIN_DUPLICATE_LENGTH else text
            hashes.add(blake2b(key.encode(errors="replace"), digest_size=5).hexdigest())
    return hashes


def _load_held_out_hashes() -> set[str]:
    """Return the message hashes of all validation and test splits. Stored hashes avoid downloading other corpora."""
    return read_entry_set(HELD_OUT_HASHES_FILE) | _compute_est_held_out_hashes()


@cache
def _compute_est_held_out_hashes() -> set[str]:
    directory = get_resource_directory("dataset")
    return compute_message_hashes(chain.from_iterable(read_split(directory, split) for split in HELD_OUT_SPLITS))


def _find_duplicate_ids(dialogues: Iterable[Dialogue], message_hashes: set[str]) -> set[str]:
    return {dialogue.dialogue_id for dialogue in dialogues if compute_message_hashes([dialogue]) & message_hashes}


def _expand_to_threads(dialogue_ids: set[str], thread_keys_by_id: Mapping[str, Sequence[object]]) -> set[str]:
    """Return `dialogue_ids` and the ids of the dialogues that share a thread key with one of them."""
    thread_keys = {key for dialogue_id in dialogue_ids for key in thread_keys_by_id.get(dialogue_id, ())}
    return dialogue_ids | {
        dialogue_id for dialogue_id, keys in thread_keys_by_id.items() if not thread_keys.isdisjoint(keys)
    }


def _get_customer_texts(dialogue: Dialogue) -> tuple[str, ...]:
    return tuple(turn.text.strip() for _, turn in dialogue.iter_customer_turns())


def _shuffle_dialogues(dialogues: Iterable[Dialogue]) -> list[Dialogue]:
    shuffled_dialogues = list(dialogues)
    random.Random(_SHUFFLE_SEED).shuffle(shuffled_dialogues)
    return shuffled_dialogues
