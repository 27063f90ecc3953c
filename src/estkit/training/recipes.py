"""Resolves the recipe of a run from a recipe file, an initial adapter and overrides."""

from collections.abc import Sequence
from copy import replace
from pathlib import Path

from estkit.errors import InputError
from estkit.models.artifact import Adapter
from estkit.models.base_model import resolve_base_revision
from estkit.models.config import ENCODER_TEACHER, Distillation, Recipe, read_recipe
from estkit.models.heads.emotion import EMOTION
from estkit.models.heads.forecast import FORECAST
from estkit.models.heads.registry import get_head_type
from estkit.models.heads.strategy import STRATEGY
from estkit.types import JsonValue

_ADAPTATION_SETTINGS: dict[str, dict[str, JsonValue]] = {
    "encoder": {"epochs": 4, "batch_size": 32, "learning_rate": 3e-4, "class_weight_power": 0.5},
    "student": {"epochs": 4, "batch_size": 32, "learning_rate": 1e-3, "class_weight_power": 0.5},
}
_ARCHITECTURE_FIELDS = (
    "method", "base", "revision", "heads", "layers", "context", "width", "encode_agent", "english_base",
    "embedding_size", "lora_rank", "lora_targets",
)  # fmt: skip


def resolve_recipe(
    recipe_path: Path | None,
    init: str | None,
    data: Sequence[str],
    unlabeled: Sequence[str] = (),
    **overrides: JsonValue,
) -> Recipe:
    """Build the recipe of a training run.

    Args:
        recipe_path: A recipe file. Without one, the recipe of `init` or a single six-layer encoder is used.
        init: The adapter to continue from.
        data: Labeled sources. They replace all sources of the recipe.
        unlabeled: Sources that the encoder of a two-stage model labels for its student.
        **overrides: Recipe fields. A value of None is ignored. `epochs` and `seed` apply to both stages.

    Returns:
        The recipe.

    Raises:
        InputError: The recipe file is invalid, or the arguments conflict.
    """
    overrides = {name: value for name, value in {**overrides, "init": init}.items() if value is not None}
    if recipe_path:
        recipe = read_recipe(recipe_path)
    elif init:
        recipe = _apply_adaptation_settings(Adapter.load(init).recipe)
    else:
        recipe = Recipe(
            heads={name: list(get_head_type(name).default_labels) for name in (EMOTION, STRATEGY, FORECAST)}
        )
        if "base" not in overrides:  # Another base may have fewer layers.
            recipe = replace(recipe, layers=6, learning_rate=1e-3)
    if "base" in overrides and (init or recipe.init):
        raise InputError("base and init cannot be combined: an adapter only continues on its own base model")
    if unlabeled and not recipe.student:
        raise InputError("unlabeled data needs a two-stage model, such as commercial", options=["init", "recipe"])
    student = recipe.student
    if data or not recipe_path:
        recipe = replace(recipe, train=dict.fromkeys(data, 1), distill=[], validation=[], test=[])
        student = student and replace(student, train={}, distill=[])
    if student:
        pools = [Distillation(ENCODER_TEACHER, dict.fromkeys(unlabeled))] if unlabeled else []
        shared_overrides = {name: overrides[name] for name in ("epochs", "seed") if name in overrides}
        student = replace(student, distill=student.distill + pools, **shared_overrides)
    return replace(recipe, student=student, revision=None if "base" in overrides else recipe.revision, **overrides)


def pin_architecture(recipe: Recipe, init: Adapter | None) -> Recipe:
    """Return `recipe` with the architecture of `init`, or without one, with its base model's revision pinned."""
    if init:
        if recipe.method == "encoder" and init.recipe.base is None:
            raise InputError("has no encoder to adapt; train it from scratch on all the data", location=init.folder)
        return replace(recipe, **{name: getattr(init.recipe, name) for name in _ARCHITECTURE_FIELDS})
    if recipe.base is None:
        return recipe
    base, revision = resolve_base_revision(recipe)
    return replace(recipe, base=base, revision=revision)


def _apply_adaptation_settings(recipe: Recipe) -> Recipe:
    student = recipe.student and _apply_adaptation_settings(recipe.student)
    return replace(recipe, student=student, keep_best_epoch=True, **_ADAPTATION_SETTINGS.get(recipe.method, {}))
