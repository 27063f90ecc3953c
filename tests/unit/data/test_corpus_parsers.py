"""Tests each parser on a small file in the upstream format, written for this test."""

import json

import pytest
from helpers.samples import write_jsonl

from estkit import InputError
from estkit.data.corpora import label_files, uss
from estkit.data.corpora.registry import CORPORA
from estkit.data.sources import SourceLoader

ASAP_CONTENT = b"['a|||x', 'b|||']\t[]\t1\n['a|||x', 'b|||y', 'c|||']\t[]\t0\n['b|||y', 'c|||', 'OVERALL|||']\t[]\t2\n"


@pytest.fixture
def labels_directory(tmp_path, monkeypatch):
    for name in ("train", "validation", "test", "strategies"):
        write_jsonl(tmp_path / f"{name}.jsonl", [])
    monkeypatch.setattr(label_files, "LABELS_DIRECTORY", tmp_path)
    return tmp_path


def test_asap_parser_merges_prefixes_into_one_dialogue():
    (dialogue,) = uss.parse_asap_file(ASAP_CONTENT, "t")
    assert [(turn.text, turn.labels.get(uss.TASK)) for turn in dialogue.turns] == [
        ("a", None), ("x", None), ("b", "average"), ("y", None), ("c", "below"), ("OVERALL", "above"),
    ]  # fmt: skip


def test_uss_parser_excludes_held_out_dialogues_from_train():
    held_out_lines = "USER\ta\t\t3,3\nSYSTEM\tx\t\t\nUSER\tb\t\t2,4\nUSER\tc\t\t2,2\nUSER\tOVERALL\t\t4,4\n"
    train_lines = "\nUSER\td\tInform\t1,3\nUSER\tOVERALL\t\t3,3\n"
    splits = CORPORA["uss-sgd"].parse_splits(ASAP_CONTENT, b"", (held_out_lines + train_lines).encode())
    (dialogue,) = splits["train"]
    assert dialogue.dialogue_id == "uss-sgd-train-001"
    assert dialogue.turns[0].labels == {"uss_satisfaction": "below", "uss_satisfaction_raters": ["below", "average"]}
    ratings = [turn.metadata.get("ratings") for turn in splits["validation"][0].turns]
    assert ratings == [None, None, [2, 4], None, [2, 2], [4, 4]]


@pytest.mark.parametrize(("name", "expected_id"), [("stc3", "stc3-1"), ("stc3-en", "stc3-1-en")])
def test_stc3_parser_joins_labels_and_omits_unlabeled_dialogues(labels_directory, name, expected_id):
    turns = [{"sender": "customer", "utterances": ["no", "signal"]}, {"sender": "helpdesk", "utterances": ["sorry"]}]
    records = [{"id": record_id, "turns": turns, "annotations": [{"quality": {"S": -2}}]} for record_id in "12"]
    labels = {"dialogue_id": "stc3-1", "emotion": ["anger"], "also": ["worry"], "passes": [["anger"], ["worry"]]}
    write_jsonl(labels_directory / "test.jsonl", [labels])
    write_jsonl(labels_directory / "strategies.jsonl", [{"dialogue_id": "stc3-1", "strategy": {"1": "apology"}}])
    splits = CORPORA[name].parse_splits(json.dumps(records).encode())
    assert splits["train"] == splits["validation"] == []
    (dialogue,) = splits["test"]
    assert (dialogue.dialogue_id, dialogue.metadata["satisfaction_ratings"]) == (expected_id, [-2])
    assert [(turn.role, turn.text, turn.labels) for turn in dialogue.turns] == [
        ("customer", "no signal", {"emotion": "anger", "also": "worry", "emotion_raters": ["anger", "worry"]}),
        ("agent", "sorry", {"strategy": "apology"}),
    ]


def test_jddc_parser_replaces_uss_labels_and_checks_label_count(labels_directory):
    labels = {"dialogue_id": "jddc-valid-000", "emotion": ["worry"] * 3, "also": [None] * 3}
    write_jsonl(labels_directory / "train.jsonl", [labels])
    (dialogue,) = CORPORA["jddc"].parse_splits(ASAP_CONTENT, ASAP_CONTENT)["train"]
    assert [turn.text for turn in dialogue.turns] == ["a", "x", "b", "y", "c"]
    assert dialogue.turns[-1].labels == {"emotion": "worry"}
    write_jsonl(labels_directory / "train.jsonl", [labels | {"emotion": ["worry"]}])
    with pytest.raises(InputError, match="3 customer messages, but 1 labels"):
        CORPORA["jddc"].parse_splits(ASAP_CONTENT, ASAP_CONTENT)


