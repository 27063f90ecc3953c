"""Regenerates the hashes of validation and test messages that each `CORPUS:unlabeled` source excludes.

Usage: python -m scripts.generate_held_out_hashes [DIRECTORY_WITH_CORPUS_FILES]
"""

import sys
from pathlib import Path

from estkit.data.corpora.label_files import LABELS_DIRECTORY
from estkit.data.corpora.registry import CORPORA
from estkit.data.corpora.unlabeled import HELD_OUT_HASHES_FILE, HELD_OUT_SPLITS, compute_message_hashes
from estkit.data.sources import SourceLoader

# cped:validation serves as training data. The development copy of the corpora has no DialMAGE file.
_SKIPPED_SOURCES = ("cped:validation", "emowoz-dialmage:validation", "emowoz-dialmage:test")


def compute_held_out_hashes(loader: SourceLoader) -> set[str]:
    """Return the hashes of the customer messages in the validation and test splits of the registered corpora."""
    sources = [f"{name}:{split}" for name in CORPORA for split in HELD_OUT_SPLITS if split in CORPORA[name].splits]
    return compute_message_hashes(
        dialogue for source in sources if source not in _SKIPPED_SOURCES for dialogue in loader.stream(source)
    )


if __name__ == "__main__":
    message_hashes = compute_held_out_hashes(SourceLoader(Path(sys.argv[1]) if sys.argv[1:] else None))
    (LABELS_DIRECTORY / HELD_OUT_HASHES_FILE).write_text("\n".join(sorted(message_hashes)) + "\n", encoding="utf-8")
