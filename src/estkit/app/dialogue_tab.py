"""The Dialogue tab: labels a pasted transcript or an example."""

from msgspec import Struct

from estkit.app.conversation_view import render_conversation
from estkit.app.error_messages import PASTED_TEXT_NAME
from estkit.app.input_form import FormValues, build_error_response, build_text_preview
from estkit.app.localization import APP_DIRECTORY, Language
from estkit.app.panels import create_panel
from estkit.errors import InputError, LimitError
from estkit.inference.tracker import Tracker
from estkit.io.options import ReadOptions
from estkit.io.reader import read_text
from estkit.types import Prediction, Record

EXAMPLES = (APP_DIRECTORY / "examples.txt").read_text(encoding="utf-8").strip().split("\n\n")
_EXAMPLE_NAMES = ("English", "简体中文", "繁體中文")
_MAX_CHARACTERS = 200_000
_MAX_DIALOGUES = 20


class _LabelRequest(Struct):
    text: str
    form: FormValues
    language: Language


def build_tab(tracker: Tracker) -> None:
    """Add the tab's panel to the current Gradio context."""

    def label_text(request: _LabelRequest) -> Record:
        try:
            html, _ = label_transcript(tracker, request.text, request.language, request.form.to_read_options())
        except InputError as error:
            return build_error_response(error, build_text_preview(request.text), request.form)
        return {"fragments": {"result": html}}

    create_panel("dialogue_tab", [label_text], examples=dict(zip(_EXAMPLE_NAMES, EXAMPLES, strict=True)))


def label_transcript(
    tracker: Tracker, text: str, language: str, options: ReadOptions | None = None
) -> tuple[str, list[Prediction]]:
    """Return the HTML and the prediction rows of the dialogues in `text`. Raise `InputError` if it is invalid."""
    if not text.strip():
        raise InputError("the text is empty")
    if len(text) > _MAX_CHARACTERS or len(dialogues := read_text(text, PASTED_TEXT_NAME, options)) > _MAX_DIALOGUES:
        raise LimitError(f"the text exceeds {_MAX_CHARACTERS:,} characters or {_MAX_DIALOGUES} dialogues")
    rows_by_dialogue = tracker.predict_batch(dialogues)
    html = "<hr>".join(
        render_conversation(dialogue, rows, language)
        for dialogue, rows in zip(dialogues, rows_by_dialogue, strict=True)
    )
    return html, [row for rows in rows_by_dialogue for row in rows]