@pytest.mark.parametrize(("name", "subset"), [("emowoz", "multiwoz"), ("emowoz-dialmage", "dialmage")])
def test_emowoz_parser_reads_raters_and_deduplicates_ids(name, subset):
    emotion = [{"annotator": "r", "annotation": 0}, {"emotion": 4, "sentiment": 1}]
    records = {"a": {"log": [{"text": "useless", "emotion": emotion}, {"text": "sorry", "emotion": []}]}}
    split_ids = {"train": {subset: []}, "dev": {subset: ["a", "a"]}, "test": {subset: []}}
    (dialogue,) = CORPORA[name].parse_splits(json.dumps(records).encode(), json.dumps(split_ids).encode())["validation"]
    assert [turn.role for turn in dialogue.turns] == ["customer", "agent"]
    assert dialogue.turns[0].labels == {
        "emowoz_emotion": "abusive",
        "emotion_set": ["anger", "insult"],
        "emowoz_emotion_raters": ["neutral"],
    }


def test_goemotions_parser_sets_emotion_only_for_single_candidate():
    splits = CORPORA["goemotions"].parse_splits(b"cross\t2\tx\n", b"ta\t15\ty\n", b"oh no\t9,14\tz\n")
    assert splits["train"][0].turns[0].labels == {"goemotions": ["anger"], "emotion_set": ["anger", "insult"]}
    assert splits["validation"][0].turns[0].labels["emotion"] == "gratitude"
    assert splits["test"][0].turns[0].labels["emotion_set"] == ["worry", "anxiety", "disappointment"]


def test_convabuse_parser_requires_majority_of_ratings():
    header = "example_id,prev_agent,prev_user,agent,user,A_is_abuse.1,A_is_abuse.-2,B_is_abuse.-1\n"
    content = f"{header}7.0,_,hi,hello,you fool,0,1,1.0\n8,_,_,_,go away,1,0,1\n".encode()
    majority_dialogue, tied_dialogue = CORPORA["convabuse"].parse_splits(content, b"", b"")["train"]
    assert majority_dialogue.dialogue_id == "convabuse-7"
    assert [turn.role for turn in majority_dialogue.turns] == ["customer", "agent", "customer"]
    assert majority_dialogue.turns[-1].labels["abuse"] == "abusive"
    assert majority_dialogue.turns[-1].metadata == {"ratings": [-2, -1]}
    assert [turn.labels["abuse"] for turn in tied_dialogue.turns] == ["not_abusive"]


@pytest.mark.parametrize(("name", "language"), [("meld", "en"), ("cped", "zh")])
def test_television_parser_groups_rows_by_scene(name, language):
    content = b'Utterance,Speaker,Emotion,Dialogue_ID\n"Oh, no",Ann,fear,4\nWhat,Bo,neutral,4\nBye,Bo,neutral,5\n'
    dialogues = CORPORA[name].parse_splits(*[content] * len(CORPORA[name].files))["test"]
    assert [(dialogue.dialogue_id, len(dialogue.turns)) for dialogue in dialogues] == [
        (f"{name}-test-4", 2),
        (f"{name}-test-5", 1),
    ]
    assert dialogues[0].metadata == {"language": language}
    assert dialogues[0].turns[0].labels == {f"{name}_emotion": "fear", "emotion_set": ["worry", "anxiety"]}
    assert dialogues[0].turns[0].metadata == {"character": "Ann"}


def test_contrasts_corpus_has_only_labeled_train_split():
    loader = SourceLoader()
    assert all("emotion" in dialogue.turns[-1].labels for dialogue in loader.load("contrasts:train"))
    with pytest.raises(InputError, match="has only the splits train"):
        loader.load("contrasts:test")


def test_malformed_corpus_file_raises_input_error(tmp_path):
    (tmp_path / "train_data_cn.json").write_text("[{}]")
    with pytest.raises(InputError, match=r"train_data_cn\.json: not in the upstream format"):
        SourceLoader(tmp_path).load("stc3:train")
