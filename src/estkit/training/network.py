"""The trainable network: a text encoder, a projection for each role, and a context layer."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from estkit.models.artifact import HEADS_FILE, Adapter, Weights
from estkit.models.config import Recipe
from estkit.models.context.layers import CONTEXT_LAYERS
from estkit.models.encoders.lora import LoraEncoder
from estkit.models.encoders.tokenization import TokenIds
from estkit.models.student.torch_encoder import StudentEncoder
from estkit.models.torch_utils import load_weights_strictly
from estkit.training.examples import Example
from estkit.types import ROLES

_MIN_TOKENS_FOR_DROPOUT = 10


class DialogueNetwork(nn.Module):
    """The attribute names `context` and `roles` are key prefixes in heads.safetensors."""

    def __init__(self, recipe: Recipe, initial_adapter: Adapter | None) -> None:
        super().__init__()
        self.recipe = recipe
        is_student = recipe.method == "student"
        self.encoder = (
            StudentEncoder(recipe, initial_adapter)
            if is_student
            else LoraEncoder(recipe, initial_adapter.folder if initial_adapter else None)
        )
        self.context = CONTEXT_LAYERS[recipe.context](recipe)
        self.roles = nn.ModuleDict(
            {role: nn.Linear(self.encoder.output_size, self.context.input_size) for role in ROLES}
        )
        self.dropout = nn.Dropout(0.1)
        if initial_adapter:
            self._load_head_weights(initial_adapter)

    def forward(self, examples: Sequence[Example]) -> torch.Tensor:
        """Return the logits of the concatenated turns of `examples`."""
        roles = np.array([role for example in examples for role in example.roles])
        sequences = [sequence for example in examples for sequence in example.token_ids]
        role_vectors, role_indices = [], []
        for role, projection in self.roles.items():
            role_indices.append(np.flatnonzero(roles == role))
            role_sequences = [self._apply_token_dropout(sequences[index]) for index in role_indices[-1]]
            role_vectors.append(projection(self.dropout(self.encoder(role_sequences, role))))
        turn_counts = np.array([len(example.roles) for example in examples])
        turn_mask = np.arange(turn_counts.max()) < turn_counts[:, None]
        padded_indices, vectors = np.flatnonzero(turn_mask), torch.cat(role_vectors)
        padded_vectors = vectors.new_zeros(turn_mask.size, vectors.shape[1])
        padded_vectors[padded_indices[np.concatenate(role_indices)]] = vectors
        return self.context.run_blocks(padded_vectors.unflatten(0, turn_mask.shape)).flatten(0, 1)[padded_indices]

    def export_head_weights(self) -> Weights:
        """Return all weights except the encoder's."""
        return {key: value.cpu().numpy() for key, value in self.state_dict().items() if not key.startswith("encoder.")}

    def _load_head_weights(self, adapter: Adapter) -> None:
        for name, module in (("context", self.context), ("roles", self.roles)):
            weights = adapter.select_weights(f"{name}.", required=False)
            load_weights_strictly(module, weights, adapter.folder / HEADS_FILE)

    def _apply_token_dropout(self, token_ids: TokenIds) -> TokenIds:
        """Drop random tokens in training. Short messages are exempt, because one token can determine their label."""
        if not self.training or len(token_ids) < _MIN_TOKENS_FOR_DROPOUT:
            return token_ids
        keep_mask = (torch.rand(len(token_ids) - 2) >= self.recipe.token_dropout).tolist()
        inner_ids = [token_id for token_id, is_kept in zip(token_ids[1:-1], keep_mask, strict=True) if is_kept]
        return [token_ids[0], *inner_ids, token_ids[-1]]
