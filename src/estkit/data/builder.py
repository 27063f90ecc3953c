"""Writes a dataset directory: a Parquet file per config and split, a manifest and a card."""

import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import IO

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from estkit.data.audit import DatasetAudit
from estkit.data.card import render_dataset_card
from estkit.data.corpora.registry import CORPORA, CORPUS_GROUPS, expand_corpus_group
from estkit.data.duplicates import assign_splits, compute_minhash, group_near_duplicates
from estkit.data.layout import CARD_FILE, CONFIGS, MANIFEST_FILE, Manifest, get_data_file
from estkit.data.provenance import Provenance
from estkit.data.sources import SourceLoader, get_provenance, parse_source
from estkit.dialogues import declare_split, get_declared_split
from estkit.errors import InputError
from estkit.labels import TASKS
from estkit.text.redaction import mask_dialogue
from estkit.types import SPLITS, Dialogue, Split, Turn
from estkit.utils.batching import iter_batches
from estkit.utils.filesystem import write_directory_atomically, write_json
from estkit.utils.format_versions import FORMAT_VERSIONS
from estkit.utils.optional_dependencies import require_extra
from estkit.utils.serialization import encode_json
from estkit.validation import iter_checking_unique_ids

_TURNS_PER_BATCH = 20_000


def build_from_sources(
    corpora: Sequence[str], files: Sequence[str], loader: SourceLoader, output_directory: Path, mask: bool
) -> Manifest:
    """Build a dataset from public corpora, which keep their splits, and from a user's files.

    Args:
        corpora: Names of corpora or corpus groups, without a split.
        files: Transcript paths, or sources of the form `NAME:SPLIT`.
        loader: The loader of `corpora` and `files`.
        output_directory: A new or empty directory, or an earlier dataset to replace.
        mask: Whether to mask personal details.

    Returns:
        The manifest.

    Raises:
        InputError: A corpus name is unknown, there is no source, or two dialogues have the same id.
        RemoteError: A corpus file cannot be downloaded.
    """
    names = list(dict.fromkeys(member for name in corpora for member in expand_corpus_group(name)))
    if unknown_names := [name for name in names if name not in CORPORA]:
        reason = f"unknown corpus, expected one of {', '.join([*CORPUS_GROUPS, *CORPORA])}"
        raise InputError(reason, location=unknown_names[0], options=("data",))
    if not names and not files:
        raise InputError("no public corpus or transcript file was specified", options=("data",))
    provenances = [CORPORA[name].provenance for name in names]
    provenances += [provenance for source in files for provenance in get_provenance(source)]
    dialogues = iter_checking_unique_ids(_iter_source_dialogues(names, files, loader))
    return build_dataset(dialogues, list(dict.fromkeys(provenances)), output_directory, mask)


def build_dataset(
    dialogues: Iterable[Dialogue],
    provenances: Sequence[Provenance],
    output_directory: Path,
    mask: bool = True,
    description: str = "",
    is_premasked: bool = False,
) -> Manifest:
    """Split `dialogues` and write them as a dataset. The text is spooled to disk, not held in memory.

    Args:
        dialogues: The dialogues. A `split` metadata field overrides the automatic 8:1:1 split.
        provenances: The sources to credit in the manifest and the card.
        output_directory: A new or empty directory, or an earlier dataset to replace.
        mask: Whether to mask personal details.
        description: Markdown that replaces the default introduction of the card.
        is_premasked: Whether the contact details in `dialogues` are already masked. The manifest and the card say so.

    Returns:
        The manifest.

    Raises:
        InputError: `output_directory` contains other files, or a `split` field is invalid.
        DependencyError: The extra "data" is not installed.
    """
    require_extra("data")
    with (
        write_directory_atomically(output_directory, MANIFEST_FILE) as temporary_directory,
        tempfile.TemporaryFile(dir=temporary_directory) as spool_file,
    ):
        dialogue_ids, signatures, declared_splits, turn_fields = [], [], [], set[str]()
        for dialogue in map(mask_dialogue, dialogues) if mask else dialogues:
            dialogue_ids.append(dialogue.dialogue_id)
            signatures.append(compute_minhash(dialogue))
            declared_splits.append(get_declared_split(dialogue))
            for turn in dialogue.turns:
                turn_fields.update(turn.labels, turn.metadata)
            _write_spooled_dialogue(dialogue, spool_file)
        group_ids = group_near_duplicates(np.array(signatures))
        splits = assign_splits(dialogue_ids, group_ids, declared_splits)
        audit = DatasetAudit()
        assignments = zip(_iter_spooled_dialogues(spool_file), splits, strict=True)
        configs = _write_tables(assignments, turn_fields, audit, temporary_directory)
        manifest: Manifest = {
            "format_version": FORMAT_VERSIONS["dataset"],
            "sources": [asdict(provenance) for provenance in provenances],
            "masked": mask or is_premasked,
            "configs": configs,
            **audit.build_summary(dialogue_ids, group_ids, splits),
        }
        write_json(temporary_directory / MANIFEST_FILE, manifest)
        card = render_dataset_card(manifest, output_directory.resolve().name, description, mask)
        (temporary_directory / CARD_FILE).write_text(card, encoding="utf-8")
    for config in CONFIGS:  # Remove the stale files of an earlier build.
        for split in set(SPLITS).difference(configs.get(config, ())):
            (output_directory / get_data_file(config, split)).unlink(missing_ok=True)
    return manifest


