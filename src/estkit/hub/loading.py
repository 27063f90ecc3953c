"""Loads the packaged dataset and metric, or copies them to a directory."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from estkit.data.layout import list_dataset_files
from estkit.errors import InputError
from estkit.hub.repo_files import METRIC_SCRIPT_FILE, list_metric_files
from estkit.utils.filesystem import list_directory_files
from estkit.utils.optional_dependencies import require_extra
from estkit.utils.resources import get_resource_directory

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict, IterableDataset, IterableDatasetDict
    from evaluate import EvaluationModule


def load_dataset(
    config: str = "joint", **options: object
) -> Dataset | DatasetDict | IterableDataset | IterableDatasetDict:
    """Load the packaged EST dataset, from any working directory.

    Args:
        config: The name of a dataset configuration.
        **options: Keyword arguments of `datasets.load_dataset`, such as `split` and `streaming`.

    Returns:
        The result of `datasets.load_dataset`: all splits, or only `split`.

    Raises:
        DependencyError: The extra `data` is not installed.
    """
    require_extra("data")
    import datasets

    return datasets.load_dataset(str(get_resource_directory("dataset")), config, **options)


def load_metric(config: str | None = None, **options: object) -> EvaluationModule:
    """Load the packaged EST metric, from any working directory.

    Args:
        config: "emotion", "transition" or "satisfaction". None scores all three tasks.
        **options: Keyword arguments of `evaluate.load`.

    Returns:
        The `evaluate` metric.

    Raises:
        DependencyError: The extra `data` is not installed.
    """
    require_extra("data")
    import evaluate

    return evaluate.load(str(get_resource_directory("metric") / METRIC_SCRIPT_FILE), config, **options)


def write_local_copies(output_directory: Path) -> list[Path]:
    """Copy the dataset and the metric to where `load_dataset("est")` and `evaluate.load("est_metric")` find them.

    Args:
        output_directory: The parent directory of est/ and est_metric/.

    Returns:
        The paths of the two directories.

    Raises:
        InputError: Either directory contains a modified or unknown file. Nothing is written in that case.
    """
    files_by_directory = {
        output_directory / "est": list_dataset_files(get_resource_directory("dataset")),
        output_directory / "est_metric": list_metric_files(),
    }
    source_by_destination = {
        directory / name: source_path
        for directory, files in files_by_directory.items()
        for name, source_path in files.items()
    }
    for directory in filter(Path.exists, files_by_directory):
        _check_existing_files(directory, source_by_destination)
    for destination_path, source_path in source_by_destination.items():
        if not destination_path.exists():
            destination_path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source_path, destination_path)
    return list(files_by_directory)


def _check_existing_files(directory: Path, source_by_destination: Mapping[Path, Path]) -> None:
    """Raise `InputError` unless every file in `directory` is identical to its source."""
    for path in list_directory_files(directory).values() if directory.is_dir() else [directory]:
        if path not in source_by_destination or path.read_bytes() != source_by_destination[path].read_bytes():
            raise InputError(
                f"does not match a file of this release; move {directory} or use another output directory",
                location=path,
            )
