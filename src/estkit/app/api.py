"""The endpoints for `gradio_client`. Gradio exposes the handlers' parameter names, so they are public keywords."""

from collections.abc import Callable, Sequence
from pathlib import Path
from uuid import uuid4

import gradio as gr

from estkit.app.dataset import DEFAULT_SPLIT, PAGE_SIZE, find_examples, score_upload
from estkit.app.dialogue_tab import EXAMPLES, label_transcript
from estkit.app.error_messages import convert_api_errors
from estkit.app.expiring_store import TTL_SECONDS
from estkit.app.live_tab import LiveConversation
from estkit.app.localization import DEFAULT_LANGUAGE, LANGUAGE_CHOICES
from estkit.app.report_job import DIALOGUES_FILE, REPORT_FILE, ReportJob, render_report_iframe
from estkit.app.uploads import Upload, consume_uploads, format_csv, get_upload_directory
from estkit.inference.tracker import Tracker
from estkit.labels import TASKS
from estkit.types import CUSTOMER, ROLES, SPLITS, Prediction, Role, Turn

_BROWSE_COLUMNS = ("text", *TASKS, "dialogue_id", "turn")
_PREDICTIONS_FILE = "messages.csv"
_LIVE_TTL_SECONDS = 4 * TTL_SECONDS


def add_endpoints(tracker: Tracker) -> None:
    """Add /label, /live, /reset, /report, /browse and /score to the current Gradio context."""

    def label_text(text: str | None, language: str) -> tuple[str, list[Prediction]]:
        with convert_api_errors(language):
            return label_transcript(tracker, text or "", language)

    def send_message(
        role: Role, text: str | None, language: str, conversation: LiveConversation | None
    ) -> tuple[str, Prediction, str, LiveConversation]:
        conversation = conversation or LiveConversation(tracker)
        with convert_api_errors(language):
            row = conversation.append_turn(Turn(role, text or ""))
        return conversation.render_html(language), row, "", conversation

    def reset_conversation(language: str) -> tuple[str, None]:
        return LiveConversation(tracker).render_html(language), None

    def create_report(files: list[str] | None, masked: bool, language: str) -> tuple[str, list[str], None]:
        with convert_api_errors(language):
            with consume_uploads(_list_uploads(files or [])) as paths:
                job = ReportJob(tracker, paths)
            contents = job.build_report_files(masked, language)
        rows = [row for index in range(job.dialogue_count) for row in job.get_labeled_dialogue(index, masked)[1]]
        contents = contents | {_PREDICTIONS_FILE: format_csv(rows)}
        output_directory = get_upload_directory() / uuid4().hex
        output_directory.mkdir()
        output_paths = [output_directory / name for name in (REPORT_FILE, _PREDICTIONS_FILE, DIALOGUES_FILE)]
        for path in output_paths:
            path.write_bytes(contents[path.name].encode())
        return render_report_iframe(contents[REPORT_FILE]), list(map(str, output_paths)), None

    # The hidden components only declare the types and the defaults.
    with gr.Group(visible=False):
        language = gr.Radio(LANGUAGE_CHOICES, value=DEFAULT_LANGUAGE)
        role, split = gr.Radio(list(ROLES), value=CUSTOMER), gr.Radio(list(SPLITS), value=DEFAULT_SPLIT)
        label = gr.Dropdown([name for names in TASKS.values() for name in names], value="anger")
        transcript, text, html, json = gr.Textbox(EXAMPLES[0]), gr.Textbox(), gr.HTML(), gr.JSON()
        file, files, downloads = gr.File(), gr.File(file_count="multiple"), gr.File(file_count="multiple")
        masked, page = gr.Checkbox(True), gr.Number(1, minimum=1, precision=0)
        table = gr.Dataframe(headers=list(_BROWSE_COLUMNS))
        state = gr.State(None, time_to_live=_LIVE_TTL_SECONDS)
        trigger = gr.Button()
    endpoints: dict[str, tuple[Callable[..., object], list[gr.Component], list[gr.Component]]] = {
        "label": (label_text, [transcript, language], [html, json]),
        "live": (send_message, [role, text, language, state], [html, json, text, state]),
        "reset": (reset_conversation, [language], [html, state]),
        "report": (create_report, [files, masked, language], [html, downloads, files]),
        "browse": (_get_dataset_page, [split, label, page], [table]),
        "score": (_score_file, [file, split], [text, file]),
    }
    for name, (handler, inputs, outputs) in endpoints.items():
        trigger.click(handler, inputs, outputs, api_name=name)


def _get_dataset_page(split: str, label: str, page: int | None) -> list[list[str | int]]:
    offset = (max(page or 1, 1) - 1) * PAGE_SIZE
    examples = find_examples(split, label)[offset : offset + PAGE_SIZE]
    return [[row[column] for column in _BROWSE_COLUMNS] for row, _ in examples]


def _score_file(file: str | None, split: str) -> tuple[str, None]:
    with convert_api_errors():
        return score_upload(_list_uploads([file] if file else []), split), None


def _list_uploads(files: Sequence[str]) -> list[Upload]:
    return [Upload(file, Path(file).name) for file in files]