def _iter_source_dialogues(names: Sequence[str], files: Sequence[str], loader: SourceLoader) -> Iterator[Dialogue]:
    for name in names:
        for corpus_split, dialogues in loader.load_corpus(name).items():
            yield from declare_split(dialogues, corpus_split)
    for source in files:
        if split := parse_source(source)[1]:
            yield from declare_split(loader.stream(source), split) if split in SPLITS else loader.stream(source)
    if paths := [source for source in files if not parse_source(source)[1]]:
        yield from loader.stream_all(paths)


def _write_spooled_dialogue(dialogue: Dialogue, spool_file: IO[bytes]) -> None:
    """Append `dialogue`, without its `split` field, to `spool_file` as one JSON line."""
    turns = [(turn.role, turn.text, turn.labels, turn.metadata) for turn in dialogue.turns]
    metadata = {key: value for key, value in dialogue.metadata.items() if key != "split"}
    spool_file.write(encode_json((dialogue.dialogue_id, turns, metadata)) + b"\n")


def _iter_spooled_dialogues(spool_file: IO[bytes]) -> Iterator[Dialogue]:
    spool_file.seek(0)
    for dialogue_id, turns, metadata in map(orjson.loads, spool_file):
        yield Dialogue(dialogue_id, [Turn(*fields) for fields in turns], metadata)


def _write_tables(
    assignments: Iterable[tuple[Dialogue, Split]], turn_fields: Collection[str], audit: DatasetAudit, directory: Path
) -> dict[str, list[str]]:
    """Write the Parquet files, add each dialogue to `audit`, and return the non-empty splits of each config."""
    from estkit.data.rows import build_features

    schemas = {config: build_features(config, turn_fields).arrow_schema for config in CONFIGS}
    writers: dict[tuple[str, str], pq.ParquetWriter] = {}
    with ExitStack() as stack:
        for batch in iter_batches(assignments, _TURNS_PER_BATCH, lambda assignment: len(assignment[0].turns)):
            for split in reversed(SPLITS):  # The audit lists examples from the test split first.
                dialogues = [dialogue for dialogue, assigned_split in batch if assigned_split == split]
                for dialogue in dialogues:
                    audit.add_dialogue(dialogue, split)
                for config, table in _build_tables(dialogues, schemas).items():
                    if (config, split) not in writers:
                        (directory / config).mkdir(exist_ok=True)
                        path = directory / get_data_file(config, split)
                        writer = pq.ParquetWriter(path, table.schema, compression="zstd", use_dictionary=False)
                        writers[config, split] = stack.enter_context(writer)
                    writers[config, split].write_table(table)
    splits_by_config: dict[str, list[str]] = {
        config: [split for split in SPLITS if (config, split) in writers] for config in CONFIGS
    }
    return {config: splits for config, splits in splits_by_config.items() if splits}


def _build_tables(dialogues: Sequence[Dialogue], schemas: Mapping[str, pa.Schema]) -> dict[str, pa.Table]:
    """Return the table of each config in which `dialogues` have rows."""
    from estkit.data.rows import MESSAGE_COLUMNS, build_dialogue_row, iter_message_rows

    message_rows = [row for dialogue in dialogues for row in iter_message_rows(dialogue)]
    joint_table = pa.Table.from_pylist(message_rows, schemas["joint"])
    dialogue_table = pa.Table.from_pylist(list(map(build_dialogue_row, dialogues)), schemas["dialogues"])
    tables = {"joint": joint_table, "dialogues": dialogue_table}
    for task in TASKS:
        task_table = joint_table.select([*MESSAGE_COLUMNS, task]).filter(joint_table[task].is_valid())
        tables[task] = pa.Table.from_arrays(task_table.columns, schema=schemas[task])
    return {config: table for config, table in tables.items() if len(table)}
