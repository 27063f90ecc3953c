"""Scores many continuations in one forward pass, in which each shared prefix is computed once."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch

TOKENS_PER_PASS = 1024
_ROOT_INDEX = -1


class Continuation(NamedTuple):
    """The token ids of a prompt, and of an answer to score after it."""

    prompt_ids: list[int]
    answer_ids: list[int]


class PrefixTree:
    """A trie of the tokens of its continuations. Each token attends only to itself and its ancestors."""

    def __init__(self) -> None:
        self.node_by_edge: dict[tuple[int, int], int] = {}
        """Maps (parent node, token id) to the node's index."""
        self.answer_steps: list[list[tuple[int, int]]] = []
        """For each continuation, the (predicting node, token id) of each answer token."""

    def add_continuation(self, continuation: Continuation) -> None:
        """Insert `continuation`. Its last token needs no node, because it predicts nothing."""
        path = [_ROOT_INDEX]
        for token_id in continuation.prompt_ids + continuation.answer_ids[:-1]:
            path.append(self.node_by_edge.setdefault((path[-1], token_id), len(self.node_by_edge)))
        self.answer_steps.append(list(zip(path[len(continuation.prompt_ids) :], continuation.answer_ids, strict=True)))

    def compute_log_probabilities(self, model: torch.nn.Module) -> torch.Tensor:
        """Return the log-probability of each continuation's answer under the causal language model `model`."""
        ancestor_mask = torch.tensor(self._build_ancestor_mask(), device=model.device)
        steps = [(index, *step) for index, answer_steps in enumerate(self.answer_steps) for step in answer_steps]
        continuation_indices, nodes, token_ids = torch.tensor(steps, device=model.device).T
        unique_nodes, logit_indices = nodes.unique(return_inverse=True)
        logits = model(
            input_ids=torch.tensor([[token_id for _, token_id in self.node_by_edge]], device=model.device),
            position_ids=(ancestor_mask.sum(1) - 1)[None],
            attention_mask=torch.where(ancestor_mask, 0, torch.finfo(model.dtype).min).to(model.dtype)[None, None],
            logits_to_keep=unique_nodes,
            use_cache=False,
        ).logits[0]
        token_log_probabilities = logits.float().log_softmax(-1)[logit_indices, token_ids]
        totals = torch.zeros(len(self.answer_steps), device=model.device)
        return totals.index_add(0, continuation_indices, token_log_probabilities)

    def _build_ancestor_mask(self) -> np.ndarray:
        mask = np.eye(len(self.node_by_edge), dtype=bool)
        for (parent, _), node in self.node_by_edge.items():
            if parent != _ROOT_INDEX:
                mask[node] |= mask[parent]
        return mask


def iter_prefix_trees(continuations: Iterable[Continuation]) -> Iterator[PrefixTree]:
    """Partition `continuations`, in order, into trees. A tree ends when it has more than `TOKENS_PER_PASS` nodes."""
    tree = PrefixTree()
    for continuation in continuations:
        if len(tree.node_by_edge) > TOKENS_PER_PASS:
            yield tree
            tree = PrefixTree()
        tree.add_continuation(continuation)
    if tree.answer_steps:
        yield tree
