"""Locates a base model's files, in a directory or on the Hub."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from safetensors import safe_open

from estkit.errors import EstError, ModelLoadError, summarize_exception
from estkit.models.config import Recipe
from estkit.utils.filesystem import read_json

CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE = "config.json", "tokenizer.json", "model.safetensors"
EMBEDDINGS_KEY = "embeddings.word_embeddings.weight"
_POSITION_OFFSETS = {"bert": 0, "roberta": 2, "xlm-roberta": 2}


@contextmanager
def translate_download_errors(name: str | None, description: str = "base model") -> Iterator[None]:
    """Convert any exception to `ModelLoadError`. The Hub client also raises the errors of its HTTP transport."""
    try:
        yield
    except EstError:
        raise
    except Exception as error:
        raise ModelLoadError(
            f"cannot load this {description} from a directory or the Hub ({summarize_exception(error)})", location=name
        ) from error


def fetch_base_file(recipe: Recipe, filename: str) -> Path:
    """Return the local path of `filename` in the recipe's base model, and download it if necessary."""
    directory = Path(recipe.base or "")
    if directory.is_dir():
        if not (directory / filename).is_file():
            raise ModelLoadError(f"the base model has no {filename}", location=directory)
        return directory / filename
    from huggingface_hub import hf_hub_download

    with translate_download_errors(recipe.base):
        return Path(hf_hub_download(str(recipe.base), filename, revision=recipe.revision))


def load_base_weights(recipe: Recipe, key_pattern: str) -> dict[str, np.ndarray]:
    """Return the base model's weights whose key, without its architecture prefix, starts with `key_pattern`."""
    with safe_open(fetch_base_file(recipe, WEIGHTS_FILE), "numpy") as file:
        stored_keys = {re.sub(r"^(?:ro)?berta?\.", "", key): key for key in file.keys()}  # noqa: SIM118
        return {
            name.replace(".gamma", ".weight").replace(".beta", ".bias"): file.get_tensor(key)
            for name, key in stored_keys.items()
            if re.match(key_pattern, name)
        }


def resolve_base_revision(recipe: Recipe) -> tuple[str, str | None]:
    """Return the base model's Hub id and commit hash, or its absolute path and None."""
    directory = fetch_base_file(recipe, CONFIG_FILE).parent
    return (str(directory.resolve()), None) if Path(str(recipe.base)).is_dir() else (str(recipe.base), directory.name)


def get_position_offset(recipe: Recipe) -> int:
    """Return the position id of the first token. Raise `ModelLoadError` if the base does not fit `recipe`."""
    config = read_json(fetch_base_file(recipe, CONFIG_FILE))
    if config.get("model_type") not in _POSITION_OFFSETS or config.get("hidden_act") != "gelu":
        raise ModelLoadError(
            f"an encoder must be one of {', '.join(_POSITION_OFFSETS)}, with GELU", location=recipe.base
        )
    if recipe.layers > config["num_hidden_layers"]:
        raise ModelLoadError(
            f"has {config['num_hidden_layers']} layers, but the recipe sets layers={recipe.layers}",
            location=recipe.base,
        )
    return _POSITION_OFFSETS[config["model_type"]]
