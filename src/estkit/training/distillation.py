"""Soft labels from a teacher model on unlabeled dialogues."""

from collections.abc import Iterable, Iterator
from hashlib import sha256

import numpy as np
from tqdm import tqdm

from estkit.dialogues import get_declared_split
from estkit.errors import InputError
from estkit.inference.tracker import Tracker
from estkit.models.artifact import Adapter
from estkit.models.heads.emotion import EMOTION
from estkit.models.loading import load_model
from estkit.types import Dialogue, Turn
from estkit.utils.batching import iter_batches
from estkit.utils.filesystem import write_file_atomically
from estkit.utils.resources import get_cache_directory
from estkit.utils.serialization import encode_json

type SoftLabeledDialogue = tuple[Dialogue, np.ndarray]
"""A dialogue without labels, and the teacher's emotion probabilities for each of its turns."""

_CACHE_BATCH_TURN_COUNT = 1000


def select_pool(dialogues: Iterable[Dialogue], max_messages: int | None) -> Iterator[Dialogue]:
    """Yield the first training `dialogues`, up to `max_messages` customer turns, with only their roles and text."""
    message_count = 0
    for dialogue in dialogues:
        if max_messages is not None and message_count >= max_messages:
            return
        customer_indices = [index for index, _ in dialogue.iter_customer_turns()]
        if customer_indices and get_declared_split(dialogue) in (None, "train"):
            message_count += len(customer_indices)
            turns = [Turn(turn.role, turn.text) for turn in dialogue.turns[: customer_indices[-1] + 1]]
            yield Dialogue(dialogue.dialogue_id, turns)


def compute_soft_labels(teacher: Adapter, dialogues: Iterable[Dialogue]) -> list[SoftLabeledDialogue]:
    """Run `teacher` on `dialogues`. Each batch is cached by content, so a repeated or resumed run reuses it."""
    if EMOTION not in teacher.recipe.heads:
        raise InputError("a teacher must have an emotion head", location=teacher.folder)
    tracker = Tracker(load_model(teacher, encoder_only=True))
    results: list[SoftLabeledDialogue] = []
    batches = list(iter_batches(dialogues, _CACHE_BATCH_TURN_COUNT, lambda dialogue: len(dialogue.turns)))
    for batch in tqdm(batches, desc="teacher", unit="batch", disable=None):
        path = get_cache_directory("soft-labels") / sha256(encode_json([teacher.digest, batch])).hexdigest()
        end_offsets = np.cumsum([len(dialogue.turns) for dialogue in batch])
        byte_count = 4 * end_offsets[-1] * len(teacher.recipe.heads[EMOTION])
        if not path.is_file() or path.stat().st_size != byte_count:
            with write_file_atomically(path) as temporary_path:
                tracker.compute_outputs(batch)[EMOTION].astype(np.float32).tofile(temporary_path)
        probabilities = np.fromfile(path, np.float32).reshape(end_offsets[-1], -1)
        results += zip(batch, np.split(probabilities, end_offsets[:-1]), strict=True)
    return results
