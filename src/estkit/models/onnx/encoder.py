"""The CPU encoder: ONNX Runtime on small batches of equal length, one batch per thread."""

import os
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime

from estkit.models.artifact import Adapter
from estkit.models.base_model import TOKENIZER_FILE
from estkit.models.encoders.tokenization import TextEncoder, TokenIds, TruncatingTokenizer
from estkit.models.onnx.cache import EMBEDDING_GRAPH_FILE, EMBEDDINGS_FILE, ENCODER_GRAPH_FILE, ensure_onnx_files
from estkit.types import AGENT, CUSTOMER, Role
from estkit.utils.batching import iter_batches

_BATCH_TOKEN_COUNT = 256  # Small enough for the activations of a batch to fit in a core's cache.


class OnnxEncoder(TextEncoder):
    """The adapter's LoRA encoder in int8. `threads` defaults to the number of usable cores."""

    def __init__(self, adapter: Adapter, threads: int | None = None) -> None:
        base_directory, graph_directory = ensure_onnx_files(adapter)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False
        agent_graph = ENCODER_GRAPH_FILE if adapter.recipe.encode_agent else EMBEDDING_GRAPH_FILE
        self._sessions = {
            role: onnxruntime.InferenceSession(graph_directory / filename, options, ["CPUExecutionProvider"])
            for role, filename in ((CUSTOMER, ENCODER_GRAPH_FILE), (AGENT, agent_graph))
        }
        self._embeddings = np.asarray(np.load(base_directory / EMBEDDINGS_FILE, mmap_mode="r"))
        self._executor = ThreadPoolExecutor(threads or os.process_cpu_count())
        self.tokenizer = TruncatingTokenizer(base_directory / TOKENIZER_FILE, adapter.recipe.max_tokens)
        self.output_size = 2 * self._embeddings.shape[1]

    def embed_sequences(self, sequences: Sequence[TokenIds], role: Role) -> np.ndarray:
        vectors = np.empty((len(sequences), self.output_size), np.float32)
        indices_by_length = defaultdict(list)
        for index, token_ids in enumerate(sequences):
            indices_by_length[len(token_ids)].append(index)
        batches: list[list[int]] = []
        for length, indices in sorted(indices_by_length.items(), reverse=True):
            batches += iter_batches(indices, max(1, _BATCH_TOKEN_COUNT // length))

        def embed_batch(indices: list[int]) -> None:
            embeddings = self._embeddings[np.array([sequences[index] for index in indices])]
            vectors[indices] = self._sessions[role].run(None, {"words": embeddings})[0]

        list(self._executor.map(embed_batch, batches) if len(batches) > 1 else map(embed_batch, batches))
        return vectors
