"""The recipe: every setting that determines a training run. It is stored with the adapter."""

from itertools import accumulate
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field

from estkit.errors import InputError
from estkit.labels import EMOTIONS
from estkit.models.heads.emotion import EMOTION
from estkit.models.heads.registry import get_head_type
from estkit.utils.filesystem import read_json, write_json
from estkit.utils.format_versions import FORMAT_VERSIONS, check_format_version

type PositiveInt = Annotated[int, Meta(ge=1)]
type NonNegativeInt = Annotated[int, Meta(ge=0)]
type NonNegativeFloat = Annotated[float, Meta(ge=0, le=1e6)]
type Probability = Annotated[float, Meta(ge=0, le=1)]
type LabelNames = Annotated[list[str], Meta(min_length=1)]
type SamplingRate = NonNegativeFloat | Annotated[list[NonNegativeFloat], Meta(min_length=1)]
"""The fraction of a source that an epoch samples, or one fraction per epoch."""


ENCODER_TEACHER = "encoder"
"""The teacher name by which a two-stage recipe's student refers to the recipe's own encoder."""


class Distillation(Struct, frozen=True, forbid_unknown_fields=True):
    """Unlabeled text that a teacher labels for training."""

    teacher: str
    """An adapter, a recipe file, or `ENCODER_TEACHER`."""
    sources: dict[str, PositiveInt | None]
    """The maximum number of customer messages to take from each source."""
    rate: SamplingRate = 1.0


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    """The field names are the keys of recipe.json. docs/training.md describes each."""

    method: Literal["encoder", "student", "generative"] = "encoder"
    base: str | None = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    revision: str | None = None
    heads: Annotated[dict[str, LabelNames], Meta(min_length=1)] = field(
        default_factory=lambda: {EMOTION: list(EMOTIONS)}
    )
    train: dict[str, SamplingRate] = {}
    validation: list[str] = []
    test: list[str] = []
    init: str | None = None
    distill: list[Distillation] = []
    student: Recipe | None = None
    threshold: Probability = 0.6

    layers: PositiveInt = 2
    max_tokens: PositiveInt = 128
    context: Literal["gru", "usda", "asap", "none"] = "gru"
    width: PositiveInt = 96
    encode_agent: bool = False
    lexicon_size: NonNegativeInt = 60_000
    english_base: str | None = None
    embedding_size: PositiveInt = 96
    lora_rank: PositiveInt = 32
    lora_targets: list[str] = field(default_factory=lambda: ["query", "key", "value", "dense"])

    epochs: PositiveInt = 4
    keep_best_epoch: bool = True
    batch_size: PositiveInt = 48
    learning_rate: Annotated[float, Meta(gt=0, le=1e6)] = 2.5e-3
    class_weight_power: NonNegativeFloat = 0.4
    lexicon_weight_power: NonNegativeFloat = 0.7
    also_weight: Probability = 0.3
    token_dropout: Probability = 0.1
    seed: NonNegativeInt = 0

    @property
    def logit_slices(self) -> dict[str, slice]:
        """The columns of each head in the concatenated logits."""
        end_offsets = accumulate(map(len, self.heads.values()))
        return {
            head: slice(end - len(self.heads[head]), end) for head, end in zip(self.heads, end_offsets, strict=True)
        }

    @property
    def label_count(self) -> int:
        """The total number of labels of all heads."""
        return sum(map(len, self.heads.values()))


def write_recipe(path: Path, recipe: Recipe) -> None:
    """Write `recipe` to `path` as JSON, with the adapter format version."""
    write_json(path, {"format_version": FORMAT_VERSIONS["adapter"], **msgspec.to_builtins(recipe)})


def read_recipe(path: Path) -> Recipe:
    """Read and validate a recipe file.

    Args:
        path: A JSON file. Its `heads` may be a list of registered head names.

    Returns:
        The recipe, with defaults for the omitted fields.

    Raises:
        InputError: The file is missing, or a field is unknown or invalid.
    """
    if not path.is_file():
        raise InputError("no such recipe file", location=path)
    document = read_json(path)
    if not isinstance(document, dict):
        raise InputError("a recipe must be a JSON object", location=path)
    if "format_version" in document:
        check_format_version("adapter", document, path)
        del document["format_version"]
    for stage in (document, document.get("student")):
        if isinstance(stage, dict) and isinstance(stage.get("heads"), list):
            stage["heads"] = {name: _get_default_labels(name, path) for name in map(str, stage["heads"])}
    try:
        recipe = msgspec.convert(document, Recipe)
    except msgspec.ValidationError as error:
        raise InputError(f"invalid recipe: {error}", location=path) from error
    _check_consistency(recipe, path)
    return recipe


def _check_consistency(recipe: Recipe, path: Path) -> None:
    for name, labels in recipe.heads.items():
        head_type = get_head_type(name)
        if not head_type.allows_custom_labels and tuple(labels) != head_type.default_labels:
            expected_labels = ", ".join(head_type.default_labels)
            raise InputError(f"the labels of {name} must be {expected_labels}; rename the head", location=path)
    if recipe.method == "student" and recipe.base is None:
        raise InputError("a student needs a base for its vocabulary", location=path)
    if recipe.distill and (recipe.method == "generative" or recipe.base is None or EMOTION not in recipe.heads):
        raise InputError("distill needs an encoder or a student with an emotion head", location=path)
    if student := recipe.student:
        if (recipe.method, recipe.context, list(recipe.heads)) != ("encoder", "none", [EMOTION]):
            raise InputError(
                'with a student, method must be "encoder", context "none" and heads ["emotion"]', location=path
            )
        if student.method != "student" or EMOTION not in student.heads:
            raise InputError('student must have the method "student" and an emotion head', location=path)
        _check_consistency(student, path)


def _get_default_labels(head_name: str, path: Path) -> list[str]:
    if labels := get_head_type(head_name).default_labels:
        return list(labels)
    raise InputError(f'the head {head_name!r} needs labels, as in "heads": {{"name": ["a", "b"]}}', location=path)
