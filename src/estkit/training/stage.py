"""Trains one model: a single-stage adapter, or one stage of a two-stage adapter."""

import time
from copy import replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from estkit.data.sources import SourceLoader
from estkit.errors import InputError
from estkit.models.artifact import MARKER_FILES, RECIPE_FILE, SCORES_FILE, Adapter
from estkit.models.config import ENCODER_TEACHER, Recipe, read_recipe, write_recipe
from estkit.training.data import TrainingData, drop_unlabeled_heads, load_training_data
from estkit.training.distillation import compute_soft_labels, select_pool
from estkit.training.recipes import pin_architecture
from estkit.training.records import anonymize_recipe, create_run_record
from estkit.utils.filesystem import write_directory_atomically, write_json

if TYPE_CHECKING:
    from estkit.training.loop import Checkpoint


class Trainer(Protocol):
    """Trains the model of one `Recipe.method`."""

    def train(self, output_directory: Path, checkpoint: Checkpoint) -> list[float]:
        """Write the weights into `output_directory`, and return the validation score of each epoch."""


def train_stage(
    recipe: Recipe,
    data: TrainingData,
    initial_adapter: Adapter | None,
    work_directory: Path,
    loader: SourceLoader,
    encoder: Adapter | None = None,
) -> Adapter:
    """Train a model into a subdirectory of `work_directory`, or reuse the result of an identical earlier run.

    Args:
        recipe: The settings of this stage. Its `student` is ignored.
        data: The labeled dialogues.
        initial_adapter: The adapter to continue from.
        work_directory: Holds checkpoints, finished stages and teachers until the whole run is complete.
        loader: Loads the unlabeled sources.
        encoder: The teacher that `ENCODER_TEACHER` refers to.

    Returns:
        The trained adapter, without a card or test scores.
    """
    from estkit.training.loop import Checkpoint

    recipe = pin_architecture(replace(recipe, student=None), initial_adapter)
    teachers = [_load_teacher(entry.teacher, encoder, work_directory, loader) for entry in recipe.distill]
    start_time = time.monotonic()
    pools = [
        [
            labeled_dialogue
            for source, limit in entry.sources.items()
            for labeled_dialogue in compute_soft_labels(teacher, select_pool(loader.stream(source), limit))
        ]
        for teacher, entry in zip(teachers, recipe.distill, strict=True)
    ]
    data = replace(data, pools=pools)
    recipe = recipe if initial_adapter else drop_unlabeled_heads(recipe, data)
    key = data.compute_digest(replace(recipe, test=[], threshold=0))[:16] + (
        initial_adapter.digest[:16] if initial_adapter else ""
    )
    directory = work_directory / key
    if not directory.is_dir():
        checkpoint = Checkpoint(work_directory / f"{key}.checkpoint")
        with write_directory_atomically(directory, *MARKER_FILES) as temporary_directory:
            scores = _create_trainer(recipe, data, initial_adapter).train(temporary_directory, checkpoint)
            minutes = (time.monotonic() - start_time) / 60
            record = create_run_record(recipe, data, [*filter(None, [initial_adapter]), *teachers], scores, minutes)
            write_json(temporary_directory / SCORES_FILE, record)
        checkpoint.path.unlink(missing_ok=True)
    write_recipe(directory / RECIPE_FILE, anonymize_recipe(recipe))
    return Adapter.load(directory)


def _load_teacher(name: str, encoder: Adapter | None, work_directory: Path, loader: SourceLoader) -> Adapter:
    if name == ENCODER_TEACHER:
        if encoder is None:
            raise InputError(f"the teacher {name!r} is only for the student of a two-stage recipe")
        return encoder
    if not name.endswith(".json"):
        return Adapter.load(name)
    recipe = read_recipe(Path(name))
    initial_adapter = Adapter.load(recipe.init) if recipe.init else None
    return train_stage(recipe, load_training_data(recipe, loader), initial_adapter, work_directory, loader)


def _create_trainer(recipe: Recipe, data: TrainingData, initial_adapter: Adapter | None) -> Trainer:
    if recipe.method == "generative":
        from estkit.training.generative import GenerativeTrainer

        return GenerativeTrainer(recipe, data, initial_adapter)
    from estkit.training.encoder import EncoderTrainer

    return EncoderTrainer(recipe, data, initial_adapter)
