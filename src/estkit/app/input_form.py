"""The form that previews an unrecognized input, and asks for its columns or for the roles of its speakers."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple
from uuid import uuid4

from msgspec import Struct

from estkit.app.error_messages import localize_error
from estkit.app.localization import render_template
from estkit.errors import EstError, InputError
from estkit.io.columns import OPTION_BY_FIELD, ColumnMapper
from estkit.io.errors import UnknownColumnError, UnknownSpeakerError
from estkit.io.input_files import TextFile, open_input_file
from estkit.io.options import ReadOptions
from estkit.io.records import iter_file_records
from estkit.io.speakers import SpeakerResolver
from estkit.io.summary import ReadSummary
from estkit.types import Record

_PREVIEW_ROW_COUNT = 5
_PREVIEW_LINE_COUNT = 8
_MAX_PREVIEW_COLUMNS = 40
_MAX_PREVIEW_CHARACTERS = 200


class FormValues(Struct):
    """The visitor's selections: a column name by `ReadOptions` field, and a role by speaker."""

    columns: dict[Literal["id_column", "role_column", "text_column"], str] = {}
    roles: dict[str, Literal["customer", "agent", "skip"]] = {}

    def to_read_options(self) -> ReadOptions:
        """Return the equivalent options of the reader."""
        customer_roles, agent_roles, skip_roles = (
            [speaker for speaker, speaker_role in self.roles.items() if speaker_role == role]
            for role in ("customer", "agent", "skip")
        )
        return ReadOptions(
            id_column=self.columns.get("id_column"),
            role_column=self.columns.get("role_column"),
            text_column=self.columns.get("text_column"),
            customer_roles=customer_roles,
            agent_roles=agent_roles,
            skip_roles=skip_roles,
        )


class Preview(NamedTuple):
    """The start of an input: the `header` and `rows` of a table, or else its `lines`."""

    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    lines: Sequence[str] = ()


def build_text_preview(text: str) -> Preview:
    """Return the first nonblank lines of `text`."""
    lines = filter(str.strip, text.splitlines())
    return Preview(lines=list(map(_truncate_text, islice(lines, _PREVIEW_LINE_COUNT))))


def build_file_preview(paths: Sequence[Path], error: InputError, values: FormValues) -> Preview:
    """Return the start of the one of `paths` that `error` refers to. It is empty if that file cannot be decoded."""
    matching_paths = [path for path in paths if (error.location or "").startswith(str(path))]
    path = max(matching_paths, key=lambda path: len(path.name), default=paths[0])

    def is_header(cells: Sequence[str]) -> bool:
        if isinstance(error, UnknownColumnError):
            return set(error.columns) <= {cell.strip() for cell in cells}
        return ColumnMapper(values.to_read_options()).is_header(cells)

    with suppress(EstError), open_input_file(path) as input_file:
        located_records = islice(iter_file_records(input_file, None, is_header), _PREVIEW_ROW_COUNT)
        if records := [record for _, record in located_records]:
            header = list(dict.fromkeys(key for record in records for key in record))[:_MAX_PREVIEW_COLUMNS]
            return Preview(header, [[_truncate_text(record.get(key)) for key in header] for record in records])
    with suppress(EstError), open_input_file(path) as input_file:
        if "\0" not in (sample := TextFile(input_file, None).sample):
            return build_text_preview(sample)
    return Preview()


def build_error_response(error: InputError, preview: Preview, values: FormValues) -> Record:
    """Return the message of `error`, with the HTML of `preview` and of the form that can resolve the error."""
    fragments = {"preview": render_template("input_preview", preview=preview)}
    if isinstance(error, UnknownColumnError):
        mapper = ColumnMapper(values.to_read_options())
        matches = {option: mapper.find_columns(error.columns, field) for field, option in OPTION_BY_FIELD.items()}
        fragments["columns"] = render_template("column_form", columns=error.columns, matches=matches)
    elif isinstance(error, UnknownSpeakerError):
        resolver = SpeakerResolver(ReadOptions(), ReadSummary())
        default_roles = {speaker: role for speaker in error.speakers if (role := resolver.get_role(speaker))}
        roles = {**default_roles, **dict.fromkeys(error.unknown_speakers), **values.roles}
        fragments["speakers"] = render_template("speaker_form", roles=roles, form_id=uuid4().hex)
    return {"error": localize_error(error), "fragments": fragments}


def _truncate_text(value: object) -> str:
    text = "" if value is None else str(value)
    return text if len(text) <= _MAX_PREVIEW_CHARACTERS else f"{text[:_MAX_PREVIEW_CHARACTERS]}…"
