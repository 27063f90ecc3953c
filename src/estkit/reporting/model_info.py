"""Identifies the model behind a report, and the terms of its training data."""

from estkit.data.provenance import PRIVATE_PROVENANCE
from estkit.inference.tracker import Tracker
from estkit.models.artifact import SCORES_FILE
from estkit.reporting.findings import ModelInfo
from estkit.reporting.results import read_scores_record

_VERSION_LENGTH = 12


def describe_model(tracker: Tracker) -> ModelInfo:
    """Return the name, the version and the terms of the model of `tracker`. The name contains no directory path."""
    if tracker.adapter is None:
        return ModelInfo("zero-shot", tracker.model.digest[:_VERSION_LENGTH], "terms not stated")
    directory = tracker.adapter.folder.resolve()
    name = directory.name
    if directory.parent.name == "snapshots":  # The Hub cache has models--OWNER--NAME/snapshots/REVISION.
        name = directory.parent.parent.name.removeprefix("models--").replace("--", "/")
    scores_path = directory / SCORES_FILE
    corpora = read_scores_record(scores_path)["corpora"] if scores_path.is_file() else []
    restricted_names = {corpus["name"] for corpus in corpora if not corpus["commercial"]}
    if restricted_names - {PRIVATE_PROVENANCE.name}:
        terms = "research only"
    elif restricted_names:
        terms = "the terms of its owner's data"
    else:
        terms = "commercial use allowed" if corpora else "terms not stated"
    return ModelInfo(name, tracker.adapter.digest[:_VERSION_LENGTH], terms)
