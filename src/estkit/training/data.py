"""The dialogues of a run: loading, validation split and sampling into epochs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from copy import replace
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import chain
from random import Random

import numpy as np

from estkit.data.sources import SourceLoader, parse_source
from estkit.dialogues import get_declared_split
from estkit.errors import InputError
from estkit.labels import TASKS
from estkit.models.config import Recipe
from estkit.models.heads.base import Head
from estkit.models.heads.emotion import EMOTION
from estkit.models.heads.forecast import FORECAST
from estkit.models.heads.registry import create_heads
from estkit.training.distillation import SoftLabeledDialogue
from estkit.types import Dialogue, Split
from estkit.utils.batching import iter_batches
from estkit.utils.serialization import encode_json

_VALIDATION_FRACTION = 0.15
_MIN_LABELS_FOR_VALIDATION = 300
_MAX_DUPLICATE_FRACTION = 0.1


@dataclass(frozen=True)
class TrainingData:
    """The labeled dialogues of each training source, and the validation dialogues."""

    train: dict[str, list[Dialogue]]
    validation: list[Dialogue]
    pools: list[list[SoftLabeledDialogue]] = field(default_factory=list)
    """The soft-labeled dialogues of each entry of `Recipe.distill`."""

    def compute_digest(self, recipe: Recipe) -> str:
        """Hash the data together with `recipe`."""
        hasher = sha256(encode_json([repr(recipe), self.train, self.validation]))
        for dialogue, probabilities in (entry for pool in self.pools for entry in pool):
            hasher.update(encode_json(dialogue) + probabilities.tobytes())
        return hasher.hexdigest()


def load_training_data(recipe: Recipe, loader: SourceLoader) -> TrainingData:
    """Load the labeled dialogues. Without a validation source, hold out a fraction if there are enough labels."""
    if not (recipe.train or recipe.distill or recipe.method == "generative"):  # The last is then zero-shot.
        raise InputError("there is no training data, and the recipe has no 'train'", options=["data"])
    for source in list_training_sources(recipe):
        if parse_source(source)[1] == "test":
            raise InputError("a test split is not for training or validation", location=source)
    train = {source: _select_labeled_dialogues(loader.stream(source), recipe, source) for source in recipe.train}
    validation = [
        dialogue
        for source in recipe.validation
        for dialogue in select_split(
            _select_labeled_dialogues(loader.stream(source), recipe, source), "validation", source
        )
    ]
    for source, dialogues in train.items():
        if source in recipe.validation and not any(map(get_declared_split, dialogues)):
            raise InputError("is both training and validation data, but has no `split` column", location=source)
        if source not in recipe.validation:
            validation += [dialogue for dialogue in dialogues if get_declared_split(dialogue) == "validation"]
        train[source] = select_split(dialogues, "train", source)
    if not validation and sum(count_labels(part, recipe) for part in train.values()) >= _MIN_LABELS_FOR_VALIDATION:
        for dialogues in train.values():
            Random(recipe.seed).shuffle(dialogues)
            validation += [dialogues.pop() for _ in range(int(_VALIDATION_FRACTION * len(dialogues)))]
    return TrainingData(train, validation)


def select_split(dialogues: Sequence[Dialogue], split: Split, source: str) -> list[Dialogue]:
    """Return the `dialogues` of `source` whose `split` column has the value `split`.

    Rows without a value count as training data if other rows have one, and otherwise as the requested split.
    """
    declared_splits = list(map(get_declared_split, dialogues))
    default_split = "train" if any(declared_splits) else split
    selected_dialogues = [
        dialogue for dialogue, name in zip(dialogues, declared_splits, strict=True) if (name or default_split) == split
    ]
    if not selected_dialogues:
        raise InputError(f"its `split` column has no labeled dialogue for {split}", location=source)
    return selected_dialogues


def load_test_set(
    source: str, recipe: Recipe, loader: SourceLoader, stage_data: Sequence[TrainingData]
) -> list[Dialogue]:
    """Load the test dialogues of `source`. Raise `InputError` if they have no label, or overlap `stage_data`."""
    dialogues = select_split(loader.load(source), "test", source)
    derived_tasks = {task: list(labels) for task, labels in TASKS.items()} if EMOTION in recipe.heads else {}
    _select_labeled_dialogues(dialogues, replace(recipe, heads=derived_tasks | recipe.heads), source)
    fitted_parts = [part for data in stage_data for part in (data.validation, *data.train.values())]
    _check_overlap(dialogues, chain.from_iterable(fitted_parts), source)
    return dialogues


def _check_overlap(test_dialogues: Sequence[Dialogue], fitted_dialogues: Iterable[Dialogue], source: str) -> None:
    """Two dialogues are the same if their customer texts and ids are equal.

    Short texts recur by chance, so equal texts under other ids are an error only if they are a large part of the set.
    """
    ids_by_texts = defaultdict(set)
    for dialogue in fitted_dialogues:
        ids_by_texts[_get_customer_texts(dialogue)].add(dialogue.dialogue_id)
    duplicates = [dialogue for dialogue in test_dialogues if _get_customer_texts(dialogue) in ids_by_texts]
    if len(duplicates) <= _MAX_DUPLICATE_FRACTION * len(test_dialogues):
        duplicates = [
            dialogue for dialogue in duplicates if dialogue.dialogue_id in ids_by_texts[_get_customer_texts(dialogue)]
        ]
    if duplicates:
        raise InputError(
            f"{len(duplicates):,} of its {len(test_dialogues):,} dialogues, such as {duplicates[0].dialogue_id!r}, "
            "are also in the training or validation data; remove them from one side, or add a `split` column",
            location=source,
        )


def _get_customer_texts(dialogue: Dialogue) -> tuple[str, ...]:
    return tuple(turn.text.strip() for _, turn in dialogue.iter_customer_turns())


def list_training_sources(recipe: Recipe) -> list[str]:
    """Return every source that influences the weights: labeled, unlabeled and validation."""
    return [*recipe.train, *(source for entry in recipe.distill for source in entry.sources), *recipe.validation]


def drop_unlabeled_heads(recipe: Recipe, data: TrainingData) -> Recipe:
    """Remove the auxiliary heads that `data` has no target for. Raise `InputError` for any other such head."""
    labels_by_head = dict(recipe.heads)
    for name, head in create_heads(recipe.heads).items() if data.train or data.pools else ():
        if name == EMOTION and data.pools:
            continue
        if not any(_find_labeled_turns(dialogue, [head]).any() for part in data.train.values() for dialogue in part):
            if not head.is_auxiliary:
                raise InputError(f"no message has a label for {name}", location=", ".join(data.train))
            del labels_by_head[name]
    return replace(recipe, heads=labels_by_head)


def count_labels(dialogues: Iterable[Dialogue], recipe: Recipe) -> int:
    """Count the turns that have a label for a head of `recipe`."""
    heads = _create_labeled_heads(recipe)
    return sum(int(_find_labeled_turns(dialogue, heads).sum()) for dialogue in dialogues)


def sample_epochs[Item](
    items_by_source: dict[str, list[Item]],
    recipe: Recipe,
    get_size: Callable[[Item], int],
    pools: Sequence[list[Item]] = (),
) -> list[list[list[Item]]]:
    """Return the batches of each epoch. Each source and pool is sampled at its rate, without replacement."""
    rng = Random(recipe.seed)
    groups = [(items_by_source[source], rates) for source, rates in recipe.train.items()]
    groups += [(pool, entry.rate) for pool, entry in zip(pools, recipe.distill, strict=True)]
    queues: list[list[Item]] = [[] for _ in groups]
    epochs = []
    for epoch in range(recipe.epochs):
        samples = []
        for (items, rates), queue in zip(groups, queues, strict=True):
            rate = rates[min(epoch, len(rates) - 1)] if isinstance(rates, list) else rates
            for _ in range(round(rate * len(items))):
                queue += [] if queue else rng.sample(items, len(items))
                samples.append(queue.pop())
        rng.shuffle(samples)
        epochs.append(list(iter_batches(samples, recipe.batch_size, get_size)))
    return epochs


def _create_labeled_heads(recipe: Recipe) -> list[Head]:
    """The forecast has no label column: its targets come from the emotions."""
    return [head for name, head in create_heads(recipe.heads).items() if name != FORECAST]


def _find_labeled_turns(dialogue: Dialogue, heads: Iterable[Head]) -> np.ndarray:
    is_labeled = np.zeros(len(dialogue.turns), bool)
    for head in heads:
        is_labeled |= head.build_targets(dialogue, 0).has_target
    return is_labeled


def _select_labeled_dialogues(candidates: Iterable[Dialogue], recipe: Recipe, source: str) -> list[Dialogue]:
    heads = _create_labeled_heads(recipe)
    dialogues = [dialogue for dialogue in candidates if _find_labeled_turns(dialogue, heads).any()]
    if not dialogues:
        names = " or ".join(head.name for head in heads)
        raise InputError(f"no message has a label; add a column or key named {names}", location=source)
    return dialogues
