"""The backend for a causal language model in this process, with or without a LoRA adapter."""

from collections.abc import Sequence
from hashlib import sha256

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from estkit.models.artifact import LORA_FILE, Adapter
from estkit.models.base_model import translate_download_errors
from estkit.models.heads.classification import compute_softmax
from estkit.models.llm.prefix_tree import Continuation, iter_prefix_trees
from estkit.models.llm.prompts import Question
from estkit.models.torch_utils import get_default_device, load_lora, move_to_device, silence_transformers

_EXTRA_ANSWER_TOKENS = 16


class LocalBackend:
    """A `LanguageModelBackend` that scores the candidates, or with `generate` decodes an answer greedily."""

    mask = False

    def __init__(self, base: str, revision: str | None = None, device: str = "auto", generate: bool = False) -> None:
        silence_transformers()
        device = get_default_device() if device == "auto" else device
        dtype = torch.bfloat16 if device.startswith("cuda") else torch.float32
        with translate_download_errors(base):
            self.tokenizer = AutoTokenizer.from_pretrained(base, revision=revision)
            model = AutoModelForCausalLM.from_pretrained(base, revision=revision, dtype=dtype)
        self.model, self.generate = move_to_device(model, device).eval(), generate
        self.digest = self.version_1_digest = _hash_text(repr((base, revision, generate)))

    @classmethod
    def from_adapter(cls, adapter: Adapter, device: str = "auto", generate: bool = False) -> LocalBackend:
        """Load a generative adapter on its base model.

        Args:
            adapter: The adapter. It has no LoRA weights if its recipe has no training data.
            device: A torch device, or "auto".
            generate: Generate each answer, instead of scoring the candidates.

        Returns:
            The backend. Its LoRA weights are trainable.

        Raises:
            ModelLoadError: The base model, the LoRA weights or the device is unavailable.
        """
        backend = cls(str(adapter.recipe.base), adapter.recipe.revision, device, generate)
        if adapter.recipe.train:
            adapter.load_weights(LORA_FILE)  # Reports a missing or corrupt file, which PEFT would search the Hub for.
            backend.model = load_lora(backend.model, adapter.folder).eval()
        base_digest = backend.digest
        backend.digest = _hash_text(base_digest + adapter.digest)
        backend.version_1_digest = _hash_text(base_digest + adapter.version_1_digest)
        return backend

    def sanitize_text(self, text: str) -> str:
        """Remove the tokenizer's special tokens from `text`, so that a message cannot terminate the prompt."""
        for token in self.tokenizer.all_special_tokens:
            text = text.replace(token, " ")
        return text.encode(errors="replace").decode()

    def build_continuations(self, question: Question, answers: Sequence[str]) -> list[Continuation]:
        """Tokenize the prompt of `question` with each of `answers`, which end with the EOS token."""
        prompt_ids, eos_ids = self._encode_prompt(question), [self.tokenizer.eos_token_id]
        return [
            Continuation(prompt_ids, self.tokenizer.encode(answer, add_special_tokens=False) + eos_ids)
            for answer in answers
        ]

    @torch.inference_mode()
    def answer_questions(self, questions: Sequence[Question]) -> list[np.ndarray]:
        """Return each question's probabilities over its candidates."""
        if self.generate:
            return [question.parse_answer(self._generate_answer(question)) for question in questions]
        continuations = [
            continuation for question in questions for continuation in self._build_candidate_prefixes(question)
        ]
        log_probabilities = (
            log_probability
            for tree in iter_prefix_trees(continuations)
            for log_probability in tree.compute_log_probabilities(self.model).tolist()
        )
        return [
            compute_softmax(np.array([next(log_probabilities) for _ in question.candidates])) for question in questions
        ]

    def _build_candidate_prefixes(self, question: Question) -> list[Continuation]:
        """Truncate each candidate to its shortest unique prefix, so that its length does not lower its score."""
        continuations = self.build_continuations(question, question.candidates)
        candidates = [continuation.answer_ids for continuation in continuations]
        return [
            continuation._replace(answer_ids=_find_unique_prefix(continuation.answer_ids, candidates))
            for continuation in continuations
        ]

    def _encode_prompt(self, question: Question) -> list[int]:
        if not self.tokenizer.chat_template:
            return list(self.tokenizer.encode(f"{question.prompt}\n"))
        messages = [{"role": "user", "content": question.prompt}]
        text = self.tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def _generate_answer(self, question: Question) -> str:
        """Return the answer, or an empty string if it is truncated, because it may then be part of the reasoning."""
        continuations = self.build_continuations(question, question.candidates)
        input_ids = torch.tensor([continuations[0].prompt_ids], device=self.model.device)
        max_token_count = _EXTRA_ANSWER_TOKENS + max(len(continuation.answer_ids) for continuation in continuations)
        output_ids = self.model.generate(
            input_ids=input_ids,
            attention_mask=torch.ones_like(input_ids),
            do_sample=False,
            max_new_tokens=max_token_count + 1,
            pad_token_id=self.tokenizer.eos_token_id,
        )
        answer_ids = output_ids[0, input_ids.shape[1] :]
        is_truncated = len(answer_ids) > max_token_count
        return "" if is_truncated else str(self.tokenizer.decode(answer_ids, skip_special_tokens=True))


def _find_unique_prefix(token_ids: list[int], candidates: Sequence[list[int]]) -> list[int]:
    """Return the shortest prefix of `token_ids` that only one of `candidates` has, or else `token_ids`."""
    for length in range(1, len(token_ids)):
        if sum(candidate[:length] == token_ids[:length] for candidate in candidates) == 1:
            return token_ids[:length]
    return token_ids


def _hash_text(text: str) -> str:
    return sha256(text.encode()).hexdigest()
