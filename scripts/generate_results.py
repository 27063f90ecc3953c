"""Renders the results page from the stored scores. Run `python -m scripts.generate_results`."""

from pathlib import Path

from estkit.labels import TASKS
from estkit.models.artifact import SHIPPED_MODELS
from estkit.reporting.results import MEASUREMENTS, get_result_path, load_stored_scores
from estkit.types import Record
from estkit.utils.filesystem import read_json
from estkit.utils.formatting import list_scored_tasks
from estkit.utils.templates import render_markdown

ROOT = Path(__file__).parent.parent
OUTPUT_PATHS = (ROOT / "docs" / "results.md", ROOT / "src" / "estkit" / "app" / "results.md")
"""The app has its own copy, because neither docs/ nor this script is in the wheel."""


def render_results_page() -> str:
    """Return the results page as Markdown."""
    records = load_stored_scores()
    scores_by_source: dict[str, dict[str, Record]] = {}
    for model_name, record in records.items():
        for source, scores in record["tests"].items():
            scores_by_source.setdefault(source, {})[model_name] = scores
    for source, scores in read_json(get_result_path("model2vec")).items():
        scores_by_source[source]["model2vec"] = scores
    return render_markdown(
        Path(__file__).with_name("results.md.jinja"),
        records=records,
        scores_by_source=scores_by_source,
        shipped_models=SHIPPED_MODELS,
        list_scored_tasks=list_scored_tasks,
        est_tasks=list(TASKS),
        **{name: read_json(get_result_path(name)) for name in MEASUREMENTS},
    )


def main() -> None:
    page = render_results_page()
    for path in OUTPUT_PATHS:
        path.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
