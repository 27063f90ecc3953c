"""The LoRA encoder on torch, for training and for CUDA."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from peft.helpers import disable_input_dtype_casting
from transformers import AutoModel

from estkit.models.base_model import CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE, fetch_base_file, get_position_offset
from estkit.models.config import Recipe
from estkit.models.encoders.tokenization import TextEncoder, TokenIds, TruncatingTokenizer
from estkit.models.torch_utils import add_lora, create_autocast, load_lora, save_lora, silence_transformers
from estkit.types import CUSTOMER, Role

_INFERENCE_BATCH_SIZE = 256
_ROW_LENGTH_MULTIPLE = 16  # The CPU kernels are compiled again for each new shape.


class LoraEncoder(torch.nn.Module, TextEncoder):
    """The first `recipe.layers` layers of the base model, with new LoRA weights or those in `adapter_directory`."""

    def __init__(self, recipe: Recipe, adapter_directory: Path | None = None) -> None:
        super().__init__()
        silence_transformers()
        self.recipe, self.position_offset = recipe, get_position_offset(recipe)
        fetch_base_file(recipe, WEIGHTS_FILE)
        # On a CPU, fused attention and dropout inside the layers slow training down; token dropout replaces the latter.
        base = AutoModel.from_pretrained(
            fetch_base_file(recipe, CONFIG_FILE).parent, num_hidden_layers=recipe.layers, add_pooling_layer=False,
            dtype=torch.float32, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0, attn_implementation="eager",
        )  # fmt: skip
        if adapter_directory:
            self.model = load_lora(base, adapter_directory)
        else:
            self.model = add_lora(base, recipe, layers_to_transform=list(range(recipe.layers)))
        self.output_size = 2 * base.config.hidden_size
        self.tokenizer = TruncatingTokenizer(fetch_base_file(recipe, TOKENIZER_FILE), recipe.max_tokens)

    def forward(self, sequences: Sequence[TokenIds], role: Role) -> torch.Tensor:
        """Return the mean and max pooling of each sequence. Agent turns skip the layers, unless `encode_agent`."""
        device = self.model.device
        if not sequences:
            return torch.zeros(0, self.output_size, device=device)
        token_ids, positions, sequence_ids = torch.from_numpy(_pack_sequences(sequences)).to(device)
        inputs = {"input_ids": token_ids, "position_ids": positions + self.position_offset}
        inputs["token_type_ids"] = torch.zeros_like(token_ids)
        with create_autocast(self.model), disable_input_dtype_casting(self.model):
            if role == CUSTOMER or self.recipe.encode_agent:
                mask = torch.where(sequence_ids[:, None, :, None] == sequence_ids[:, None, None, :], 0.0, -1e4)
                hidden_states = self.model(**inputs, attention_mask=mask).last_hidden_state
            else:
                hidden_states = self.model.embeddings(**inputs)
        token_order = sequence_ids.flatten().argsort(stable=True)[: sum(map(len, sequences))]
        hidden_states = hidden_states.flatten(0, 1).float().index_select(0, token_order)
        lengths = torch.tensor(list(map(len, sequences)), device=device)
        return torch.cat(
            [torch.segment_reduce(hidden_states, pool, lengths=lengths) for pool in ("mean", "max")], dim=1
        )

    @torch.inference_mode()
    def embed_sequences(self, sequences: Sequence[TokenIds], role: Role) -> np.ndarray:
        batch_offsets = range(0, len(sequences), _INFERENCE_BATCH_SIZE)
        return np.vstack(
            [self(sequences[start : start + _INFERENCE_BATCH_SIZE], role).cpu() for start in batch_offsets]
        )

    def save_weights(self, output_directory: Path) -> None:
        """Write the encoder's files into `output_directory`."""
        save_lora(self.model, self.recipe, output_directory)


def _pack_sequences(sequences: Sequence[TokenIds]) -> np.ndarray:
    """Pack `sequences` into rows, first-fit decreasing. Return the stacked token ids, positions and sequence ids."""
    row_length = -(-max(map(len, sequences)) // _ROW_LENGTH_MULTIPLE) * _ROW_LENGTH_MULTIPLE
    packed_inputs = np.zeros((3, len(sequences), row_length), np.int64)
    packed_inputs[2] = len(sequences)  # The sequence id of padding.
    row_ends: list[int] = []
    for index in sorted(range(len(sequences)), key=lambda index: -len(sequences[index])):
        length = len(sequences[index])
        row = next((row for row, end in enumerate(row_ends) if end + length <= row_length), len(row_ends))
        if row == len(row_ends):
            row_ends.append(0)
        packed_inputs[:, row, row_ends[row] : row_ends[row] + length] = [
            sequences[index],
            range(length),
            [index] * length,
        ]
        row_ends[row] += length
    return packed_inputs[:, : len(row_ends)]
