"""Runs an adapter's context layer at inference, from the states before a batch to the states after it."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from estkit.models.artifact import Adapter
from estkit.types import JsonValue
from estkit.utils.optional_dependencies import require_extra

type ContextState = list[JsonValue]
"""A GRU's hidden vector, or for an attention layer the input vector of each turn so far."""
type ContextResult = tuple[np.ndarray, list[ContextState | None]]


class ContextRunner(Protocol):
    """A context layer at inference."""

    def compute_logits(
        self, inputs: np.ndarray, turn_counts: Sequence[int], states: Sequence[ContextState | None]
    ) -> ContextResult:
        """Return the logits for `inputs`, which are the concatenated turns of the dialogues, and the new states."""

    def check_state_shape(self, shape: tuple[int, ...]) -> None:
        """Raise `ValueError` unless `shape` is the shape of one of this layer's states."""


def create_context_runner(adapter: Adapter) -> ContextRunner:
    """Return the runner for the context layer of `adapter`."""
    if adapter.recipe.context == "none" or adapter.recipe.base is None:
        return IdentityRunner()
    return NumpyGruRunner(adapter) if adapter.recipe.context == "gru" else TorchAttentionRunner(adapter)


class IdentityRunner:
    """No context: the inputs are the logits."""

    def compute_logits(
        self, inputs: np.ndarray, turn_counts: Sequence[int], states: Sequence[ContextState | None]
    ) -> ContextResult:
        return inputs, list(states)

    def check_state_shape(self, shape: tuple[int, ...]) -> None:
        raise ValueError("context must be null for a model without a context layer")


class NumpyGruRunner:
    """`layers.GruContext` in NumPy. One step advances all dialogues of the batch."""

    def __init__(self, adapter: Adapter) -> None:
        self._width = adapter.recipe.width
        self._gru, self._output = adapter.select_weights("context.gru."), adapter.select_weights("context.output.")

    def compute_logits(
        self, inputs: np.ndarray, turn_counts: Sequence[int], states: Sequence[ContextState | None]
    ) -> ContextResult:
        width, lengths = self._width, np.asarray(turn_counts)
        input_terms = inputs[:, :width] @ self._gru["weight_ih_l0"].T + self._gru["bias_ih_l0"]
        hidden_states = np.zeros((len(lengths), width), np.float32)
        for index, state in enumerate(states):
            if state is not None:
                hidden_states[index] = state
        outputs, start_offsets = np.empty((len(inputs), width), np.float32), np.cumsum(lengths) - lengths
        for step in range(max(turn_counts, default=0)):
            active_indices = np.flatnonzero(lengths > step)
            previous_states, input_term = (
                hidden_states[active_indices],
                input_terms[start_offsets[active_indices] + step],
            )
            hidden_term = previous_states @ self._gru["weight_hh_l0"].T + self._gru["bias_hh_l0"]
            gates = 0.5 + 0.5 * np.tanh((input_term[:, : 2 * width] + hidden_term[:, : 2 * width]) / 2)
            candidate = np.tanh(input_term[:, 2 * width :] + gates[:, :width] * hidden_term[:, 2 * width :])
            hidden_states[active_indices] = outputs[start_offsets[active_indices] + step] = candidate + gates[
                :, width:
            ] * (previous_states - candidate)
        new_states: list[ContextState | None] = [*hidden_states.tolist()]
        return inputs[:, width:] + outputs @ self._output["weight"].T + self._output["bias"], new_states

    def check_state_shape(self, shape: tuple[int, ...]) -> None:
        if shape != (self._width,):
            raise ValueError(f"context must have {self._width} numbers, got shape {shape}")


class TorchAttentionRunner:
    """USDA and ASAP, which attend over all earlier turns."""

    def __init__(self, adapter: Adapter) -> None:
        require_extra("train")
        import torch

        from estkit.models.context.layers import CONTEXT_LAYERS

        self._recipe = adapter.recipe
        self._layer = CONTEXT_LAYERS[adapter.recipe.context](adapter.recipe).eval().requires_grad_(False)
        weights = adapter.select_weights("context.")
        self._layer.load_state_dict({key: torch.tensor(value) for key, value in weights.items()})

    def compute_logits(
        self, inputs: np.ndarray, turn_counts: Sequence[int], states: Sequence[ContextState | None]
    ) -> ContextResult:
        import torch

        logits = [np.zeros((0, self._recipe.label_count), np.float32)]
        new_states: list[ContextState | None] = []
        for new_turns, state in zip(np.split(inputs, np.cumsum(turn_counts)[:-1]), states, strict=True):
            new_states.append([*(state or []), *new_turns.tolist()])
            if len(new_turns):
                logits.append(self._layer.run_blocks(torch.tensor([new_states[-1]]))[0, -len(new_turns) :].numpy())
        return np.vstack(logits), new_states

    def check_state_shape(self, shape: tuple[int, ...]) -> None:
        if shape != (0,) and shape[1:] != (self._recipe.width,):
            raise ValueError(f"context must have {self._recipe.width} numbers per turn, got shape {shape}")
