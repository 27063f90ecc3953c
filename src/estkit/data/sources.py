"""Resolves a source: `CORPUS:SPLIT`, `DATASET_DIRECTORY:SPLIT`, or a path to transcripts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from estkit.data.corpora.base import UNLABELED_SPLIT, DialoguesBySplit
from estkit.data.corpora.registry import CORPORA, CORPUS_GROUPS, EST_PROVENANCE, expand_corpus_group
from estkit.data.layout import read_manifest, read_split
from estkit.data.provenance import PRIVATE_PROVENANCE, Provenance
from estkit.dialogues import declare_split
from estkit.errors import InputError
from estkit.io.options import ReadOptions
from estkit.io.reader import iter_dialogues
from estkit.types import SPLITS, Dialogue
from estkit.utils.resources import get_resource_directory
from estkit.validation import iter_checking_unique_ids

_PUBLIC_NAMES = (EST_PROVENANCE.name, *CORPUS_GROUPS, *CORPORA)


def parse_source(source: str) -> tuple[str, str | None]:
    """Return the name and the split of `source`. The split of a transcript path is None."""
    name, _, split = source.rpartition(":")
    return (name, split) if name and split in (*SPLITS, UNLABELED_SPLIT) else (source, None)


def get_provenance(source: str) -> list[Provenance]:
    """Return the provenance of each corpus in `source`, or `PRIVATE_PROVENANCE` for a transcript path."""
    name, split = parse_source(source)
    if split is None:
        return [PRIVATE_PROVENANCE]
    if name == EST_PROVENANCE.name:
        return [EST_PROVENANCE]
    if name in _PUBLIC_NAMES:
        return [CORPORA[member].provenance for member in _list_corpora_with_split(name, split)]
    return [Provenance(**fields) for fields in read_manifest(Path(name))["sources"]]


def is_private_source(source: str) -> bool:
    """Return whether `source` contains a user's path, which must not appear in a card."""
    name, split = parse_source(source)
    return split is None or name not in _PUBLIC_NAMES


def _list_corpora_with_split(name: str, split: str) -> list[str]:
    """Return the corpus `name`, or the members of the group `name`, that have `split`. Raise `InputError` for none."""
    members = expand_corpus_group(name)
    if matching_members := [member for member in members if split in CORPORA[member].available_splits]:
        return matching_members
    available_splits = dict.fromkeys(chain.from_iterable(CORPORA[member].available_splits for member in members))
    raise InputError(f"has only the splits {', '.join(available_splits)}", location=name)


@dataclass
class SourceLoader:
    """Loads sources, and caches each parsed corpus.

    Attributes:
        local_directory: A directory with copies of the public corpus files. None downloads them.
        options: The options for reading transcript files.
    """

    local_directory: Path | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    _corpus_cache: dict[str, DialoguesBySplit] = field(default_factory=dict, init=False, repr=False)

    def load(self, source: str) -> list[Dialogue]:
        """Return the dialogues of `source` as a list. See `stream`."""
        return list(self.stream(source))

    def stream(self, source: str) -> Iterable[Dialogue]:
        """Open one source.

        Args:
            source: `CORPUS:SPLIT`, `DATASET_DIRECTORY:SPLIT`, or a path to transcripts. A corpus group
                concatenates those of its members that have the split.

        Returns:
            The dialogues. Those of a public corpus are cached and must not be modified.

        Raises:
            InputError: The name, split or path does not exist, or a file is malformed.
            RemoteError: A corpus file cannot be downloaded, or fails its hash check.
        """
        name, split = parse_source(source)
        if split is None:
            if name in _PUBLIC_NAMES and not Path(name).is_file():
                raise InputError(
                    f"missing split; use {name}:test for the corpus, or ./{name} for a directory", location=name
                )
            return iter_dialogues([source], self.options)
        if name == EST_PROVENANCE.name:
            return read_split(get_resource_directory("dataset"), split)
        if name in _PUBLIC_NAMES:
            members = _list_corpora_with_split(name, split)
            return [dialogue for member in members for dialogue in self._load_corpus_split(member, split)]
        if not Path(name).is_dir():
            raise InputError(f"neither a dataset directory nor one of {', '.join(_PUBLIC_NAMES)}", location=name)
        return read_split(Path(name), split)

    def stream_all(self, sources: Sequence[str], declare_splits: bool = False) -> Iterator[Dialogue]:
        """Chain `sources` and check that ids are unique. Reads one dialogue eagerly, so invalid input fails early.

        With `declare_splits`, the dialogues of a source `NAME:SPLIT` get the metadata field `split`.
        """
        paths = [source for source in sources if parse_source(source)[1] is None]
        streams: list[Iterable[Dialogue]] = []
        for source in sources:
            if declare_splits and (split := parse_source(source)[1]):
                streams.append(declare_split(self.stream(source), split))
            elif source not in paths or len(paths) == 1:
                streams.append(self.stream(source))
        if len(paths) > 1:  # One reader for all paths prefixes generated ids with the file name.
            streams.insert(0, iter_dialogues(paths, self.options))
        dialogues = iter_checking_unique_ids(chain(*streams)) if len(streams) > 1 else chain(*streams)
        return chain(list(islice(dialogues, 1)), dialogues)

    def load_corpus(self, name: str) -> DialoguesBySplit:
        """Return the labeled splits of the corpus `name`, a key of `CORPORA`."""
        if name not in self._corpus_cache:
            self._corpus_cache[name] = CORPORA[name].load_splits(self.local_directory)
        return self._corpus_cache[name]

    def _load_corpus_split(self, name: str, split: str) -> list[Dialogue]:
        if split == UNLABELED_SPLIT:  # Not cached, because it is large.
            return CORPORA[name].load_unlabeled(self.local_directory)
        return self.load_corpus(name)[split]
