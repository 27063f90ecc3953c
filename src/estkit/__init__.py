"""Emotion, emotion change and satisfaction in service dialogues."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from estkit.errors import DependencyError, EstError, InputError, LimitError, ModelLoadError, RemoteError
    from estkit.hub.loading import load_dataset, load_metric
    from estkit.inference.alerts import AlertRules
    from estkit.inference.tracker import Tracker
    from estkit.io.prediction_files import read_predictions
    from estkit.io.reader import read
    from estkit.metrics.scorer import compare, score
    from estkit.reporting.analysis import compute_findings
    from estkit.reporting.options import ReportOptions
    from estkit.reporting.report import render_report
    from estkit.reporting.rules import CustomRules

__version__ = "0.3.0"
__all__ = [
    "AlertRules",
    "CustomRules",
    "DependencyError",
    "EstError",
    "InputError",
    "LimitError",
    "ModelLoadError",
    "RemoteError",
    "ReportOptions",
    "Tracker",
    "compare",
    "compute_findings",
    "load_dataset",
    "load_metric",
    "read",
    "read_predictions",
    "render_report",
    "score",
]

# Imported on first use, so that `est --help` does not import numpy.
_MODULE_BY_EXPORT = {
    "AlertRules": "inference.alerts",
    **dict.fromkeys([name for name in __all__ if name.endswith("Error")], "errors"),
    "Tracker": "inference.tracker",
    "compare": "metrics.scorer",
    "load_dataset": "hub.loading",
    "load_metric": "hub.loading",
    "read": "io.reader",
    "read_predictions": "io.prediction_files",
    "score": "metrics.scorer",
    "CustomRules": "reporting.rules",
    "ReportOptions": "reporting.options",
    "compute_findings": "reporting.analysis",
    "render_report": "reporting.report",
}


def __getattr__(name: str) -> object:
    if name not in _MODULE_BY_EXPORT:
        raise AttributeError(f"module 'estkit' has no attribute {name!r}")
    return getattr(import_module(f"estkit.{_MODULE_BY_EXPORT[name]}"), name)
