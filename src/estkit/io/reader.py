"""Reads dialogues from transcripts in any supported format."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from os.path import commonpath
from pathlib import Path

from estkit.errors import InputError
from estkit.io.column_names import COLUMN_ALIASES
from estkit.io.columns import OPTION_BY_FIELD
from estkit.io.context import ReadContext
from estkit.io.dropped_columns import list_metadata_records, remove_columns
from estkit.io.emails import Email, iter_email_threads, parse_email
from estkit.io.input_files import (
    InputFile,
    TextFile,
    format_input_name,
    list_input_files,
    open_input_file,
    remove_gzip_suffix,
)
from estkit.io.locations import LocatedDialogue, LocatedRecord
from estkit.io.message_rows import group_message_rows
from estkit.io.options import ReadOptions
from estkit.io.plain_text import parse_plain_text
from estkit.io.records import Records, Table, get_sample_lines, parse_input_file
from estkit.io.subtitles import SUBTITLE_SUFFIXES, is_subtitle_text, parse_subtitles
from estkit.io.tables import convert_records_to_batches, infer_delimited_header
from estkit.io.vendors.registry import detect_format
from estkit.io.vendors.transcripts import TranscriptParser
from estkit.io.workbooks import Workbook
from estkit.types import Dialogue, Record


def read(
    path: str | Path,
    *,
    id_column: str | None = None,
    role_column: str | None = None,
    text_column: str | None = None,
    customer_roles: Sequence[str] = (),
    agent_roles: Sequence[str] = (),
    skip_roles: Sequence[str] = (),
    encoding: str | None = None,
    drop_columns: Sequence[str] = (),
) -> list[Record]:
    """Read dialogues from a table, a JSON export, a pasted chat, subtitles or e-mails.

    Skipped rows, lines and files are counted in log records of level INFO.

    Args:
        path: A file, which may be gzip-compressed, a directory to search recursively, or "-" for standard input.
        id_column: The column of the dialogue id, if it has a nonstandard name.
        role_column: The column of the speaker, if it has a nonstandard name.
        text_column: The column of the message text, if it has a nonstandard name.
        customer_roles: Additional speaker names of the customer. Unknown speakers in their dialogues are agents.
        agent_roles: Additional speaker names of agents. A single unknown speaker in their dialogues is the customer.
        skip_roles: Additional speaker names whose messages are dropped.
        encoding: The text encoding. None detects it.
        drop_columns: The metadata columns to remove. A name that matches none is an error.

    Returns:
        One dict per dialogue, with `dialogue_id`, any metadata, and `turns`. Each turn has `role`, `text`, and
        any labels and metadata.

    Raises:
        UnknownSpeakerError: The role of a speaker is unknown. The `speakers` attribute lists the names.
        UnknownColumnError: A required column is missing or ambiguous. The `columns` attribute lists the names.
        InputError: The input is missing or malformed, has a duplicate dialogue id, or has no customer message.
        LimitError: A message, dialogue or line exceeds its size limit.
    """
    options = ReadOptions(
        id_column, role_column, text_column, customer_roles, agent_roles, skip_roles, encoding, drop_columns
    )
    return [dialogue.to_dict() for dialogue in iter_dialogues([path], options)]


def read_text(text: str, name: str = "the text", options: ReadOptions | None = None) -> list[Dialogue]:
    """Read the dialogues in a string.

    Args:
        text: A transcript in any supported text format.
        name: The name of the input in error messages.
        options: Overrides for column names and speaker names. Its `encoding` is ignored.

    Returns:
        The dialogues. Those without an id are numbered from 1.

    Raises:
        InputError: `text` is invalid, as described for `read`.
    """
    input_file = InputFile(name, "", io.BytesIO(text.encode(errors="replace")))
    context = ReadContext(replace(options or ReadOptions(), encoding="utf-8"))
    with closing(_InputReader(context)) as reader:
        dialogues = chain(reader.iter_file_dialogues(input_file, "", "1"), reader.iter_merged_dialogues())
        return list(_validate_dialogues(dialogues, name, context))


def iter_dialogues(paths: Sequence[str | Path], options: ReadOptions | None = None) -> Iterator[Dialogue]:
    """Stream the dialogues of several inputs, with memory use independent of the number of messages.

    Args:
        paths: Files, directories, or "-" for standard input.
        options: Overrides for column names, speaker names and the encoding.

    Returns:
        An iterator over the dialogues, in input order. E-mail threads and Chatwoot conversations, which can span
        files, come last.

    Raises:
        InputError: A path does not exist. Iteration raises the other errors described for `read`.
    """
    context = ReadContext(options or ReadOptions())
    dialogues = _read_files(list_input_files(paths, context.summary), context)
    return _validate_dialogues(dialogues, ", ".join(map(format_input_name, paths)), context)


def _read_files(file_paths: Sequence[Path], context: ReadContext) -> Iterator[LocatedDialogue]:
    common_directory = Path(commonpath([path.absolute().parent for path in file_paths]))
    with closing(_InputReader(context)) as reader:
        for path in file_paths:
            file_stem = remove_gzip_suffix(path.absolute()).relative_to(common_directory).with_suffix("").as_posix()
            id_prefix = f"{file_stem}-" if len(file_paths) > 1 else ""
            with open_input_file(path) as input_file:
                yield from reader.iter_file_dialogues(input_file, id_prefix, file_stem)
        yield from reader.iter_merged_dialogues()


class _InputReader:
    """Dispatches each file to the parser of its format, and retains the messages of dialogues that span files."""

    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._transcripts = TranscriptParser(context)
        self._emails: list[Email] = []

    def iter_file_dialogues(self, input_file: InputFile, id_prefix: str, file_stem: str) -> Iterator[LocatedDialogue]:
        """Yield the complete dialogues. A missing id becomes `id_prefix` and an ordinal number, or `file_stem`."""
        if input_file.suffix == ".eml":
            self._emails.append(parse_email(input_file, file_stem, self._context.options.encoding))
            return
        dialogue_count, record_count = 0, self._transcripts.record_count
        for dialogue_count, located in enumerate(self._parse_file(input_file), 1):
            if not located.dialogue.dialogue_id:
                use_file_stem = located.is_id_from_file_name and dialogue_count == 1
                located.dialogue.dialogue_id = file_stem if use_file_stem else f"{id_prefix}{dialogue_count}"
            yield located
        if not dialogue_count and record_count == self._transcripts.record_count:
            raise InputError(
                "no messages found; expected JSON dialogues, lines that start with 'Customer:' or '客户：', "
                f"or a table with the columns {', '.join(COLUMN_ALIASES)}",
                location=input_file.name,
                options=tuple(OPTION_BY_FIELD.values()),
            )

    def iter_merged_dialogues(self) -> Iterator[LocatedDialogue]:
        """Yield the dialogues that can span files. Call this after the last file."""
        yield from self._transcripts.iter_merged_dialogues()
        yield from iter_email_threads(self._emails, self._context)

    def close(self) -> None:
        """Release the temporary storage."""
        self._transcripts.close()

    def _parse_file(self, input_file: InputFile) -> Iterator[LocatedDialogue]:
        context = self._context
        match parse_input_file(input_file, context.options.encoding, context.columns.is_header, context.summary):
            case Records(records):
                yield from self._parse_records(records)
            case Table(batches):
                dialogues = group_message_rows(batches, context)
                if first_dialogue := next(dialogues, None):
                    yield from chain([first_dialogue], dialogues)
                elif isinstance(batches, Workbook):
                    self._check_header(batches.unrecognized_header, input_file.name)
            case TextFile() as text_file if input_file.suffix in SUBTITLE_SUFFIXES or is_subtitle_text(
                text_file.sample
            ):
                yield from parse_subtitles(text_file.iter_lines(), input_file.name, context)
            case TextFile() as text_file:
                lines = get_sample_lines(text_file)
                labels = (line[:80].replace("：", ":").partition(":")[0] for line in lines)
                if not any(map(context.speakers.is_known, labels)):
                    self._check_header(infer_delimited_header(lines), input_file.name)
                yield from parse_plain_text(text_file.iter_lines(), input_file.name, context)

    def _parse_records(self, records: Iterator[LocatedRecord]) -> Iterator[LocatedDialogue]:
        """Parse `records` as one object per dialogue or as one per message, depending on the first."""
        if first_record := next(records, None):
            records, columns = chain([first_record], records), list(first_record.record)
            is_message = all(self._context.columns.find_columns(columns, field) for field in COLUMN_ALIASES)
            if detect_format(first_record.record, is_message):
                yield from filter(
                    None, (self._transcripts.parse_record(record, location) for location, record in records)
                )
            else:
                yield from group_message_rows(convert_records_to_batches(records), self._context)

    def _check_header(self, header: Sequence[str], location: str) -> None:
        """Raise `UnknownColumnError` if `header` is that of a table whose columns were not recognized."""
        if len(header) > 1 and not self._context.columns.is_header(header):
            raise self._context.columns.create_error(header, location)


def _list_metadata_records(located: LocatedDialogue) -> list[Record]:
    return list_metadata_records(located.dialogue)


def _validate_dialogues(
    dialogues: Iterable[LocatedDialogue], input_name: str, context: ReadContext
) -> Iterator[Dialogue]:
    """Yield `dialogues` without the dropped columns. Raise `InputError` for a duplicate id or no customer message."""
    seen_ids = set()
    has_customer_turn = False
    for location, dialogue, _ in remove_columns(dialogues, context.options.drop_columns, _list_metadata_records):
        if dialogue.dialogue_id in seen_ids:
            raise InputError(f"duplicate dialogue id {dialogue.dialogue_id!r}; ids must be unique", location=location)
        seen_ids.add(dialogue.dialogue_id)
        has_customer_turn = has_customer_turn or any(dialogue.iter_customer_turns())
        yield dialogue
    context.summary.log_counts()
    if not has_customer_turn:
        raise InputError("no customer message found", location=input_name, options=("customer_roles",))
