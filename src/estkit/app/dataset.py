"""Queries on the packaged dataset: its labeled examples, a sample transcript, and the scores of an upload."""

from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from estkit.app.uploads import Upload, consume_uploads
from estkit.data.sources import SourceLoader
from estkit.dialogues import iter_reference_rows
from estkit.evaluation.files import score_file
from estkit.labels import TASKS
from estkit.reporting.score_tables import format_scores
from estkit.types import Dialogue, Record

PAGE_SIZE = 15
DEFAULT_SPLIT = "test"
_BOOTSTRAP_RESAMPLES = 1000
_SAMPLE_DIALOGUE_COUNT = 200
_SAMPLE_FIELDS = ("channel",)


class Example(NamedTuple):
    """The reference row of a customer message, and its dialogue."""

    row: Record
    dialogue: Dialogue


def find_examples(split: str, label: str = "", language: str = "") -> list[Example]:
    """Return the examples of `split` with `label` in any task and a language tag that starts with `language`."""
    return [
        Example(row, dialogue)
        for row, dialogue in _load_examples(split)
        if (not label or label in (row.get(task) for task in TASKS)) and _get_language(dialogue).startswith(language)
    ]


def list_languages() -> list[str]:
    """Return the language tags of the default split."""
    return sorted(set(map(_get_language, _load_dialogues(DEFAULT_SPLIT))) - {""})


def build_sample_rows(language: str) -> list[Record]:
    """Return unlabeled dialogues in `language`, with one row per message."""
    dialogues = (dialogue for dialogue in _load_dialogues("train") if _get_language(dialogue).startswith(language))
    return [
        {"dialogue_id": dialogue.dialogue_id, "role": turn.role, "text": turn.text}
        | {field: dialogue.metadata.get(field) for field in _SAMPLE_FIELDS}
        for dialogue in islice(dialogues, _SAMPLE_DIALOGUE_COUNT)
        for turn in dialogue.turns
    ]


def score_upload(uploads: Sequence[Upload], split: str) -> str:
    """Return the formatted scores of the first of `uploads` on `split`. Raise `InputError` if it is invalid."""
    with consume_uploads(uploads) as paths:
        return format_scores(score_file(str(paths[0]), f"est:{split}", SourceLoader(), resamples=_BOOTSTRAP_RESAMPLES))


def _get_language(dialogue: Dialogue) -> str:
    return str(dialogue.metadata.get("language") or "")


@cache
def _load_dialogues(split: str) -> list[Dialogue]:
    return SourceLoader().load(f"est:{split}")


@cache
def _load_examples(split: str) -> list[Example]:
    return [Example(row, dialogue) for dialogue in _load_dialogues(split) for row in iter_reference_rows([dialogue])]
