"""Lists the files of the metric and the Space. The lists are explicit, so a user's files in a checkout are excluded."""

import re
from importlib.metadata import requires
from pathlib import Path

from estkit.data.layout import list_dataset_files
from estkit.models.artifact import CARD_FILE, SHIPPED_MODELS, Adapter
from estkit.reporting.results import BASELINES, MEASUREMENTS, get_result_path
from estkit.utils.filesystem import list_directory_files
from estkit.utils.resources import get_resource_directory

METRIC_SCRIPT_FILE = "est_metric.py"
_PACKAGE_DIRECTORY = Path(__file__).parent.parent
_RELATIVE_IMPORT = re.compile(r"^from \.(\w+) import ", re.MULTILINE)


def list_metric_files() -> dict[str, Path]:
    """Return the metric's files by name. Like `evaluate`, this takes the modules from the script's imports."""
    directory = get_resource_directory("metric")
    modules = _RELATIVE_IMPORT.findall((directory / METRIC_SCRIPT_FILE).read_text(encoding="utf-8"))
    file_names = (CARD_FILE, METRIC_SCRIPT_FILE, "requirements.txt", *(f"{module}.py" for module in modules))
    return {name: directory / name for name in file_names}


def list_space_files() -> dict[str, Path | str]:
    """Return the Space's source paths or text by repository path. It vendors estkit, which is not on PyPI."""
    files_by_package = {
        "estkit": list_directory_files(_PACKAGE_DIRECTORY),
        "estkit_dataset": list_dataset_files(get_resource_directory("dataset")),
        "estkit_results": {path.name: path for path in map(get_result_path, (*BASELINES, *MEASUREMENTS))},
        "estkit_models": {
            f"{name}/{relative_path}": path
            for name, adapter in load_shipped_adapters().items()
            for relative_path, path in adapter.list_files().items()
        },
    }
    return {
        **{f"{package}/{name}": path for package, files in files_by_package.items() for name, path in files.items()},
        "app.py": get_resource_directory("space") / "app.py",
        "requirements.txt": _render_space_requirements(),
    }


def load_shipped_adapters() -> dict[str, Adapter]:
    """Return the packaged adapters by name, regardless of any same-named directory in the working directory."""
    return {name: Adapter.load(get_resource_directory("models") / name) for name in SHIPPED_MODELS}


def _render_space_requirements() -> str:
    """Return a requirements.txt with estkit's base dependencies and those of the extra `demo`."""
    return "".join(
        f"{requirement.partition(';')[0]}\n"
        for requirement in requires("estkit") or ()
        if "extra" not in requirement or '"demo"' in requirement
    )
