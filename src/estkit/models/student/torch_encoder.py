"""The student on torch, for training."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer
from torch import nn

from estkit.models.artifact import STUDENT_FILE, Adapter
from estkit.models.base_model import TOKENIZER_FILE
from estkit.models.config import Recipe
from estkit.models.encoders.tokenization import TokenIds, TruncatingTokenizer
from estkit.models.student.vocabulary import build_vocabulary
from estkit.models.student.windows import build_window_indices
from estkit.models.torch_utils import load_weights_strictly
from estkit.types import CUSTOMER, ROLES, Role


class StudentEncoder(nn.Module):
    """Token embeddings, residual gated convolutions, mean and max pooling, and one hidden layer per role.

    Attribute names are keys in the student's weights file.
    """

    def __init__(self, recipe: Recipe, initial_adapter: Adapter | None) -> None:
        super().__init__()
        width, self.recipe = recipe.embedding_size, recipe
        if initial_adapter:
            self._tokenizer = Tokenizer.from_file(str(initial_adapter.folder / TOKENIZER_FILE))
            vectors = np.zeros((self._tokenizer.get_vocab_size(), width), np.float32)
        else:
            self._tokenizer, vectors = build_vocabulary(recipe)
        self.tokenizer = TruncatingTokenizer(self._tokenizer, recipe.max_tokens)
        self.output_size = 2 * width
        self.embeddings = nn.Embedding.from_pretrained(torch.tensor(vectors), freeze=False)
        self.convolutions = nn.ModuleList(nn.Linear(3 * width, 2 * width) for _ in range(recipe.layers))
        self.poolers = nn.ModuleDict({role: nn.Linear(2 * width, self.output_size) for role in ROLES})
        if initial_adapter:
            load_weights_strictly(
                self, initial_adapter.load_weights(STUDENT_FILE), initial_adapter.folder / STUDENT_FILE
            )

    def forward(self, sequences: Sequence[TokenIds], role: Role) -> torch.Tensor:
        """Return the vector of each sequence. Agent turns skip the convolutions, unless `encode_agent`."""
        device = self.embeddings.weight.device
        if not sequences:
            return torch.zeros(0, self.output_size, device=device)
        lengths = np.fromiter(map(len, sequences), np.int64)
        hidden_states = self.embeddings(torch.tensor(list(chain.from_iterable(sequences)), device=device))
        for layer_index, convolution in enumerate(self.convolutions):
            if role == CUSTOMER or self.recipe.encode_agent:
                indices = torch.tensor(build_window_indices(lengths, layer_index).ravel(), device=device)
                windows = (
                    nn.functional.pad(hidden_states, (0, 0, 0, 1)).index_select(0, indices).view(len(hidden_states), -1)
                )
                values, gates = convolution(windows).chunk(2, dim=1)
                hidden_states = hidden_states + values * (1 + gates.tanh())
        segments = torch.tensor(np.repeat(np.arange(len(lengths)), lengths), device=device)
        sums = hidden_states.new_zeros(len(lengths), hidden_states.shape[1]).index_add(0, segments, hidden_states)
        length_tensor = torch.tensor(lengths, device=device)
        maxima = torch.segment_reduce(hidden_states, "max", lengths=length_tensor)
        return self.poolers[role](torch.cat([sums / length_tensor[:, None], maxima], dim=1)).relu()

    def save_weights(self, output_directory: Path) -> None:
        """Write the weights in float16, and the tokenizer, into `output_directory`."""
        save_file(
            {key: value.half().cpu() for key, value in self.state_dict().items()}, output_directory / STUDENT_FILE
        )
        self._tokenizer.save(str(output_directory / TOKENIZER_FILE), pretty=False)
