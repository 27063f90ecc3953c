"""Fits a linear map from an earlier adapter's GRU state to a retrained one's, so that saved live state still opens."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np
from safetensors.numpy import save_file

from estkit.inference.tracker import Tracker
from estkit.models.artifact import HEADS_FILE, MIGRATION_PREFIX, Adapter
from estkit.types import Dialogue
from estkit.utils.filesystem import write_file_atomically


def fit_state_migration(old_directory: Path, new_directory: Path, dialogues: Sequence[Dialogue]) -> None:
    """Store in the new adapter the maps from the old one's state, and from every state that the old one accepts.

    Args:
        old_directory: The adapter that saved the states.
        new_directory: The adapter that must open them. Its heads file is rewritten.
        dialogues: The data of the least-squares fit, which uses the state after a random turn of each.
    """
    rng = Random(0)
    prefixes = [dialogue.turns[: rng.randint(1, len(dialogue.turns))] for dialogue in dialogues]
    old_states, new_states = (
        np.array(Tracker.from_pretrained(directory).model.run_dialogues(prefixes, [None] * len(prefixes)).states)
        for directory in (old_directory, new_directory)
    )
    old_adapter, new_adapter = Adapter.load(old_directory), Adapter.load(new_directory)
    old_stage, new_stage = old_adapter.student or old_adapter, new_adapter.student or new_adapter  # These have the GRU.
    matrix = np.linalg.lstsq(np.c_[old_states, np.ones(len(old_states))], new_states)[0]
    identity = np.eye(new_states.shape[1] + 1)[:, :-1]  # Rewriting the heads file changes the new adapter's digest.
    migrations = new_stage.load_state_migrations() | {new_adapter.digest: identity}
    migrations |= {old_adapter.digest: matrix, old_adapter.version_1_digest: matrix}
    for digest, previous_migration_matrix in old_stage.load_state_migrations().items():
        migrations[digest] = np.c_[previous_migration_matrix, np.eye(len(previous_migration_matrix))[-1]] @ matrix
    weights = {
        MIGRATION_PREFIX + digest: np.array(value, np.float16, order="C") for digest, value in migrations.items()
    }
    with write_file_atomically(new_stage.folder / HEADS_FILE) as temporary_path:
        save_file(new_stage.head_weights | weights, temporary_path)
