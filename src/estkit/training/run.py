"""A training run, from the recipe to the adapter with its scores and card."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import replace
from pathlib import Path

from estkit.data.sources import SourceLoader, get_provenance
from estkit.errors import InputError
from estkit.evaluation.model import evaluate_model
from estkit.hub.model_card import render_model_card
from estkit.inference.tracker import Tracker
from estkit.models.artifact import ADAPTER_FILES, CARD_FILE, MARKER_FILES, SCORES_FILE, Adapter
from estkit.models.config import Recipe
from estkit.reporting.results import AdaptationScores, ScoresRecord, read_scores_record
from estkit.training.data import load_test_set, load_training_data
from estkit.training.records import anonymize_source
from estkit.training.stage import train_stage
from estkit.types import Dialogue
from estkit.utils.filesystem import check_directory_replaceable, write_directory_atomically, write_json
from estkit.utils.formatting import list_scored_tasks
from estkit.utils.optional_dependencies import require_extra


def train_adapter(recipe: Recipe, output_directory: Path, loader: SourceLoader) -> ScoresRecord:
    """Train an adapter, score it on the recipe's test sources, and write its card. An interrupted run resumes.

    Args:
        recipe: The settings and sources.
        output_directory: A new or empty directory, or one whose adapter is to be replaced.
        loader: Loads the sources.

    Returns:
        The contents of the adapter's scores.json.

    Raises:
        InputError: The data or `output_directory` is invalid.
        ModelLoadError: The base model, a teacher or the initial adapter cannot be loaded.
    """
    require_extra("train")
    check_directory_replaceable(output_directory, *MARKER_FILES)
    directory = output_directory.resolve()
    work_directory = directory.with_name(f".{directory.name}.training")
    initial_adapter = Adapter.load(recipe.init) if recipe.init else None
    recipe = replace(recipe, heads=initial_adapter.recipe.heads) if initial_adapter else recipe
    student_recipe = _resolve_student_recipe(recipe, initial_adapter)
    trains_encoder = not (initial_adapter and student_recipe) or bool(recipe.train or recipe.distill)
    data = load_training_data(recipe if trains_encoder or not student_recipe else student_recipe, loader)
    has_student_sources = trains_encoder and recipe.student and recipe.student.train
    student_data = load_training_data(student_recipe, loader) if student_recipe and has_student_sources else data
    test_sets = {source: load_test_set(source, recipe, loader, [data, student_data]) for source in recipe.test}
    held_out_dialogues = [dialogue for dialogues in test_sets.values() for dialogue in dialogues] or data.validation
    try:
        with write_directory_atomically(directory, *MARKER_FILES) as temporary_directory:
            model = (
                train_stage(recipe, data, initial_adapter, work_directory, loader)
                if trains_encoder or not initial_adapter
                else initial_adapter
            )
            if student_recipe:
                from estkit.training.cascade import assemble_cascade

                student = train_stage(
                    student_recipe,
                    student_data,
                    initial_adapter and initial_adapter.student,
                    work_directory,
                    loader,
                    model,
                )
                assemble_cascade(
                    model, student, initial_adapter, recipe.threshold, data.validation, temporary_directory
                )
            else:
                model.copy_files(temporary_directory)
            record = read_scores_record(temporary_directory / SCORES_FILE)
            record.pop("adaptation", None)
            if (
                initial_adapter
                and held_out_dialogues
                and (scores := _compare_models(initial_adapter.folder, temporary_directory, held_out_dialogues))
            ):
                record["adaptation"] = scores
            _write_scores_and_card(temporary_directory, directory.name, record)
            stale_paths = [directory / name for name in ADAPTER_FILES if not (temporary_directory / name).exists()]
    finally:
        with suppress(OSError):  # Keeps the directory if it has a checkpoint to resume from.
            work_directory.rmdir()
    for path in stale_paths:
        path.unlink(missing_ok=True)
    shutil.rmtree(work_directory, ignore_errors=True)
    return score_adapter(directory, test_sets)


def score_adapter(directory: Path, test_sets: Mapping[str, Sequence[Dialogue]]) -> ScoresRecord:
    """Score the adapter in `directory` on each of `test_sets`, and store the results in its scores.json and card."""
    record = read_scores_record(directory / SCORES_FILE)
    if test_sets:
        tracker = Tracker.from_pretrained(directory)
        for source, dialogues in test_sets.items():
            labelers = "; ".join(dict.fromkeys(entry.labelled_by.split(";")[0] for entry in get_provenance(source)))
            scores = evaluate_model(tracker, dialogues)
            record["tests"][anonymize_source(source, list(test_sets))] = {"labelled_by": labelers, **scores}
        _write_scores_and_card(directory, directory.name, record)
    return record


def _resolve_student_recipe(recipe: Recipe, initial_adapter: Adapter | None) -> Recipe | None:
    """Return the recipe of the student stage, if there is one. It shares the sources that it does not set itself."""
    if initial_adapter and recipe.student and not initial_adapter.student:
        raise InputError("has no student, so a two-stage recipe cannot continue from it", location=recipe.init)
    student = recipe.student or (replace(recipe, distill=[]) if initial_adapter and initial_adapter.student else None)
    if student is None:
        return None
    train = student.train or recipe.train
    return replace(student, train=train, validation=recipe.validation, test=recipe.test, init=recipe.init)


def _compare_models(initial_directory: Path, directory: Path, dialogues: Sequence[Dialogue]) -> AdaptationScores | None:
    initial_scores, adapted_scores = (
        evaluate_model(Tracker.from_pretrained(path), dialogues, resamples=0) for path in (initial_directory, directory)
    )
    for task in list_scored_tasks(adapted_scores)[:1]:
        key = f"{task}_macro_f1"
        return {
            "task": task,
            "rows": adapted_scores.get("rows", 0),
            "before": initial_scores[key],
            "after": adapted_scores[key],
        }
    return None


def _write_scores_and_card(directory: Path, model_name: str, record: ScoresRecord) -> None:
    write_json(directory / SCORES_FILE, record)
    (directory / CARD_FILE).write_text(render_model_card(Adapter.load(directory), model_name), encoding="utf-8")
