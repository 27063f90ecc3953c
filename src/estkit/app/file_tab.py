"""The File tab: labels uploaded transcripts, and offers the report, the tables and a training sheet.

Each download is generated on request, so it always has the current mask setting and language.
"""

import secrets
from typing import Literal

from msgspec import Struct

from estkit.app.dataset import build_sample_rows
from estkit.app.expiring_store import TTL_SECONDS, ExpiringStore
from estkit.app.input_form import FormValues, build_error_response, build_file_preview
from estkit.app.localization import Language, render_template
from estkit.app.pagination import get_page
from estkit.app.panels import create_panel
from estkit.app.report_job import MAX_CHARACTERS, MAX_MESSAGES, REPORT_FILE, ReportJob, render_report_iframe
from estkit.app.uploads import MAX_UPLOAD_BYTES, Upload, consume_uploads, format_csv
from estkit.errors import InputError
from estkit.inference.tracker import Tracker
from estkit.labels import EMOTIONS
from estkit.types import Record

_REVIEW_PAGE_SIZE = 5
_MAX_STORE_SIZE = 4 * MAX_MESSAGES


class _ReadRequest(Struct):
    uploads: list[Upload]
    form: FormValues


class _SampleRequest(Struct):
    language: Language


class _JobRequest(Struct):
    job_id: str
    mask: bool
    language: Language


class _ReviewRequest(_JobRequest):
    query: str
    page: int


class _DownloadRequest(_JobRequest):
    file_name: Literal["report.html", "dialogues.csv", "transcript.csv", "training.csv"]
    corrections: dict[str, dict[str, str]]


def build_tab(tracker: Tracker) -> None:
    """Add the tab's panel to the current Gradio context."""
    jobs = ExpiringStore[ReportJob](_MAX_STORE_SIZE, _estimate_job_size)

    def get_job(request: _JobRequest) -> ReportJob:
        if job := jobs.get_value(request.job_id):
            return job
        raise InputError("the job has expired")

    def create_job(request: _ReadRequest) -> Record:
        with consume_uploads(request.uploads) as paths:
            try:
                job = ReportJob(tracker, paths, request.form.to_read_options())
            except InputError as error:
                return build_error_response(error, build_file_preview(paths, error, request.form), request.form)
        jobs.set_value(job_id := secrets.token_hex(16), job)
        return {"job_id": job_id}

    def advance_job(request: _JobRequest) -> Record:
        job = get_job(request)
        return {"is_complete": job.label_next_batch(), "progress": len(job.labeled_dialogues) / job.dialogue_count}

    def render_report(request: _JobRequest) -> Record:
        document = get_job(request).build_report_files(request.mask, request.language)[REPORT_FILE]
        return {"fragments": {"report": render_report_iframe(document)}}

    def render_review(request: _ReviewRequest) -> Record:
        job = get_job(request)
        page = get_page(job.search_dialogues(request.query), request.page, _REVIEW_PAGE_SIZE)
        dialogues = {index: job.get_labeled_dialogue(index, request.mask) for index in page.entries}
        return {"fragments": {"review": render_template("review_page", page=page, dialogues=dialogues)}}

    def create_download(request: _DownloadRequest) -> Record:
        job = get_job(request)
        match request.file_name:
            case "transcript.csv":
                content = format_csv(list(job.iter_transcript_rows(request.mask)))
            case "training.csv":
                content = format_csv(list(job.iter_training_rows(_parse_corrections(request), request.mask)))
            case file_name:
                content = job.build_report_files(request.mask, request.language)[file_name]
        return {"content": content}

    def create_sample(request: _SampleRequest) -> Record:
        return {"content": format_csv(build_sample_rows(request.language))}

    create_panel(
        "file_tab",
        [create_job, advance_job, render_report, render_review, create_download, create_sample],
        max_upload_bytes=MAX_UPLOAD_BYTES,
        ttl_seconds=TTL_SECONDS,
    )


def _estimate_job_size(job: ReportJob) -> int:
    """Return the size of `job` on a scale on which the largest accepted upload is `MAX_MESSAGES`."""
    return max(job.message_count, job.character_count * MAX_MESSAGES // MAX_CHARACTERS)


def _parse_corrections(request: _DownloadRequest) -> dict[int, dict[int, str]]:
    """Convert the JSON object keys to indices. Raise `InputError` for an invalid index or an unknown emotion."""
    corrections: dict[int, dict[int, str]] = {}
    for dialogue_key, emotion_by_turn in request.corrections.items():
        for turn_key, emotion in emotion_by_turn.items():
            if not (dialogue_key.isdecimal() and turn_key.isdecimal() and emotion in EMOTIONS):
                raise InputError("invalid request (`corrections` must map two indices to an emotion)")
            corrections.setdefault(int(dialogue_key), {})[int(turn_key)] = emotion
    return corrections
