"""The `datasets` builder of the EST corpus. `python est_dataset.py` uses it to generate est/."""

import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import ClassVar

import datasets
import numpy as np

from corpus.corpus_statistics import compute_corpus_statistics
from corpus.reader import CORPUS_DIRECTORY, read_corpus
from estkit.data.builder import build_dataset
from estkit.data.corpora.base import DialoguesBySplit
from estkit.data.corpora.registry import EST_PROVENANCE
from estkit.data.duplicates import assign_splits, compute_minhash, group_near_duplicates
from estkit.data.layout import CONFIGS, parse_dialogue_row
from estkit.data.rows import build_dialogue_row, build_features, iter_message_rows
from estkit.labels import TASKS
from estkit.types import SPLITS, Record
from estkit.utils.filesystem import read_json
from estkit.utils.resources import get_resource_directory
from estkit.utils.templates import render_markdown


@cache
def load_corpus_splits() -> DialoguesBySplit:
    """Return the corpus, split 8:1:1 with near-duplicates in the same split."""
    dialogues = read_corpus()
    group_ids = group_near_duplicates(np.array(list(map(compute_minhash, dialogues))))
    splits = assign_splits([dialogue.dialogue_id for dialogue in dialogues], group_ids, [None] * len(dialogues))
    dialogues_by_split: DialoguesBySplit = {split: [] for split in SPLITS}
    for dialogue, split in zip(dialogues, splits, strict=True):
        dialogues_by_split[split].append(dialogue)
    return dialogues_by_split


class Est(datasets.GeneratorBasedBuilder):
    """Generates each config from corpus/. `datasets` derives the dataset name from the class name."""

    BUILDER_CONFIGS: ClassVar = [datasets.BuilderConfig(config) for config in CONFIGS]
    DEFAULT_CONFIG_NAME = "joint"

    def _info(self) -> datasets.DatasetInfo:
        features = build_features(self.config.name, ["emotion_raters"])
        return datasets.DatasetInfo(EST_PROVENANCE.description, features=features, license=EST_PROVENANCE.terms)

    def _split_generators(self, dl_manager: datasets.DownloadManager) -> list[datasets.SplitGenerator]:
        return [datasets.SplitGenerator(split, {"split": split}) for split in SPLITS]

    def _generate_examples(self, split: str) -> Iterator[tuple[int, Record]]:
        config, dialogues = self.config.name, load_corpus_splits()[split]
        if config == "dialogues":
            yield from enumerate(map(build_dialogue_row, dialogues))
            return
        for index, row in enumerate(row for dialogue in dialogues for row in iter_message_rows(dialogue)):
            row["label"] = row[config] if config in TASKS else None
            yield index, {column: row[column] for column in self.info.features}


def generate_dataset(output_directory: Path) -> None:
    """Run the builder, and write its dialogues to `output_directory` in every config, with the card."""
    with tempfile.TemporaryDirectory() as cache_directory:
        builder = Est(config_name="dialogues", cache_dir=cache_directory)
        builder.download_and_prepare()
        dataset = builder.as_dataset(in_memory=True)
    dialogues = [
        parse_dialogue_row(row | {"split": split}, f"est:{split}")
        for split in dataset
        for row in dataset[split].to_list()
    ]
    description = render_markdown(
        CORPUS_DIRECTORY / "description.md.jinja",
        statistics=compute_corpus_statistics(dialogues),
        test_scores=read_json(get_resource_directory("results") / "est-only.json")["tests"],
    )
    build_dataset(dialogues, [EST_PROVENANCE], output_directory, mask=False, description=description, is_premasked=True)


if __name__ == "__main__":
    generate_dataset(Path(__file__).with_name("est"))
