"""The model-written training messages that ship in this package as TSV files."""

from pathlib import Path

from estkit.data.corpora.base import DialoguesBySplit
from estkit.io.options import ReadOptions
from estkit.io.reader import iter_dialogues


def read_splits(name: str) -> DialoguesBySplit:
    """Read <name>.tsv as a train split."""
    return {"train": list(iter_dialogues([Path(__file__).with_name(f"{name}.tsv")], ReadOptions(encoding="utf-8")))}
