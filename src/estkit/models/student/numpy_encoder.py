"""The student at inference, in NumPy."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from estkit.errors import ModelLoadError
from estkit.models.artifact import STUDENT_FILE, Adapter
from estkit.models.base_model import TOKENIZER_FILE
from estkit.models.encoders.tokenization import TextEncoder, TokenIds, TruncatingTokenizer
from estkit.models.student.windows import build_window_indices
from estkit.types import CUSTOMER, ROLES, Role
from estkit.utils.batching import iter_batches

_BATCH_TOKEN_COUNT = 1024  # Small enough for the activations of a batch to stay in the CPU cache.


class NumpyStudentEncoder(TextEncoder):
    """Computes the same function as `StudentEncoder`."""

    def __init__(self, adapter: Adapter) -> None:
        weights = adapter.load_weights(STUDENT_FILE)

        def load_linear(name: str) -> tuple[np.ndarray, np.ndarray]:
            return weights[f"{name}.weight"].T.astype(np.float32), weights[f"{name}.bias"].astype(np.float32)

        try:
            self._embeddings = weights["embeddings.weight"].astype(np.float32)
            self._convolutions = [load_linear(f"convolutions.{index}") for index in range(adapter.recipe.layers)]
            self._poolers = {role: load_linear(f"poolers.{role}") for role in ROLES}
        except KeyError as error:
            raise ModelLoadError(f"has no weights for {error}", location=adapter.folder / STUDENT_FILE) from error
        self._encode_agent = adapter.recipe.encode_agent
        self.tokenizer = TruncatingTokenizer(adapter.folder / TOKENIZER_FILE, adapter.recipe.max_tokens)
        self.output_size = len(self._poolers[CUSTOMER][1])

    def embed_sequences(self, sequences: Sequence[TokenIds], role: Role) -> np.ndarray:
        use_convolutions = role == CUSTOMER or self._encode_agent
        batches = iter_batches(sequences, _BATCH_TOKEN_COUNT, len)
        weight, bias = self._poolers[role]
        return np.maximum(
            np.vstack([self._pool_batch(batch, use_convolutions) for batch in batches]) @ weight + bias, 0
        )

    def _pool_batch(self, sequences: Sequence[TokenIds], use_convolutions: bool) -> np.ndarray:
        lengths = np.fromiter(map(len, sequences), np.intp)
        token_count, width = int(lengths.sum()), self._embeddings.shape[1]
        padded_states = np.zeros((token_count + 1, width), np.float32)
        hidden_states = padded_states[:-1]
        self._embeddings.take(np.fromiter(chain.from_iterable(sequences), np.intp), 0, hidden_states, "clip")
        for layer_index, (weight, bias) in enumerate(self._convolutions if use_convolutions else ()):
            projected_states = (
                padded_states.take(build_window_indices(lengths, layer_index), 0).reshape(token_count, -1) @ weight
            )
            projected_states += bias
            gates = np.tanh(projected_states[:, width:])
            gates += 1
            gates *= projected_states[:, :width]
            hidden_states += gates
        start_offsets = np.cumsum(lengths) - lengths
        mean_vectors = np.add.reduceat(hidden_states, start_offsets) / lengths[:, None].astype(np.float32)
        return np.hstack([mean_vectors, np.maximum.reduceat(hidden_states, start_offsets)])
