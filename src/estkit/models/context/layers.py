"""Causal torch layers that map turn vectors of shape (dialogues, turns, input_size) to the logits of each turn.

Attribute names are keys in heads.safetensors, so they cannot change.
"""

import torch
from torch import nn

from estkit.models.config import Recipe

BLOCK_TURNS = 512
"""USDA and ASAP attend over all earlier turns, so their context is reset after this many turns."""
_LATENT_ACT_COUNT = 20


class ContextLayer(nn.Module):
    """The base class, and the identity layer: a turn's vector is its logits."""

    max_turns: int | None = None

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.input_size = recipe.label_count
        self.auxiliary_loss: torch.Tensor | float = 0.0
        """The regularization loss of the last forward pass."""

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return inputs

    def run_blocks(self, inputs: torch.Tensor) -> torch.Tensor:
        """Apply the layer to each block of `max_turns` turns independently."""
        blocks = inputs.split(self.max_turns, dim=1) if self.max_turns else [inputs]
        return torch.cat([self(block) for block in blocks], dim=1)


class GruContext(ContextLayer):
    """A turn's own logits, plus a residual from a GRU over the dialogue so far."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.input_size += recipe.width
        self.gru = nn.GRU(recipe.width, recipe.width, batch_first=True)
        self.output = nn.Linear(recipe.width, recipe.label_count)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        width = self.gru.input_size
        return inputs[..., width:] + self.output(self.gru(inputs[..., :width])[0])


class CausalTransformer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.positions = nn.Parameter(torch.randn(BLOCK_TURNS, width) * 0.02)
        layer = nn.TransformerEncoderLayer(width, 4, 2 * width, batch_first=True, norm_first=True)
        self.layers = nn.TransformerEncoder(layer, 2, nn.LayerNorm(width), enable_nested_tensor=False)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        mask = nn.Transformer.generate_square_subsequent_mask(inputs.shape[1], device=inputs.device)
        return self.layers(inputs + self.positions[: inputs.shape[1]], mask, is_causal=True)


class AttentiveGru(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gru = nn.GRU(width, width, batch_first=True)
        self.attention = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1, bias=False))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        states = self.gru(inputs)[0]
        mask = nn.Transformer.generate_square_subsequent_mask(inputs.shape[1], device=inputs.device)
        return states + (self.attention(states).transpose(1, 2) + mask).softmax(-1) @ states


def _create_mlp(width: int, output_size: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, output_size))


class UsdaContext(ContextLayer):
    """Deng et al. 2022, with clustered acts: attentive GRUs over content and over latent acts, fused by a gate."""

    max_turns = BLOCK_TURNS

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        width = self.input_size = recipe.width
        self.dialogue = CausalTransformer(width)
        self.to_act, self.from_act = _create_mlp(width, width), _create_mlp(width, width)
        self.acts = nn.Parameter(nn.init.orthogonal_(torch.empty(_LATENT_ACT_COUNT, width)))
        self.content_flow, self.act_flow = AttentiveGru(width), AttentiveGru(width)
        self.gate = nn.Linear(2 * width, 1)
        self.output = _create_mlp(width, recipe.label_count)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        content = self.dialogue(inputs)
        latent_acts = self.to_act(content)
        acts = (latent_acts @ self.acts.T).softmax(-1) @ self.acts
        orthogonality_error = self.acts @ self.acts.T - torch.eye(_LATENT_ACT_COUNT, device=inputs.device)
        errors = (self.from_act(acts) - content.detach(), acts - latent_acts, orthogonality_error)
        self.auxiliary_loss = 0.1 * sum(error.square().mean() for error in errors)
        content_states, act_states = self.content_flow(content), self.act_flow(acts)
        gate = self.gate(torch.cat([content_states, act_states], -1)).sigmoid()
        return self.output(gate * content_states + (1 - gate) * act_states)


class AsapContext(ContextLayer):
    """Ye et al. 2023: a base estimate for each turn, then a Hawkes intensity over the estimates so far."""

    max_turns = BLOCK_TURNS

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        width = self.input_size = recipe.width
        self.logit_slices = list(recipe.logit_slices.values())
        self.dialogue, self.dynamics = CausalTransformer(width), CausalTransformer(width)
        self.estimate, self.from_turn, self.from_past = (_create_mlp(width, recipe.label_count) for _ in range(3))
        self.label_vectors = nn.Linear(recipe.label_count, width, bias=False)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        content = self.dialogue(inputs)
        logits = self.estimate(content)
        estimates = torch.cat([logits[..., columns].softmax(-1) for columns in self.logit_slices], -1)
        history = self.dynamics(self.label_vectors(estimates))
        intensity = nn.functional.softplus(self.from_turn(content) + self.from_past(history))
        return (intensity + 1e-8).log()  # A softmax of this normalizes the intensity over the labels.


CONTEXT_LAYERS = {"none": ContextLayer, "gru": GruContext, "usda": UsdaContext, "asap": AsapContext}
