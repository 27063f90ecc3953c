"""Converts dialogues to training examples."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from estkit.models.encoders.tokenization import TokenIds, TruncatingTokenizer
from estkit.models.heads.base import Head, Targets
from estkit.models.heads.emotion import EMOTION
from estkit.text.normalization import normalize_text
from estkit.training.distillation import SoftLabeledDialogue
from estkit.types import CUSTOMER, Dialogue, Role


class Example(NamedTuple):
    """One dialogue, up to its last turn with a target."""

    roles: list[Role]
    texts: list[str]
    token_ids: list[TokenIds]
    targets: dict[str, Targets]


def build_examples(
    dialogues: Iterable[Dialogue], heads: Mapping[str, Head], also_weight: float, tokenizer: TruncatingTokenizer | None
) -> list[Example]:
    """Normalize and tokenize `dialogues`, and build the targets of `heads`."""
    examples = []
    for dialogue in dialogues:
        targets = {name: head.build_targets(dialogue, also_weight) for name, head in heads.items()}
        end = max(np.flatnonzero(head_targets.has_target).max(initial=0) for head_targets in targets.values()) + 1
        turns = dialogue.turns[:end]
        texts = [normalize_text(turn.text) for turn in turns]
        targets = {name: Targets(values[:end], mask[:end]) for name, (values, mask) in targets.items()}
        token_ids = tokenizer.encode_texts(texts) if tokenizer else []
        examples.append(Example([turn.role for turn in turns], texts, token_ids, targets))
    return examples


def build_distilled_examples(
    pool: Iterable[SoftLabeledDialogue], heads: Mapping[str, Head], tokenizer: TruncatingTokenizer | None
) -> list[Example]:
    """Build examples whose only targets are a teacher's emotion probabilities for the customer turns."""
    examples = []
    for dialogue, probabilities in pool:
        roles, texts = [turn.role for turn in dialogue.turns], [normalize_text(turn.text) for turn in dialogue.turns]
        targets = {name: head.create_empty_targets(len(roles)) for name, head in heads.items()}
        targets[EMOTION].values[:] = probabilities * (np.array(roles) == CUSTOMER)[:, None]
        examples.append(Example(roles, texts, tokenizer.encode_texts(texts) if tokenizer else [], targets))
    return examples


def concatenate_targets(examples: Sequence[Example], head_name: str) -> Targets:
    """Return the targets of one head for all turns of `examples`."""
    values, masks = zip(*(example.targets[head_name] for example in examples), strict=True)
    return Targets(np.vstack(values), np.vstack(masks))


def concatenate_texts(examples: Iterable[Example]) -> list[str]:
    """Return the normalized text of all turns of `examples`."""
    return [text for example in examples for text in example.texts]


def count_customer_turns(example: Example) -> int:
    """Return the size of `example` in the unit of `Recipe.batch_size`."""
    return example.roles.count(CUSTOMER)
