import gzip
import json
import re

import pytest
from helpers.samples import PUBLIC_DATA, requires_public_data

from estkit.data.corpora.label_files import read_entry_set
from estkit.data.corpora.registry import CORPORA, CORPUS_GROUPS
from estkit.data.corpora.unlabeled import HELD_OUT_HASHES_FILE, RESERVED_IDS_FILE
from estkit.data.layout import read_split
from estkit.data.sources import SourceLoader
from estkit.dialogues import iter_reference_rows
from estkit.types import SPLITS
from scripts.generate_held_out_hashes import compute_held_out_hashes

pytestmark = requires_public_data
UNLABELED_CORPORA = (*CORPUS_GROUPS["real-en"], *CORPUS_GROUPS["real-zh-extra"])


@pytest.fixture(scope="module")
def loader():
    return SourceLoader(PUBLIC_DATA)


@pytest.mark.parametrize(
    ("name", "label_key", "expected_counts"),
    [
        ("real", "emotion", [11856, 1599, 3392]),
        ("convabuse", "emotion_set", [2501, 831, 853]),
        ("meld", "emotion_set", [9989, 1109, 2610]),
    ],
)
def test_corpus_has_published_message_counts(loader, name, label_key, expected_counts):
    rows_by_split = [iter_reference_rows(loader.load(f"{name}:{split}")) for split in SPLITS]
    assert [sum(label_key in row for row in rows) for rows in rows_by_split] == expected_counts


def test_built_stc3_is_masked_and_cannot_be_published(run_cli, tmp_path):
    output_directory = tmp_path / "stc3"
    assert "train: 3,100 dialogues" in run_cli("build", "stc3", "--from", PUBLIC_DATA, "-o", output_directory)
    dialogues = [dialogue for split in SPLITS for dialogue in read_split(output_directory, split)]
    text = "\n".join(turn.text for dialogue in dialogues for turn in dialogue.turns)
    contact_pattern = r"1[3-9]\d[ -]?\d{4}[ -]?\d{4}|0\d{2,3}-\d{7,8}|400-?\d{3}-?\d{4}|\w@\w+\.[a-z]{2,}"
    assert not re.findall(contact_pattern, text, re.ASCII)
    stderr = run_cli("publish", "me", "--dataset", output_directory, "--dry-run", tmp_path, expect_error=True)
    assert "may not be redistributed" in stderr


@pytest.fixture(scope="module")
def expected_records():
    with gzip.open(PUBLIC_DATA / "labelled-dialogues.jsonl.gz") as file:
        return list(map(json.loads, file))


@pytest.fixture(scope="module")
def held_out_texts(loader):
    dialogues = loader.stream_all(("real:validation", "real:test", "real-en:validation", "real-en:test"))
    return {row["text"] for row in iter_reference_rows(dialogues) if len(row["text"].strip()) >= 20}


@pytest.mark.parametrize("name", [*UNLABELED_CORPORA, "cmcc"])
def test_parser_output_equals_reference_dialogues(loader, expected_records, name):
    records = [
        {
            "dialogue_id": dialogue.dialogue_id,
            "source": name,
            "language": dialogue.metadata["language"],
            "split": split,
            "turns": [
                {key: value for key, value in turn.to_dict().items() if key != "emotion_raters"}
                for turn in dialogue.turns
            ],
        }
        for split in CORPORA[name].splits
        for dialogue in loader.load(f"{name}:{split}")
    ]
    expected_by_id = {record["dialogue_id"]: record for record in expected_records if record["source"] == name}
    assert len(records) == len(expected_by_id)
    for record in records:
        assert record == expected_by_id[record["dialogue_id"]]


def test_stored_held_out_hashes_are_current(loader):
    is_current = compute_held_out_hashes(loader) == read_entry_set(HELD_OUT_HASHES_FILE)
    assert is_current, "run `python -m scripts.generate_held_out_hashes`"


@pytest.mark.parametrize("name", UNLABELED_CORPORA)
def test_unlabeled_split_has_no_labeled_reserved_or_held_out_content(loader, expected_records, held_out_texts, name):
    dialogues = loader.load(f"{name}:unlabeled")
    excluded_ids = read_entry_set(RESERVED_IDS_FILE) | {record["dialogue_id"] for record in expected_records}
    assert dialogues
    assert excluded_ids.isdisjoint(dialogue.dialogue_id for dialogue in dialogues)
    assert not any(turn.labels for dialogue in dialogues for turn in dialogue.turns)
    assert held_out_texts.isdisjoint(row["text"] for row in iter_reference_rows(dialogues))
