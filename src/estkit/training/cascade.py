"""Combines a trained encoder and student into a two-stage adapter."""

from collections.abc import Sequence
from copy import replace
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from estkit.inference.tracker import Tracker
from estkit.labels import EMOTIONS
from estkit.models.artifact import CASCADE_PREFIX, HEADS_FILE, RECIPE_FILE, SCORES_FILE, STUDENT_DIRECTORY, Adapter
from estkit.models.cascade import compute_logs
from estkit.models.config import write_recipe
from estkit.models.heads.emotion import EMOTION
from estkit.models.loading import load_model
from estkit.reporting.results import read_scores_record
from estkit.training.fitting import fit_blend_weights
from estkit.training.records import deduplicate_corpora
from estkit.types import Dialogue
from estkit.utils.filesystem import write_json


def assemble_cascade(
    encoder: Adapter,
    student: Adapter,
    initial_adapter: Adapter | None,
    threshold: float,
    validation: Sequence[Dialogue],
    output_directory: Path,
) -> None:
    """Write both stages into `output_directory`, with the weights that calibrate their blend on `validation`.

    Without validation data, the weights of `initial_adapter` are kept.
    """
    encoder.copy_files(output_directory)
    student.copy_files(output_directory / STUDENT_DIRECTORY)
    if initial_adapter and not validation:
        weights = initial_adapter.select_weights(CASCADE_PREFIX)["weights"]
    else:
        weights = _fit_cascade_weights(encoder, student, threshold, validation)
    save_file(encoder.head_weights | {f"{CASCADE_PREFIX}weights": weights}, output_directory / HEADS_FILE)
    write_recipe(output_directory / RECIPE_FILE, replace(encoder.recipe, student=student.recipe, threshold=threshold))
    record, student_record = (read_scores_record(stage.folder / SCORES_FILE) for stage in (encoder, student))
    record["corpora"] = deduplicate_corpora([*record["corpora"], *student_record["corpora"]])
    write_json(output_directory / SCORES_FILE, record | {"tests": {}})


def _fit_cascade_weights(
    encoder: Adapter, student: Adapter, threshold: float, validation: Sequence[Dialogue]
) -> np.ndarray:
    """Fit on the labeled messages that the student would pass on. Without any, the weights are equal."""
    turns = [turn for dialogue in validation for turn in dialogue.turns]
    student_output = Tracker(load_model(student)).compute_outputs(validation)[EMOTION]
    indices = [
        index for index, turn in enumerate(turns) if EMOTION in turn.labels and student_output[index].max() < threshold
    ]
    encoder_model = load_model(encoder, encoder_only=True)
    encoder_output = encoder_model.run_dialogues([[turns[index] for index in indices]], [None]).outputs[EMOTION]
    label_ids = np.array([EMOTIONS.index(turns[index].labels[EMOTION]) for index in indices], int)
    return fit_blend_weights(compute_logs(student_output[indices], encoder_output), label_ids).astype(np.float32)
