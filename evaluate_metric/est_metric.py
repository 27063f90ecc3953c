"""The EST metric for `evaluate`. Its sibling modules are generated from estkit, so it does not depend on estkit."""

import json
from typing import Any

import datasets
import evaluate

# `evaluate` copies only the siblings that this file imports. It parses one import per line, without a trailing comment.
# isort: off
from .alignment import Row, TableLike, check_row_counts, convert_to_rows
from .ambiguity import ALTERNATIVE_EMOTION_COLUMNS
from .classification import Scores
from .cues import CUE_PATTERNS
from .errors import InputError
from .labels import TASKS
from .resampling import CONFIDENCE_LEVEL
from .scorer import score
# isort: on

_DESCRIPTION = "Joint macro-F1 over emotion, transition and satisfaction, with confidence intervals and error analysis."
_INPUTS_DESCRIPTION = """
Args:
    predictions, references: Rows with emotion, transition and satisfaction, as English names, Chinese names or
        ids. The configurations emotion, transition and satisfaction accept flat lists.
    min_support: Classes with fewer reference rows are excluded from the macro averages.
    resamples, seed: The number of bootstrap resamples of dialogues for 95% confidence intervals, and their seed.
    cues: Whether to add error rates by surface cue, computed from the text column.
Returns:
    joint_macro_f1, and <task>_macro_f1, _accuracy, _precision, _recall, _weighted_f1, _kappa and more.
"""


class EstMetric(evaluate.Metric):
    """Buffers rows in memory, because the default Arrow cache is slower than scoring. Distributed runs use Arrow."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.config_name not in ("default", "joint", *TASKS):
            raise InputError(f"config_name must be joint or one of {', '.join(TASKS)}, got {self.config_name!r}")
        self._task = self.config_name if self.config_name in TASKS else None
        self._prediction_rows: list[Row] = []
        self._reference_rows: list[Row] = []

    def _info(self) -> evaluate.MetricInfo:
        features = datasets.Features({"predictions": datasets.Value("string"), "references": datasets.Value("string")})
        return evaluate.MetricInfo(
            description=_DESCRIPTION, citation="", inputs_description=_INPUTS_DESCRIPTION, features=features
        )

    def __len__(self) -> int:
        return len(self._reference_rows) + int(super().__len__())

    def add(self, *, prediction: object = None, reference: object = None, **kwargs: object) -> None:
        """Add one `prediction` and its `reference`. The plural keywords are accepted too."""
        self.add_batch(
            predictions=[kwargs.get("predictions", prediction)], references=[kwargs.get("references", reference)]
        )

    def add_batch(self, *, predictions: TableLike = None, references: TableLike = None) -> None:
        """Add equal numbers of `predictions` and `references`."""
        if predictions is None or references is None:
            raise InputError("both predictions and references are required")
        tasks = [self._task] if self._task else list(TASKS)
        prediction_rows, reference_rows = convert_to_rows(predictions, tasks), convert_to_rows(references, tasks)
        check_row_counts(prediction_rows, reference_rows)
        if self.num_process > 1:
            super().add_batch(predictions=_serialize_rows(prediction_rows), references=_serialize_rows(reference_rows))
        else:
            self._prediction_rows += prediction_rows
            self._reference_rows += reference_rows

    def compute(self, *, predictions: TableLike = None, references: TableLike = None, **options: Any) -> Scores | None:
        """Score the buffered rows together with `predictions` and `references`, and clear the buffer."""
        if predictions is not None or references is not None:
            self.add_batch(predictions=predictions, references=references)
        if self.num_process > 1:
            return super().compute(**options)
        prediction_rows, reference_rows = self._prediction_rows, self._reference_rows
        self._prediction_rows, self._reference_rows = [], []
        return score(prediction_rows, reference_rows, task=self._task, **options)

    def _compute(self, predictions: list[str], references: list[str], **options: Any) -> Scores:
        return score(map(json.loads, predictions), map(json.loads, references), task=self._task, **options)


def _serialize_rows(rows: list[Row]) -> list[str]:
    return [json.dumps(row, default=_convert_unsupported_type) for row in rows]


def _convert_unsupported_type(value: object) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)
