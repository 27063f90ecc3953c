"""Renders an adapter's model card from its recipe and stored scores. The card contains no training text."""

from pathlib import Path
from typing import NamedTuple

import yaml

from estkit.models.artifact import SCORES_FILE, SHIPPED_MODELS, Adapter
from estkit.models.config import Recipe
from estkit.reporting.results import ScoresRecord, read_scores_record
from estkit.types import Row
from estkit.utils.formatting import list_scored_tasks
from estkit.utils.templates import render_markdown

_TEMPLATE_PATH = Path(__file__).with_name("model_card.md.jinja")
_MAX_MISCLASSIFICATIONS = 4


class Misclassification(NamedTuple):
    """An off-diagonal cell of a row-normalized confusion matrix."""

    rate: float
    reference_label: str
    predicted_label: str


def render_model_card(adapter: Adapter, name: str) -> str:
    """Render the README.md of an adapter.

    Args:
        adapter: An adapter whose directory contains `SCORES_FILE`.
        name: The model name, directory or Hub repository id that the card's examples load.

    Returns:
        Markdown with YAML front matter.

    Raises:
        InputError: The scores file is malformed or has an unsupported format version.
    """
    recipe, record = adapter.recipe, read_scores_record(adapter.folder / SCORES_FILE)
    stages = {"": (recipe, record)}
    if student := adapter.student:
        stages = {
            "Encoder. ": stages[""],
            "Student. ": (student.recipe, read_scores_record(student.folder / SCORES_FILE)),
        }
    allows_commercial_use = all(corpus["commercial"] for corpus in record["corpora"])
    return render_markdown(
        _TEMPLATE_PATH,
        front_matter=_render_front_matter(name, recipe, record, allows_commercial_use),
        name=name,
        recipe=recipe,
        record=record,
        stages=stages,
        # A base model without a revision is a local directory, whose parent path is private.
        base_model=Path(recipe.base).name if recipe.base and not recipe.revision else recipe.base,
        allows_commercial_use=allows_commercial_use,
        is_shipped=name in SHIPPED_MODELS,
        list_scored_tasks=list_scored_tasks,
        find_top_misclassifications=_find_top_misclassifications,
    )


def _render_front_matter(name: str, recipe: Recipe, record: ScoresRecord, allows_commercial_use: bool) -> str:
    """Return the Hub metadata of the card as YAML. It has no pipeline_tag: no pipeline can apply the heads."""
    has_lora = recipe.method != "student" and recipe.base is not None
    metadata: dict[str, object] = {
        "library_name": "peft" if has_lora else "estkit",
        "language": ["zh", "en"],
        "license": "cc-by-4.0" if allows_commercial_use else "other",
        "tags": ["estkit", "emotion", "customer-service", *(["lora"] if has_lora else [])],
    }
    if recipe.revision:
        metadata["base_model"] = recipe.base
    if results := [_build_model_index_result(source, scores) for source, scores in record["tests"].items()]:
        metadata["model-index"] = [{"name": name, "results": results}]
    return yaml.safe_dump(metadata, sort_keys=False)


def _build_model_index_result(source: str, scores: Row) -> dict[str, object]:
    """Return the entry of the Hub's `model-index` for the test set `source`."""
    metrics = [
        {"type": "f1", "name": f"{task} macro-F1", "value": round(scores[f"{task}_macro_f1"], 4)}
        for task in list_scored_tasks(scores)
    ]
    dataset = {"type": source.partition(":")[0].replace(" ", "-"), "name": source}
    return {"task": {"type": "text-classification"}, "dataset": dataset, "metrics": metrics}


def _find_top_misclassifications(scores: Row, task: str) -> list[Misclassification]:
    """Return the misclassifications of `task` with the highest rates, in descending order."""
    labels = list(scores[f"{task}_per_class"])
    misclassifications = [
        Misclassification(count / sum(counts), labels[reference_id], labels[predicted_id])
        for reference_id, counts in enumerate(scores[f"{task}_confusion"])
        for predicted_id, count in enumerate(counts)
        if count and predicted_id != reference_id
    ]
    return sorted(misclassifications, reverse=True)[:_MAX_MISCLASSIFICATIONS]
