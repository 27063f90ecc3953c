"""What a run stores beside the weights: its record in scores.json, and its recipe without private paths."""

from collections.abc import Iterable, Sequence
from copy import replace
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from estkit.data.provenance import PRIVATE_PROVENANCE
from estkit.data.sources import get_provenance, is_private_source
from estkit.models.artifact import SCORES_FILE, SHIPPED_MODELS, Adapter
from estkit.models.config import ENCODER_TEACHER, Distillation, Recipe
from estkit.reporting.results import ScoresRecord, read_scores_record
from estkit.training.data import TrainingData, count_labels, list_training_sources
from estkit.types import Record
from estkit.utils.format_versions import FORMAT_VERSIONS

_RECORDED_LIBRARIES = ("estkit", "torch", "transformers", "peft", "onnxruntime")


def create_run_record(
    recipe: Recipe, data: TrainingData, ancestors: Iterable[Adapter], validation_scores: list[float], minutes: float
) -> ScoresRecord:
    """Describe a run. It inherits the corpora, and so the terms, of `ancestors`: its initial adapter and teachers."""
    corpora = [
        corpus
        for adapter in ancestors
        if (adapter.folder / SCORES_FILE).is_file()
        for corpus in read_scores_record(adapter.folder / SCORES_FILE)["corpora"]
    ]
    corpora += [asdict(entry) for source in list_training_sources(recipe) for entry in get_provenance(source)]
    return {
        "format_version": FORMAT_VERSIONS["scores"],
        "corpora": deduplicate_corpora(corpora),
        "labels": {
            anonymize_source(source, list(data.train)): count_labels(dialogues, recipe)
            for source, dialogues in data.train.items()
        },
        "distilled_messages": sum(
            1 for pool in data.pools for dialogue, _ in pool for _ in dialogue.iter_customer_turns()
        ),
        "validation_by_epoch": validation_scores,
        "versions": {library: version(library) for library in _RECORDED_LIBRARIES},
        "tests": {},
        "minutes": round(minutes, 1),
    }


def deduplicate_corpora(corpora: Iterable[Record]) -> list[Record]:
    """Return one entry of `corpora` per name."""
    return list({corpus["name"]: corpus for corpus in corpora}.values())


def anonymize_source(source: str, sources: Sequence[str]) -> str:
    """Return `source`, or for a user's path its position among `sources`."""
    return f"{PRIVATE_PROVENANCE.name} {sources.index(source) + 1}" if is_private_source(source) else source


def anonymize_recipe(recipe: Recipe) -> Recipe:
    """Replace the user's paths in `recipe`, because an adapter may be shared."""
    return replace(
        recipe,
        train={anonymize_source(source, list(recipe.train)): rate for source, rate in recipe.train.items()},
        validation=[anonymize_source(source, recipe.validation) for source in recipe.validation],
        test=[anonymize_source(source, recipe.test) for source in recipe.test],
        init=recipe.init and _anonymize_adapter(recipe.init),
        distill=list(map(_anonymize_distillation, recipe.distill)),
    )


def _anonymize_distillation(entry: Distillation) -> Distillation:
    sources = {anonymize_source(source, list(entry.sources)): limit for source, limit in entry.sources.items()}
    return replace(entry, teacher=_anonymize_adapter(entry.teacher), sources=sources)


def _anonymize_adapter(name: str) -> str:
    is_public = name in (*SHIPPED_MODELS, ENCODER_TEACHER) or Path(name).parent == Path("recipes/teachers")
    return name if is_public else "another adapter"
