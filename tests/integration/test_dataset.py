import socket
from hashlib import sha256

import pyarrow.parquet as pq
import pytest
from helpers.samples import ROOT, make_dialogues, write_jsonl

import estkit
from estkit.data.layout import CONFIGS, read_manifest, read_split
from estkit.data.sources import SourceLoader
from estkit.labels import TASKS
from estkit.types import SPLITS
from estkit.utils.filesystem import list_directory_files


def read_dataset_file(path):
    return pq.read_table(path) if path.suffix == ".parquet" else path.read_text(encoding="utf-8")


def test_committed_dataset_matches_builder_output(tmp_path):
    import est_dataset

    est_dataset.generate_dataset(tmp_path / "est")
    generated_files, committed_files = list_directory_files(tmp_path / "est"), list_directory_files(ROOT / "est")
    assert generated_files.keys() == committed_files.keys()
    for name, path in generated_files.items():
        expected = read_dataset_file(committed_files[name])
        assert read_dataset_file(path) == expected, f"est/{name} is stale: run `make generated`"
    builder = est_dataset.Est(config_name="transition", cache_dir=str(tmp_path / "cache"))
    assert next(iter(builder.as_streaming_dataset("test"))) == estkit.load_dataset("transition", split="test")[0]


def test_load_dataset_reads_each_config_offline(monkeypatch):
    from datasets import load_dataset

    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("load_dataset accessed the network"))
    joint_dataset = load_dataset("est")
    assert list(joint_dataset) == ["train", "validation", "test"]
    for task, labels in TASKS.items():
        task_dataset = load_dataset("est", task, split="test")
        assert task_dataset.features["label"].names == list(labels)
        assert task_dataset["label"][:] == joint_dataset["test"][task][:]
    row = next(row for row in load_dataset("est", split="test", streaming=True) if row["turn"] == 2)
    dialogues = load_dataset("est", "dialogues", split="test")
    dialogue = next(dialogue for dialogue in dialogues if dialogue["dialogue_id"] == row["dialogue_id"])
    assert [turn["text"] for turn in dialogue["turns"][:3]] == [*(turn["text"] for turn in row["history"]), row["text"]]
    assert estkit.score(joint_dataset["test"], joint_dataset["test"])["consistency"] == 1


def test_corpus_meets_size_and_diversity_thresholds():
    from corpus.corpus_statistics import compute_distinct_8gram_ratio

    manifest = read_manifest(ROOT / "est")
    assert sum(size["dialogues"] for size in manifest["splits"].values()) >= 7000
    assert sum(size["messages"] for size in manifest["splits"].values()) >= 50000
    assert min(counts[2] for task in TASKS for counts in manifest["classes"][task].values()) >= 20
    assert manifest["leaks"]["count"] == manifest["disagreements"]["count"] == 0
    assert compute_distinct_8gram_ratio(estkit.load_dataset(split="all")["text"][:]) >= 0.95


def test_build_preserves_labels_masks_text_and_prints_audit(run_cli, tmp_path):
    turn = {"role": "customer", "text": "call 138 1234 5678", "emotion": "anger", "satisfaction": "neutral"}
    turn |= {"emotion_raters": [4, 3], "abuse": True}
    records = [{"dialogue_id": split, "split": split, "mail": "a@b.cn", "turns": [turn]} for split in ("train", "test")]
    input_path = write_jsonl(tmp_path / "a.jsonl", records + make_dialogues(30))
    stdout = run_cli("build", "--data", input_path, "-o", tmp_path / "out")
    assert "train turn 0: neutral, but the emotions imply dissatisfied" in stdout
    assert "test (test) is similar to train (train)" in stdout
    record = next(read_split(tmp_path / "out", "test")).to_dict()
    assert record["mail"] == "[email]"
    assert record["turns"] == [turn | {"text": "call [num]", "transition": "negative_to_negative"}]
    assert list(read_manifest(tmp_path / "out")["configs"]) == list(CONFIGS)


def test_build_with_no_mask_preserves_personal_details(run_cli, tmp_path):
    record = {"split": "test", "mail": "a@b.cn", "turns": [{"role": "customer", "text": "call 138 1234 5678"}]}
    run_cli("build", "--data", write_jsonl(tmp_path / "a.jsonl", [record]), "--no-mask", "-o", tmp_path / "out")
    (dialogue,) = read_split(tmp_path / "out", "test")
    assert (dialogue.metadata["mail"], dialogue.turns[0].text) == ("a@b.cn", "call 138 1234 5678")
    assert read_manifest(tmp_path / "out")["masked"] is False


def test_build_rejects_directory_with_other_files(run_cli, labeled_file, tmp_path):
    (tmp_path / "README.md").write_text("existing")
    assert "already contains other files" in run_cli("build", "--data", labeled_file, "-o", tmp_path, expect_error=True)
    assert (tmp_path / "README.md").read_text() == "existing"


def test_rebuild_preserves_test_split_and_corrupt_file_is_reported(run_cli, tmp_path):
    rows = "".join(f"{index},customer,text {index},anger,Test\n" for index in range(30))
    (tmp_path / "a.csv").write_text(f"dialogue_id,role,text,emotion,Split\n{rows}")
    run_cli("build", "--data", tmp_path / "a.csv", "-o", tmp_path / "first")
    run_cli("build", "--data", f"{tmp_path / 'first'}:test", "-o", tmp_path / "second")
    assert read_manifest(tmp_path / "second")["configs"]["joint"] == ["test"]
    (tmp_path / "first" / "dialogues" / "test.parquet").write_text("truncated")
    assert "corrupt Parquet file" in run_cli("predict", f"{tmp_path / 'first'}:test", expect_error=True)


def test_released_dialogues_keep_their_split_and_text():
    from corpus.releases import compute_text_hash, read_released_dialogues

    assert read_released_dialogues() == {
        dialogue.dialogue_id: (split, compute_text_hash(dialogue))
        for split in SPLITS
        for dialogue in read_split(ROOT / "est", split)
    }


def test_release_0_2_test_set_is_selectable():
    dialogues = SourceLoader().load("est-0.2:test")
    messages = [
        (dialogue.dialogue_id, turn.text, turn.labels["emotion"])
        for dialogue in dialogues
        for _, turn in dialogue.iter_customer_turns()
    ]
    assert sha256(repr(messages).encode()).hexdigest()[:16] == "1caa9e1b0d156d46"


def test_rebuilt_dataset_and_same_name_directory_bypass_cache(run_cli, tmp_path):
    from datasets import load_dataset

    for parent, text in (("a", "first"), ("a", "second"), ("b", "third")):
        record = {"split": "test", "turns": [{"role": "customer", "text": text, "emotion": "anger"}]}
        run_cli("build", "--data", write_jsonl(tmp_path / "input.jsonl", [record]), "-o", tmp_path / parent / "mine")
        assert load_dataset(str(tmp_path / parent / "mine"), split="test")["text"][:] == [text]
