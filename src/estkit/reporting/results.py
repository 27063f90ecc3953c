"""Reads the stored scores of the shipped adapters and the baselines."""

from pathlib import Path
from typing import NotRequired, TypedDict

from estkit.models.artifact import SCORES_FILE, SHIPPED_MODELS
from estkit.types import Record
from estkit.utils.filesystem import read_json
from estkit.utils.format_versions import check_format_version
from estkit.utils.resources import get_resource_directory

BASELINES = (
    "asap", "emowoz", "est-only", "majority", "meld", "tf-idf", "usda",
    *(f"uss-{corpus}-{model}" for corpus in ("mwoz", "sgd") for model in ("asap", "ours", "usda")), "zero-shot",
)  # fmt: skip
"""The files in results/ that contain a `ScoresRecord`."""
MEASUREMENTS = ("published", "model2vec", "adaptation", "judge")
"""The other files in results/. Each has its own schema."""


class AdaptationScores(TypedDict):
    """The macro-F1 of the initial and the adapted model on the same held-out labels."""

    task: str
    rows: int
    before: float
    after: float


class ScoresRecord(TypedDict):
    """The content of the scores file of a training run.

    Attributes:
        format_version: The version of the scores format.
        corpora: The provenance of each training corpus.
        labels: The number of labeled training messages by source.
        validation_by_epoch: The validation macro-F1 after each epoch.
        minutes: The duration of the run.
        versions: The version of each library.
        tests: The scores by test source.
        distilled_messages: The number of unlabeled messages that teachers labeled.
        adaptation: The comparison with the initial adapter.
    """

    format_version: int
    corpora: list[Record]
    labels: dict[str, int]
    validation_by_epoch: list[float]
    minutes: float
    versions: dict[str, str]
    tests: dict[str, Record]
    distilled_messages: NotRequired[int]
    adaptation: NotRequired[AdaptationScores]


def get_result_path(name: str) -> Path:
    """Return the path of the packaged result `name`, which is one of `BASELINES` or `MEASUREMENTS`."""
    return get_resource_directory("results") / f"{name}.json"


def read_scores_record(path: Path) -> ScoresRecord:
    """Read the scores file `path`. Raise `InputError` if it is malformed or has an unsupported format version."""
    record: ScoresRecord = read_json(path)
    check_format_version("scores", record, path)
    return record


def load_stored_scores() -> dict[str, ScoresRecord]:
    """Read the packaged scores.

    Returns:
        The record of each baseline and then of each shipped adapter, by name.

    Raises:
        InputError: A scores file is malformed or has an unsupported format version.
    """
    path_by_name = {name: get_result_path(name) for name in BASELINES}
    path_by_name |= {name: get_resource_directory("models") / name / SCORES_FILE for name in SHIPPED_MODELS}
    return {name: read_scores_record(path) for name, path in path_by_name.items()}
