"""Benchmark: browse the dataset, see the results, and score a file of predictions."""

from functools import cache
from typing import Any

import gradio as gr

from estkit.analysis.results import results_page
from estkit.analysis.tables import score_text
from estkit.app.views import Wording, shown_errors, uploaded
from estkit.corpora.service import SPLITS
from estkit.dialogue import Row, reference_rows
from estkit.references import score_file
from estkit.scheme import EMOTIONS, SATISFACTIONS, TASKS, TRANSITIONS
from estkit.sources import Sources

_PAGE_ROWS = 15
_COLUMNS = ("text", *TASKS, "dialogue_id", "turn")
_NOTE = (
    "The dataset is model-written and model-labelled. "
    "The EST paper's corpus is unreleased, and no score here compares with that paper's."
)


def add_tab(worded: Wording) -> None:
    worded(gr.Markdown, {"value": _NOTE})
    split = worded(gr.Radio, {"label": "Split", "choices": SPLITS}, value="test")
    with worded(gr.Accordion, {"label": "Browse the dataset"}):
        with gr.Row():
            label = worded(
                gr.Dropdown,
                {"label": "Label", "choices": (*EMOTIONS, *TRANSITIONS, *SATISFACTIONS)},
                value="anger",
                filterable=False,
            )
            page = worded(gr.Number, {"label": "Page"}, value=1, minimum=1, precision=0)
        table = gr.Dataframe(
            _browse("test", "anger", 1),
            headers=list(_COLUMNS),
            wrap=True,
            interactive=False,
            elem_id="browse",
            column_widths=[260, 130, 190, 120, 120, 70],
        )
    gr.on([split.change, label.change, page.change], _browse, [split, label, page], table, api_name="browse")
    with worded(gr.Accordion, {"label": "Score your predictions"}):
        file = worded(gr.File, {"label": "Predictions for that split"}, height=130, elem_id="predictions")
        button = worded(gr.Button, {"value": "Score"}, variant="primary")
        scores = gr.Textbox(show_label=False, max_lines=30, interactive=False, elem_id="scores", autoscroll=False)
    button.click(_score, [file, split], [scores, file], api_name="score").failure(
        lambda: None, None, file, api_visibility="private"
    )
    with worded(gr.Accordion, {"label": "Results"}):
        gr.Markdown(results_page(), elem_id="results")


@cache
def _rows(split: str) -> list[Row]:
    return list(reference_rows(Sources().stream(f"est:{split}")))


def _browse(split: str, label: str, page: int | None) -> list[list[Any]]:
    rows = [row for row in _rows(split) if label in (row[task] for task in TASKS)]
    start = (max(int(page or 1), 1) - 1) * _PAGE_ROWS
    return [[row[column] for column in _COLUMNS] for row in rows[start : start + _PAGE_ROWS]]


def _score(file: str | None, split: str) -> tuple[str, None]:
    with shown_errors(), uploaded([file] if file else []) as (path,):
        return score_text(score_file(str(path), f"est:{split}", Sources(), resamples=1000)), None
