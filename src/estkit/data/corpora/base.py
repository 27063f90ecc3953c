"""The definition of a corpus, and helpers that its parsers share."""

import csv
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from estkit.data.corpora.download import get_remote_file
from estkit.data.provenance import Provenance
from estkit.errors import InputError, summarize_exception
from estkit.types import SPLITS, Dialogue

type DialoguesBySplit = dict[str, list[Dialogue]]

UNLABELED_SPLIT = "unlabeled"
"""The name of the pseudo-split with the text that may be used for distillation."""


@dataclass(frozen=True)
class Corpus:
    """One entry of the registry.

    Attributes:
        provenance: The name, credit and terms.
        files: Keys of upstream.json.
        parse_splits: The parser. It receives the bytes of each of `files` as positional arguments.
        labels_by_task: The label set of each task that the corpus defines in addition to the EST tasks.
        splits: The keys of the result of `parse_splits`.
        parse_unlabeled: The parser of `UNLABELED_SPLIT`, with the same arguments. None if there is no such split.
    """

    provenance: Provenance
    files: Sequence[str]
    parse_splits: Callable[..., DialoguesBySplit]
    labels_by_task: Mapping[str, Sequence[str]] = field(default_factory=dict)
    splits: Sequence[str] = SPLITS
    parse_unlabeled: Callable[..., list[Dialogue]] | None = None

    @property
    def available_splits(self) -> tuple[str, ...]:
        """The labeled splits, and `UNLABELED_SPLIT` if the corpus has it."""
        return (*self.splits, UNLABELED_SPLIT) if self.parse_unlabeled else tuple(self.splits)

    def load_splits(self, local_directory: Path | None) -> DialoguesBySplit:
        """Read and parse the labeled splits.

        Args:
            local_directory: A directory with copies of `files`. None downloads them.

        Returns:
            The dialogues of each split.

        Raises:
            InputError: A file is missing from `local_directory`, or is not in the upstream format.
            RemoteError: A download fails.
        """
        return self._parse_files(self.parse_splits, local_directory)

    def load_unlabeled(self, local_directory: Path | None) -> list[Dialogue]:
        """Read and parse `UNLABELED_SPLIT`, or return an empty list if there is none. See `load_splits`."""
        return self._parse_files(self.parse_unlabeled, local_directory) if self.parse_unlabeled else []

    def _parse_files[ResultT](self, parser: Callable[..., ResultT], local_directory: Path | None) -> ResultT:
        contents = [get_remote_file(key).read_bytes(local_directory) for key in self.files]
        try:
            return parser(*contents)
        except (ValueError, LookupError, TypeError, SyntaxError, OSError, EOFError, csv.Error) as error:
            reason = f"not in the upstream format ({summarize_exception(error)})"
            raise InputError(reason, location=", ".join(self.files)) from error


def iter_csv_rows(content: bytes) -> Iterator[dict[str, str]]:
    """Parse `content` as UTF-8 CSV with a header row."""
    return csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""))


def split_lines(content: bytes) -> list[str]:
    """Return the non-empty lines of the UTF-8 `content`. Only LF ends a line."""
    return [line for line in content.decode().split("\n") if line]
