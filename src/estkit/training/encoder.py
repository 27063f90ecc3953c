"""Trains an encoder model: first the TF-IDF classifiers, then the network, then the blend of both."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file

from estkit.data.sources import is_private_source
from estkit.models.artifact import HEADS_FILE, Adapter
from estkit.models.config import Recipe
from estkit.models.heads.classification import ClassificationHead
from estkit.models.heads.registry import create_heads
from estkit.models.tfidf import TfidfClassifier
from estkit.models.torch_utils import get_default_device
from estkit.training.data import TrainingData, sample_epochs
from estkit.training.examples import (
    Example,
    build_distilled_examples,
    build_examples,
    concatenate_targets,
    concatenate_texts,
    count_customer_turns,
)
from estkit.training.fitting import compute_class_weights, fit_blend_weights, fit_tfidf_classifier
from estkit.training.loop import Checkpoint, run_training_loop
from estkit.training.network import DialogueNetwork
from estkit.training.privacy import find_shareable_features
from estkit.utils.batching import iter_batches

_AUXILIARY_LOSS_WEIGHT = 0.3


class EncoderTrainer:
    """With `initial_adapter`, the TF-IDF classifiers and blend are reused, and the network learns on top of them."""

    def __init__(self, recipe: Recipe, data: TrainingData, initial_adapter: Adapter | None) -> None:
        torch.manual_seed(recipe.seed)
        self._recipe, self._init, self._device = recipe, initial_adapter, get_default_device()
        self._heads = create_heads(recipe.heads)
        if initial_adapter:
            initial_adapter.check_heads()
        self._network = DialogueNetwork(recipe, initial_adapter).to(self._device) if recipe.base else None
        tokenizer = self._network.encoder.tokenizer if self._network else None
        self._examples_by_source = {
            source: build_examples(dialogues, self._heads, recipe.also_weight, tokenizer)
            for source, dialogues in data.train.items()
        }
        self._examples = [example for examples in self._examples_by_source.values() for example in examples]
        self._validation = build_examples(data.validation, self._heads, recipe.also_weight, tokenizer)
        self._tfidf_classifiers = (
            initial_adapter.load_tfidf_classifiers() if initial_adapter else self._fit_tfidf_classifiers()
        )
        self._logit_scales = {
            name: initial_adapter.head_weights[f"scale.{name}"] if initial_adapter else np.ones(len(labels), np.float32)
            for name, labels in recipe.heads.items()
        }
        self._apply_class_weights()
        self._pools = [build_distilled_examples(pool, self._heads, tokenizer) for pool in data.pools]

    def train(self, output_directory: Path, checkpoint: Checkpoint) -> list[float]:
        """Write the weights into `output_directory`, and return the validation score of each epoch."""
        scores, weights = [], {}
        if self._network:
            epochs = sample_epochs(self._examples_by_source, self._recipe, count_customer_turns, self._pools)
            compute_validation_score = self._compute_validation_score if self._validation else None
            scores = run_training_loop(
                self._network, epochs, self._accumulate_gradients, compute_validation_score, self._recipe, checkpoint
            )
            self._network.encoder.save_weights(output_directory)
            weights = self._network.export_head_weights()
        blend_weights = self._fit_blends()[0]
        for name, scale in self._logit_scales.items():
            weights[f"scale.{name}"] = scale * np.float32(blend_weights[name][0])
            if classifier := self._tfidf_classifiers.get(name):
                factor = float(blend_weights[name][-1])
                classifier = classifier._replace(weight=classifier.weight * factor, bias=classifier.bias * factor)
                weights |= {f"lexicon.{name}.{field}": value for field, value in classifier._asdict().items()}
        save_file(weights, output_directory / HEADS_FILE)
        return scores

    def _apply_class_weights(self) -> None:
        """Scale the labeled targets in place. A teacher's soft labels are not scaled: they reflect its own weights."""
        for name, head in self._heads.items():
            if self._examples and isinstance(head, ClassificationHead) and head.uses_class_weights:
                soft_labels = concatenate_targets(self._examples, name).values
                class_weights = compute_class_weights(soft_labels, self._recipe.class_weight_power)
                for example in self._examples:
                    example.targets[name].values[:] *= class_weights

    def _fit_tfidf_classifiers(self) -> dict[str, TfidfClassifier]:
        """The weight of a row is the mean sampling rate of its source."""
        recipe, texts = self._recipe, np.array(concatenate_texts(self._examples), object)
        rates = [np.mean(recipe.train[source]) for source, part in self._examples_by_source.items() for _ in part]
        row_weights = np.repeat(rates, [len(example.texts) for example in self._examples])[:, None]
        is_private = any(map(is_private_source, recipe.train))
        classifiers = {}
        for name, head in self._heads.items() if self._examples else ():
            if isinstance(head, ClassificationHead) and head.uses_tfidf and (recipe.lexicon_size or not self._network):
                soft_labels = concatenate_targets(self._examples, name).values
                if (is_labeled := soft_labels.any(1)).any():
                    labeled_texts = texts[is_labeled].tolist()
                    classifiers[name] = fit_tfidf_classifier(
                        labeled_texts, (soft_labels * row_weights)[is_labeled], recipe.lexicon_size,
                        recipe.lexicon_weight_power, find_shareable_features(labeled_texts) if is_private else None,
                    )  # fmt: skip
        return classifiers

    def _create_tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.tensor(array, device=self._device)

    def _accumulate_gradients(self, batch: Sequence[Example]) -> float:
        assert self._network
        all_logits = self._network(batch)
        loss = self._network.context.auxiliary_loss
        for name, columns in self._recipe.logit_slices.items():
            head, (values, mask) = self._heads[name], concatenate_targets(batch, name)
            logits = all_logits[:, columns] * self._create_tensor(self._logit_scales[name])
            if self._init and name in self._tfidf_classifiers:
                logits = logits + self._create_tensor(self._compute_tfidf_logits(name, batch))
            head_loss = head.compute_loss(logits, self._create_tensor(values), self._create_tensor(mask))
            loss = loss + head_loss / self._recipe.batch_size * (_AUXILIARY_LOSS_WEIGHT if head.is_auxiliary else 1)
        loss.backward()
        return float(loss.detach())

    def _compute_tfidf_logits(self, head_name: str, examples: Sequence[Example]) -> np.ndarray:
        return self._tfidf_classifiers[head_name].compute_logits(concatenate_texts(examples))

    def _compute_validation_score(self) -> float:
        scores = self._fit_blends()[1]
        main_scores = [score for name, score in scores.items() if not self._heads[name].is_auxiliary]
        return float(np.mean(main_scores or list(scores.values()) or [0]))

    @torch.inference_mode()
    def _fit_blends(self) -> tuple[dict[str, np.ndarray], dict[str, float]]:
        """Return for each head the weights of its network and TF-IDF logits, and the validation score of that blend."""
        batches = list(iter_batches(self._validation, self._recipe.batch_size, count_customer_turns))
        logits = np.vstack([self._network(batch).cpu() for batch in batches]) if self._network and batches else None
        blend_weights, scores = {}, {}
        for name, columns in self._recipe.logit_slices.items():
            head, term_count = self._heads[name], bool(self._network) + (name in self._tfidf_classifiers)
            blend_weights[name] = np.ones(1) if self._init or not term_count else np.full(term_count, 1 / term_count)
            if not batches or not term_count:
                continue
            terms = [] if logits is None else [logits[:, columns] * self._logit_scales[name]]
            terms += [self._compute_tfidf_logits(name, self._validation)] if name in self._tfidf_classifiers else []
            terms = [np.sum(terms, axis=0)] if self._init else terms
            targets = concatenate_targets(self._validation, name)
            if isinstance(head, ClassificationHead) and (is_labeled := targets.values.any(1)).any():
                label_ids = targets.values[is_labeled].argmax(1)
                blend_weights[name] = fit_blend_weights([term[is_labeled] for term in terms], label_ids)
            score = head.compute_validation_score(np.stack(terms, -1) @ blend_weights[name], targets)
            if score is not None:
                scores[name] = score
        return blend_weights, scores
