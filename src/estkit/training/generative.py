"""Trains the EST paper's method: LoRA on a causal language model, with the loss on the answer tokens only."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from estkit.errors import InputError
from estkit.metrics.classification import compute_macro_f1
from estkit.models.artifact import Adapter
from estkit.models.config import Recipe
from estkit.models.heads.classification import ClassificationHead
from estkit.models.heads.registry import create_heads
from estkit.models.llm.history import iter_histories
from estkit.models.llm.local import LocalBackend
from estkit.models.llm.prefix_tree import iter_prefix_trees
from estkit.models.llm.prompts import Question, build_label_questions
from estkit.models.torch_utils import add_lora, save_lora
from estkit.training.data import TrainingData, sample_epochs
from estkit.training.loop import Checkpoint, run_training_loop
from estkit.types import Dialogue


class _Example(NamedTuple):
    head_name: str
    question: Question
    label_id: int


type _DialogueExamples = list[_Example]


class GenerativeTrainer:
    """Trains a generative adapter.

    Args:
        recipe: The settings. Each head must be a classification head for customer turns.
        data: The labeled dialogues. Without training sources, the adapter is zero-shot.
        initial_adapter: The adapter whose LoRA weights training starts from, if any.

    Raises:
        InputError: The recipe has no base model or has an unsupported head, or a label is unknown.
        ModelLoadError: The base model or `initial_adapter` cannot be loaded.
    """

    def __init__(self, recipe: Recipe, data: TrainingData, initial_adapter: Adapter | None) -> None:
        if recipe.base is None:
            raise InputError("a generative recipe requires a base model", options=["base"])
        self._recipe, self._heads = recipe, _create_classification_heads(recipe)
        torch.manual_seed(recipe.seed)
        self._backend = (
            LocalBackend.from_adapter(initial_adapter)
            if initial_adapter
            else LocalBackend(recipe.base, recipe.revision)
        )
        if data.train and not (initial_adapter and initial_adapter.recipe.train):
            self._backend.model = add_lora(self._backend.model, recipe, task_type="CAUSAL_LM")
        if self._backend.model.device.type == "cuda":  # Fits a 9B model in 24 GB.
            self._backend.model.gradient_checkpointing_enable({"use_reentrant": False})
        self._examples_by_source = {source: self._build_examples(dialogues) for source, dialogues in data.train.items()}
        self._validation_examples = [
            example for examples in self._build_examples(data.validation) for example in examples
        ]

    def train(self, output_directory: Path, checkpoint: Checkpoint) -> list[float]:
        """Train and save the LoRA weights.

        Args:
            output_directory: Receives the weights in PEFT's layout.
            checkpoint: Is resumed from and written to.

        Returns:
            The validation macro-F1 of each epoch.
        """
        if not self._examples_by_source:
            return []
        model, recipe = self._backend.model, self._recipe
        epochs = sample_epochs(self._examples_by_source, recipe, self._count_messages)
        compute_validation_score = self._compute_validation_score if self._validation_examples else None
        scores = run_training_loop(
            model, epochs, self._accumulate_gradients, compute_validation_score, recipe, checkpoint
        )
        save_lora(model, recipe, output_directory)
        return scores

    def _count_messages(self, examples: _DialogueExamples) -> int:
        return max(1, len(examples) // len(self._heads))

    def _build_examples(self, dialogues: Iterable[Dialogue]) -> list[_DialogueExamples]:
        return list(filter(None, map(self._build_dialogue_examples, dialogues)))

    def _build_dialogue_examples(self, dialogue: Dialogue) -> _DialogueExamples:
        """Return an example for each label of `dialogue`, ordered by turn and then by head."""
        histories = list(iter_histories(dialogue.turns, self._backend))
        label_ids_by_head = {head.name: dict(head.iter_reference_ids(dialogue)) for head in self._heads}
        examples = []
        for index, _ in dialogue.iter_customer_turns():
            questions = build_label_questions(histories[index], self._recipe.heads)
            for (head_name, label_ids), question in zip(label_ids_by_head.items(), questions, strict=True):
                if index in label_ids:
                    examples.append(_Example(head_name, question, label_ids[index]))
        return examples

    def _accumulate_gradients(self, batch: Sequence[_DialogueExamples]) -> float:
        continuations = [
            continuation
            for examples in batch
            for _, question, label_id in examples
            for continuation in self._backend.build_continuations(question, [question.candidates[label_id]])
        ]
        total_loss = 0.0
        for tree in iter_prefix_trees(continuations):
            loss = -tree.compute_log_probabilities(self._backend.model).sum() / len(continuations)
            loss.backward()
            total_loss += float(loss.detach())
        return total_loss

    def _compute_validation_score(self) -> float:
        head_names, questions, label_ids = zip(*self._validation_examples, strict=True)
        predictions = np.array([answer.argmax() for answer in self._backend.answer_questions(questions)])
        references, scores = np.array(label_ids), []
        for head in self._heads:
            if (head_mask := np.array(head_names) == head.name).any():
                scores.append(compute_macro_f1(predictions[head_mask], references[head_mask], len(head.labels)))
        return float(np.mean(scores))


def _create_classification_heads(recipe: Recipe) -> list[ClassificationHead]:
    heads = []
    for name, head in create_heads(recipe.heads).items():
        if not isinstance(head, ClassificationHead) or head.is_auxiliary:
            raise InputError(f"a generative recipe only classifies customer messages, so it cannot have a {name} head")
        heads.append(head)
    return heads
