"""Device, precision and LoRA setup that the torch models share."""

from pathlib import Path
from typing import cast

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers.utils import logging

from estkit.errors import ModelLoadError, summarize_exception
from estkit.models.artifact import Weights
from estkit.models.config import Recipe

_LORA_ALPHA_PER_RANK = 2


def silence_transformers() -> None:
    """Disable progress bars and the report of unused weights, which loading only the first layers always causes."""
    logging.set_verbosity_error()
    logging.disable_progress_bar()


def get_default_device() -> str:
    """Return "cuda" if it is available, and otherwise "cpu"."""
    return "cuda" if torch.cuda.is_available() else "cpu"


def create_autocast(model: torch.nn.Module) -> torch.autocast:
    """Use bfloat16 in training if the hardware supports it natively. Emulated bfloat16 is slower than float32."""
    is_cuda = model.device.type == "cuda"
    is_native = torch.cuda.is_bf16_supported() if is_cuda else torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.autocast("cuda" if is_cuda else "cpu", torch.bfloat16, enabled=model.training and bool(is_native))


def move_to_device[ModuleT: torch.nn.Module](model: ModuleT, device: str) -> ModuleT:
    """Move `model` to `device`. Raise `ModelLoadError` if the device is unavailable."""
    try:
        return cast(ModuleT, model.to(device))
    except (RuntimeError, AssertionError) as error:  # A torch build without CUDA raises AssertionError.
        raise ModelLoadError(
            f"cannot use the device {device!r} ({summarize_exception(error)})", options=["device"]
        ) from error


def load_weights_strictly(module: torch.nn.Module, weights: Weights, path: Path) -> None:
    """Load `weights`, which come from `path`. Raise `ModelLoadError` unless their keys and shapes match `module`."""
    try:
        module.load_state_dict({key: torch.tensor(value) for key, value in weights.items()})
    except RuntimeError as error:
        raise ModelLoadError(f"does not match the recipe ({' '.join(str(error).split())})", location=path) from error


def add_lora(model: torch.nn.Module, recipe: Recipe, **config_fields: object) -> PeftModel:
    """Wrap `model` in a new LoRA adapter. `config_fields` are passed to `LoraConfig`."""
    rank = recipe.lora_rank
    config = LoraConfig(
        r=rank, lora_alpha=_LORA_ALPHA_PER_RANK * rank, target_modules=recipe.lora_targets, **config_fields
    )
    try:
        return get_peft_model(model, config)
    except ValueError as error:
        raise ModelLoadError(
            f"the recipe's lora_targets match no module ({summarize_exception(error)})", location=recipe.base
        ) from error


def load_lora(model: torch.nn.Module, directory: Path) -> PeftModel:
    """Wrap `model` in the LoRA adapter in `directory`. Raise `ModelLoadError` if a weight is missing."""
    config = LoraConfig.from_pretrained(directory)
    config.inference_mode = False
    peft_model = PeftModel(model, config) if config.task_type is None else get_peft_model(model, config)
    if missing_keys := peft_model.load_adapter(str(directory), "default", is_trainable=True).missing_keys:
        raise ModelLoadError(f"the LoRA weights lack {missing_keys[0]}", location=directory)
    return peft_model


def save_lora(model: PeftModel, recipe: Recipe, output_directory: Path) -> None:
    """Save the LoRA weights in float16 and PEFT's layout, with the recipe's pinned base model."""
    config = model.peft_config["default"]
    config.base_model_name_or_path, config.revision = recipe.base, recipe.revision
    weights = {name: parameter.detach().half() for name, parameter in model.named_parameters() if "lora_" in name}
    model.save_pretrained(output_directory, state_dict=weights, save_embedding_layers=False)
