"""Builds an adapter's ONNX files on first use, in a cache that is keyed by digest and locked between processes."""

import math
import re
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors import safe_open

from estkit.errors import ModelLoadError
from estkit.models.artifact import LORA_CONFIG_FILE, LORA_FILE, Adapter, Weights
from estkit.models.base_model import CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE, fetch_base_file, get_position_offset
from estkit.models.onnx.integrity import MANIFEST_FILE, verify_directory, write_manifest
from estkit.utils.filesystem import read_json, write_directory_atomically
from estkit.utils.resources import get_cache_directory

EMBEDDINGS_FILE, ENCODER_GRAPH_FILE, EMBEDDING_GRAPH_FILE = "words.npy", "deep.onnx", "shallow.onnx"
_CACHE_VERSION = 1
_EMBEDDINGS_KEY = "embeddings.word_embeddings.weight"
_UNSUPPORTED_LORA_FIELDS = ("alpha_pattern", "rank_pattern", "use_dora")


def ensure_onnx_files(adapter: Adapter) -> tuple[Path, Path]:
    """Return the cache directory of the base's tokenizer and embeddings, and that of the adapter's two graphs."""
    base_key = adapter.recipe.revision or f"base-{adapter.digest}"
    return (
        _ensure_cache_entry(base_key, _write_base_files, adapter),
        _ensure_cache_entry(adapter.digest, _write_graphs, adapter),
    )


def _ensure_cache_entry(key: str, write_files: Callable[[Adapter, Path], None], adapter: Adapter) -> Path:
    """Return the directory of the entry `key`, which `write_files` builds if it is missing or corrupt."""
    directory = get_cache_directory("onnx") / f"{_CACHE_VERSION}-{re.sub(r'[^a-z0-9]', '-', key)[:40]}"
    if not verify_directory(directory):
        from filelock import FileLock

        with FileLock(f"{directory}.lock"):
            if not verify_directory(directory):
                shutil.rmtree(directory, ignore_errors=True)
                with write_directory_atomically(directory, MANIFEST_FILE) as temporary_directory:
                    write_files(adapter, temporary_directory)
                    write_manifest(temporary_directory)
    return directory


def _load_base_weights(adapter: Adapter, key_pattern: str) -> Weights:
    with safe_open(fetch_base_file(adapter.recipe, WEIGHTS_FILE), "numpy") as file:
        stored_keys = {re.sub(r"^(?:ro)?berta?\.", "", key): key for key in file.keys()}  # noqa: SIM118
        return {
            name.replace(".gamma", ".weight").replace(".beta", ".bias"): file.get_tensor(key)
            for name, key in stored_keys.items()
            if re.match(key_pattern, name)
        }


def _write_base_files(adapter: Adapter, directory: Path) -> None:
    shutil.copyfile(fetch_base_file(adapter.recipe, TOKENIZER_FILE), directory / TOKENIZER_FILE)
    embeddings = _load_base_weights(adapter, _EMBEDDINGS_KEY)[_EMBEDDINGS_KEY]
    np.save(directory / EMBEDDINGS_FILE, embeddings.astype(np.float16))


def _read_lora_scale(adapter: Adapter) -> float:
    path = adapter.folder / LORA_CONFIG_FILE
    if not path.is_file():
        raise ModelLoadError(f"has no {LORA_CONFIG_FILE}", location=adapter.folder)
    config = read_json(path)
    if field := next(filter(config.get, _UNSUPPORTED_LORA_FIELDS), None):
        raise ModelLoadError(f"the ONNX backend does not support {field}", location=path, options=["backend"])
    return float(config["lora_alpha"] / (math.sqrt(config["r"]) if config.get("use_rslora") else config["r"]))


def _write_graphs(adapter: Adapter, directory: Path) -> None:
    from estkit.models.onnx.graph import build_encoder_graph

    recipe = adapter.recipe
    layer_pattern = "|".join(map(str, range(recipe.layers)))
    base_weights = _load_base_weights(adapter, rf"embeddings\.(?!word)|encoder\.layer\.({layer_pattern})\.")
    weights = {name: value.astype(np.float32) for name, value in base_weights.items()}
    lora, lora_scale = adapter.load_weights(LORA_FILE), _read_lora_scale(adapter)
    for key in (key for key in lora if ".lora_A." in key):
        name = key.removeprefix("base_model.model.").replace(".lora_A.", ".")
        if name not in weights:
            raise ModelLoadError(
                f"{key} is not in the recipe's {recipe.layers} layers", location=adapter.folder / LORA_FILE
            )
        weights[name] += lora_scale * lora[key.replace("lora_A", "lora_B")].astype(np.float32) @ lora[key]
    config, position_offset = read_json(fetch_base_file(recipe, CONFIG_FILE)), get_position_offset(recipe)
    for filename, layer_count in ((EMBEDDING_GRAPH_FILE, 0), (ENCODER_GRAPH_FILE, recipe.layers)):
        (directory / filename).write_bytes(build_encoder_graph(weights, config, layer_count, position_offset))
