"""An adapter directory: resolving it by name and reading its files."""

import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from estkit.errors import ModelLoadError, summarize_exception
from estkit.models.base_model import TOKENIZER_FILE, translate_download_errors
from estkit.models.config import Recipe, read_recipe
from estkit.models.tfidf import TfidfClassifier
from estkit.utils.resources import get_resource_directory

type Weights = dict[str, np.ndarray]

DEFAULT_MODEL = "default"
SHIPPED_MODELS = ("commercial", "commercial-fast", DEFAULT_MODEL, "fast", "generative")
"""Listed explicitly, so that a user's adapter in models/ is never published with them."""
RECIPE_FILE, SCORES_FILE, CARD_FILE, HEADS_FILE = "recipe.json", "scores.json", "README.md", "heads.safetensors"
LORA_FILE, LORA_CONFIG_FILE = "adapter_model.safetensors", "adapter_config.json"
STUDENT_FILE = "student.safetensors"
STUDENT_DIRECTORY = "student"
"""The subdirectory in which a two-stage adapter has its student, as a complete adapter."""
_STAGE_FILES = (RECIPE_FILE, HEADS_FILE, LORA_FILE, LORA_CONFIG_FILE, STUDENT_FILE, TOKENIZER_FILE)
_MODEL_FILES = (*_STAGE_FILES, *(f"{STUDENT_DIRECTORY}/{name}" for name in _STAGE_FILES))
ADAPTER_FILES = (*_MODEL_FILES, SCORES_FILE, f"{STUDENT_DIRECTORY}/{SCORES_FILE}", CARD_FILE)
MARKER_FILES = (RECIPE_FILE, SCORES_FILE)
"""A directory with both is an adapter and may be overwritten. A directory with only a recipe belongs to the user."""
CASCADE_PREFIX = "cascade."
MIGRATION_PREFIX = "earlier."
"""In `HEADS_FILE`, the key prefix of the matrix that migrates the live state of the adapter with that digest."""


@dataclass(frozen=True)
class Adapter:
    """A trained model on disk.

    Attributes:
        folder: The adapter's directory. The name is public: model cards pass it to PEFT.
        recipe: The settings that it was trained with.
    """

    folder: Path
    recipe: Recipe

    @classmethod
    def load(cls, name: str | Path, revision: str | None = None) -> Adapter:
        """Open an adapter.

        Args:
            name: One of `SHIPPED_MODELS`, a directory, or a Hub repository id.
            revision: The Hub revision.

        Raises:
            ModelLoadError: `name` is none of those, or the download failed.
            InputError: The recipe is invalid.
        """
        directory = Path(name)
        if not (directory / RECIPE_FILE).is_file():
            if str(name) in SHIPPED_MODELS:
                directory = get_resource_directory("models") / name
            elif directory.exists() or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", str(name)):
                raise ModelLoadError(
                    f"not a directory with a {RECIPE_FILE}, a Hub id, or one of {', '.join(SHIPPED_MODELS)}",
                    location=name,
                )
            else:
                from huggingface_hub import snapshot_download

                with translate_download_errors(str(name), "adapter"):
                    snapshot = snapshot_download(str(name), revision=revision, allow_patterns=list(ADAPTER_FILES))
                directory = Path(snapshot)
        return cls(directory, read_recipe(directory / RECIPE_FILE))

    @cached_property
    def digest(self) -> str:
        """A hash of every file that affects a prediction."""
        return self._hash_files(_MODEL_FILES)

    @cached_property
    def version_1_digest(self) -> str:
        """The hash by which live state of format version 1 identifies this adapter."""
        return self._hash_files((RECIPE_FILE, HEADS_FILE, LORA_FILE))

    @cached_property
    def student(self) -> Adapter | None:
        """The first stage of a two-stage adapter."""
        directory = self.folder / STUDENT_DIRECTORY
        return Adapter(directory, read_recipe(directory / RECIPE_FILE)) if self.recipe.student else None

    @cached_property
    def head_weights(self) -> Weights:
        """All weights except the encoder's."""
        return self.load_weights(HEADS_FILE)

    def load_weights(self, filename: str) -> Weights:
        """Read the safetensors file `filename`. Raise `ModelLoadError` if it is missing or corrupt."""
        try:
            return dict(load_file(self.folder / filename))
        except (OSError, SafetensorError) as error:
            raise ModelLoadError(
                f"cannot read {filename} ({summarize_exception(error)})", location=self.folder
            ) from error

    def check_heads(self) -> None:
        """Raise `ModelLoadError` unless the weights have every head of the recipe."""
        for head, labels in self.recipe.heads.items():
            if len(self.head_weights.get(f"scale.{head}", ())) != len(labels):
                raise ModelLoadError(
                    f"has no head {head!r} with the recipe's {len(labels)} labels", location=self.folder / HEADS_FILE
                )

    def list_files(self) -> dict[str, Path]:
        """Return the adapter's own files by relative path."""
        return {name: self.folder / name for name in ADAPTER_FILES if (self.folder / name).is_file()}

    def copy_files(self, output_directory: Path) -> None:
        """Copy the adapter's own files into `output_directory`."""
        for name, path in self.list_files().items():
            (output_directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, output_directory / name)

    def select_weights(self, prefix: str, required: bool = True) -> Weights:
        """Return the head weights whose key starts with `prefix`, with the prefix removed."""
        weights = {
            key.removeprefix(prefix): value for key, value in self.head_weights.items() if key.startswith(prefix)
        }
        if required and not weights:
            raise ModelLoadError(f"has no weights for {prefix.rstrip('.')}", location=self.folder / HEADS_FILE)
        return weights

    def load_state_migrations(self) -> Weights:
        """Return by digest the affine map from another adapter's live state to this one's. The last row is the bias."""
        return self.select_weights(MIGRATION_PREFIX, required=False)

    def load_tfidf_classifiers(self) -> dict[str, TfidfClassifier]:
        """Return the TF-IDF classifier of each head that has one."""
        weights_by_head = {head: self.select_weights(f"lexicon.{head}.", required=False) for head in self.recipe.heads}
        return {head: TfidfClassifier(**weights) for head, weights in weights_by_head.items() if weights}

    def _hash_files(self, filenames: Iterable[str]) -> str:
        hasher = sha256()
        for path in filter(Path.is_file, map(self.folder.joinpath, filenames)):
            hasher.update(path.read_bytes())
        base = self.recipe.base
        base_files = sorted(Path(base).iterdir()) if base and Path(base).is_dir() else []
        hasher.update(repr([(path.name, path.stat().st_mtime_ns) for path in base_files]).encode())
        return hasher.hexdigest()
