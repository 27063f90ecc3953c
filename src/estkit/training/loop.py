"""The optimization loop, with checkpoints and selection of the best epoch."""

import io
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import NotRequired, TypedDict

import torch
from tqdm import tqdm

from estkit.models.config import Recipe
from estkit.types import Record
from estkit.utils.filesystem import write_file_atomically

CHECKPOINT_INTERVAL_SECONDS = 60
_WARMUP_FRACTION = 0.06

logger = logging.getLogger(__name__)


class LoopState(TypedDict):
    """The contents of a checkpoint."""

    step: int
    scores: list[float]
    best_weights: dict[str, torch.Tensor] | None
    weights: NotRequired[dict[str, torch.Tensor]]
    optimizer: NotRequired[Record]


@dataclass(frozen=True)
class Checkpoint:
    """The checkpoint file of one recipe and dataset."""

    path: Path

    def load_state(self) -> LoopState | None:
        """Return the saved state, or None if there is none or it is corrupt."""
        if not self.path.is_file():
            return None
        digest, _, payload = self.path.read_bytes().partition(b"\n")
        if digest != sha256(payload).hexdigest().encode():
            logger.warning("%s: the checkpoint is corrupt; training restarts from step 0", self.path)
            return None
        state: LoopState = torch.load(io.BytesIO(payload), "cpu", weights_only=True)
        return state

    def save_state(self, state: LoopState) -> None:
        """Write `state` atomically, after a line with its checksum."""
        torch.save(state, buffer := io.BytesIO())
        with write_file_atomically(self.path) as temporary_path:
            temporary_path.write_bytes(sha256(buffer.getvalue()).hexdigest().encode() + b"\n" + buffer.getvalue())


def run_training_loop[Batch](
    model: torch.nn.Module,
    epochs: Sequence[Sequence[Batch]],
    accumulate_gradients: Callable[[Batch], float],
    compute_validation_score: Callable[[], float] | None,
    recipe: Recipe,
    checkpoint: Checkpoint,
) -> list[float]:
    """Train `model` with AdamW. Each step has its own seed, so a resumed run equals an uninterrupted one.

    Args:
        model: Ends with the weights of the best epoch, or of the last one without validation or `keep_best_epoch`.
        epochs: The batches of each epoch.
        accumulate_gradients: Runs the backward pass of a batch, and returns its loss.
        compute_validation_score: Returns the validation score of the current weights.
        recipe: Provides the learning rate and the seed.
        checkpoint: Is resumed from and written to.

    Returns:
        The validation score of each epoch.
    """
    parameters = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
    optimizer = torch.optim.AdamW(parameters.values(), recipe.learning_rate, weight_decay=0.01, fused=True)
    steps = [(batch, number == len(epoch)) for epoch in epochs for number, batch in enumerate(epoch, 1)]

    def copy_weights() -> dict[str, torch.Tensor]:
        return {name: parameter.detach().clone() for name, parameter in parameters.items()}

    def restore_weights(weights: dict[str, torch.Tensor]) -> None:
        for name, parameter in parameters.items():
            parameter.data.copy_(weights[name])

    state = checkpoint.load_state() or LoopState(step=0, scores=[], best_weights=None)
    if state["step"]:
        restore_weights(state["weights"])
        optimizer.load_state_dict(state["optimizer"])
        logger.info("resuming at step %d of %d", state["step"], len(steps))
    last_save_time = time.monotonic()
    with tqdm(total=len(steps), initial=state["step"], desc="training", unit="step", disable=None) as progress:
        for step, (batch, is_epoch_end) in list(enumerate(steps, 1))[state["step"] :]:
            torch.manual_seed(recipe.seed * 1_000_003 + step)
            learning_rate_factor = min(step / (_WARMUP_FRACTION * len(steps)), (len(steps) + 1 - step) / len(steps))
            optimizer.param_groups[0]["lr"] = recipe.learning_rate * learning_rate_factor
            model.train()
            progress.set_postfix(loss=f"{accumulate_gradients(batch):.3f}", refresh=False)
            torch.nn.utils.clip_grad_norm_(parameters.values(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            model.eval()
            if is_epoch_end and compute_validation_score:
                state["scores"].append(compute_validation_score())
                logger.info("epoch %d: validation %.4f", len(state["scores"]), state["scores"][-1])
                if recipe.keep_best_epoch and state["scores"][-1] == max(state["scores"]):
                    state["best_weights"] = copy_weights()
            if is_epoch_end or time.monotonic() - last_save_time > CHECKPOINT_INTERVAL_SECONDS:
                state.update({"step": step, "weights": copy_weights(), "optimizer": optimizer.state_dict()})
                checkpoint.save_state(state)
                last_save_time = time.monotonic()
            progress.update()
    if state["best_weights"]:
        restore_weights(state["best_weights"])
    model.eval()
    return list(state["scores"])
