"""Locates the packaged resources and the cache."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path

from estkit.errors import DependencyError


def get_resource_directory(name: Literal["models", "dataset", "metric", "space", "results"]) -> Path:
    """Return the directory of the data package `estkit_<name>`, which setup.cfg maps in a checkout and in a wheel."""
    spec = find_spec(f"estkit_{name}")
    if spec is None or not spec.submodule_search_locations:
        raise DependencyError(f"the data package estkit_{name} is missing; reinstall estkit with pip")
    return Path(next(iter(spec.submodule_search_locations)))


def get_cache_directory(name: str) -> Path:
    """Create and return the subdirectory `name` of ESTKIT_CACHE, or of the user's cache directory."""
    path = Path(os.environ.get("ESTKIT_CACHE") or user_cache_path("estkit")) / name
    path.mkdir(parents=True, exist_ok=True)
    return path
