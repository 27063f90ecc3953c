"""Tests the corpora with a packaged label file on small files in the upstream formats, written for this test."""

import bz2
import gzip
import json

import pytest
from helpers.samples import write_jsonl

from estkit import InputError
from estkit.data.corpora import label_files
from estkit.data.corpora.records import SplitLabelRecord
from estkit.data.corpora.registry import CORPORA
from estkit.data.corpora.unlabeled import HELD_OUT_HASHES_FILE, RESERVED_IDS_FILE, compute_message_hashes
from estkit.data.sources import SourceLoader, get_provenance
from estkit.types import AGENT, CUSTOMER, SPLITS, Dialogue, Turn

LONG_MESSAGE = "My parcel was left out in the rain again"


def encode_ibm_threads(*threads):
    """Encode `threads`, each a dict of customer text by tweet id."""
    return json.dumps([
        {"dialogContent": [{"client": "a", "message": text, "tweet_ID": tweet_id} for tweet_id, text in thread.items()]}
        for thread in threads
    ]).encode()  # fmt: skip


def make_labels(dialogue_id, split="train", **fields):
    return {
        "dialogue_id": dialogue_id,
        "split": split,
        "sampling": "random",
        "emotion": ["anger"],
        "also": [None],
    } | fields


@pytest.fixture
def labels_directory(tmp_path, monkeypatch):
    (tmp_path / HELD_OUT_HASHES_FILE).touch()
    (tmp_path / RESERVED_IDS_FILE).touch()
    monkeypatch.setattr(label_files, "LABELS_DIRECTORY", tmp_path)
    return tmp_path


AIRLINES_CSV = b"""first_tweet_id,tag,first_utterance,context
7,UNK,<cust__  __company__  late &amp; cold __cust>,<rep__  __cust__  Sorry. __rep>
7,UNK,<cust__ other branch __cust>,
"""
SPRINT_JSONL = b"""{"root_tweet_id": 7, "turns": [{"tweet_id": 7, "inbound": true, "raw_text": "a &gt; b"}, \
{"tweet_id": 8, "inbound": false, "raw_text": "Sorry."}]}"""
IBM_JSON = b"""[{"dialogContent": [{"client": "a", "message": "it broke", "tweet_ID": "1"},
{"agent": "b", "message": "Sorry.", "tweet_ID": "2"}]}]"""
ABCD_JSON = b"""{"train": [{"convo_id": 7,
"original": [["customer", "too small"], ["action", "x"], ["agent", "Sorry."]]}],
"dev": [{"convo_id": 8, "original": [["customer", "from dev"]]}], "test": []}"""
PARSER_CASES = {
    "airlines-7": ([bz2.compress(AIRLINES_CSV)], [(CUSTOMER, "late & cold"), (AGENT, "Sorry.")], []),
    "sprint-7": ([SPRINT_JSONL], [(CUSTOMER, "a > b"), (AGENT, "Sorry.")], []),
    "amazon-7": ([b'{"thread_id": "7", "customer_msg_raw": "@1 a &amp; b"}\n'], [(CUSTOMER, "@1 a & b")], []),
    "ibm-test-0": ([b"[]", IBM_JSON], [(CUSTOMER, "it broke"), (AGENT, "Sorry.")], []),
    "rsics-1": ([b'1,1,5,2,forum post\n2,1,6,2,"[Hi,] my seat"\n'], [(CUSTOMER, "Hi, my seat")], []),
    "abcd-7": ([gzip.compress(ABCD_JSON)], [(CUSTOMER, "too small"), (AGENT, "Sorry.")], []),
    "cfpb-0-18-41": (
        [b"narrative,product_5\nThe bank rang me!! They took $1.50 twice. Why?,card\n"],
        [(CUSTOMER, "They took $1.50 twice.")],
        ["The bank rang me!!"],
    ),
    "banking77-1": ([b'text,category\nnew pin,a\n"\nlost card",b\n'], [(CUSTOMER, "lost card")], ["new pin"]),
    "jddc2019-s1": (
        ["s1\tu\t0\t0\t0\tnan\t灯不亮\ns1\tu\t1\t0\t0\tnan\t抱歉\ns2\tu\t1\t0\t0\tnan\t您好\n".encode()],
        [(CUSTOMER, "灯不亮"), (AGENT, "抱歉")],
        [],
    ),
    "jddc2018-1-2-8": (["灯不亮,\n?,坏了，换一个,\n".encode()], [(CUSTOMER, "坏了，换一个")], ["灯不亮"]),
    "atec-0-2": (["\ufeff1\t\ufeff怎么改密码\t密码忘了\t0\n".encode()], [(CUSTOMER, "密码忘了")], ["怎么改密码"]),
    "meituan-5-9-14": (
        ["\ufeffid,review,star\n5,汤是凉的！！\\\\n面也坨了。,1.0\n7,五星好评不入选,5.0\n".encode()],
        [(CUSTOMER, "面也坨了。")],
        ["汤是凉的！！"],
    ),
}


@pytest.mark.parametrize("dialogue_id", PARSER_CASES)
def test_parser_separates_labeled_and_unlabeled_dialogues(labels_directory, dialogue_id):
    contents, expected_messages, expected_unlabeled_texts = PARSER_CASES[dialogue_id]
    name = dialogue_id.partition("-")[0]
    write_jsonl(labels_directory / f"{name}.jsonl", [make_labels(dialogue_id, also=["worry"])])
    (dialogue,) = CORPORA[name].parse_splits(*contents)["train"]
    assert dialogue.dialogue_id == dialogue_id
    assert [(turn.role, turn.text) for turn in dialogue.turns] == expected_messages
    assert dialogue.turns[0].labels == {"emotion": "anger", "also": "worry"}
    unlabeled_dialogues = CORPORA[name].parse_unlabeled(*contents)
    assert [turn.text for dialogue in unlabeled_dialogues for turn in dialogue.turns] == expected_unlabeled_texts


def test_cmcc_parser_takes_roles_from_label_file(labels_directory):
    write_jsonl(labels_directory / "cmcc.jsonl", [make_labels("cmcc-0", "test", roles="ac")])
    (dialogue,) = CORPORA["cmcc"].parse_splits("\ufefflabel_raw,sentence_sep\nx,请讲[SEP]断网了\n".encode())["test"]
    assert dialogue.turns == [Turn(AGENT, "请讲"), Turn(CUSTOMER, "断网了", {"emotion": "anger"})]


def test_missing_labeled_dialogue_raises_input_error(tmp_path):
    (tmp_path / "train.csv").write_text("text,category\n")
    with pytest.raises(InputError, match="banking77-0 is missing"):
        SourceLoader(tmp_path).load("banking77:train")


def test_unlabeled_split_excludes_held_out_threads_and_duplicates(labels_directory):
    threads = [
        {"1": "labeled for training"},
        {"2": "labeled for testing"},
        {"3": "reserved, and long enough to hash"},
        {"2": "shares a tweet with a test thread", "4": "reply"},
        {"3": "shares a tweet with a reserved thread"},
        {"5": "opening", "6": f"@shop {LONG_MESSAGE.upper()}!"},
        {"7": "Reserved and long enough to hash."},
        {"8": "labeled for training"},
        {"9": " "},
        {"1": "shares a tweet with a training thread", "10": "short message"},
    ]
    write_jsonl(labels_directory / "ibm.jsonl", [make_labels("ibm-dev-0"), make_labels("ibm-dev-1", "test")])
    (labels_directory / RESERVED_IDS_FILE).write_text("ibm-dev-2\n")
    other_test_dialogue = Dialogue("other", [Turn(CUSTOMER, LONG_MESSAGE), Turn(CUSTOMER, "short message")])
    (labels_directory / HELD_OUT_HASHES_FILE).write_text("\n".join(compute_message_hashes([other_test_dialogue])))
    dialogues = CORPORA["ibm"].parse_unlabeled(encode_ibm_threads(*threads), b"[]")
    assert [dialogue.dialogue_id for dialogue in dialogues] == ["ibm-dev-9"]


def test_unlabeled_split_excludes_source_row_of_duplicate(labels_directory):
    write_jsonl(labels_directory / "cfpb.jsonl", [])
    message_hashes = compute_message_hashes([Dialogue("other", [Turn(CUSTOMER, LONG_MESSAGE)])])
    (labels_directory / HELD_OUT_HASHES_FILE).write_text("\n".join(message_hashes))
    content = f"narrative\n{LONG_MESSAGE}. This is in the same row.\nThis is in another row.\n".encode()
    assert [dialogue.dialogue_id for dialogue in CORPORA["cfpb"].parse_unlabeled(content)] == ["cfpb-1-0-23"]


def test_unlabeled_split_has_fixed_shuffled_order_and_no_labels(labels_directory):
    content = "".join(f"comment {index}\t2\t{index}\n" for index in range(5)).encode()
    dialogues = CORPORA["goemotions"].parse_unlabeled(content, b"held out\t2\tx\n", b"")
    assert [dialogue.turns for dialogue in dialogues] == [
        [Turn(CUSTOMER, f"comment {index}")] for index in (2, 1, 0, 4, 3)
    ]


@pytest.mark.parametrize("name", [dialogue_id.partition("-")[0] for dialogue_id in PARSER_CASES] + ["cmcc"])
def test_label_file_matches_declared_splits_and_has_no_reserved_id(name):
    records = label_files.read_label_file(name, SplitLabelRecord)
    assert {record.split for record in records} == set(CORPORA[name].splits)
    assert label_files.read_entry_set(RESERVED_IDS_FILE).isdisjoint(record.dialogue_id for record in records)


def test_group_split_skips_members_without_it():
    member_names = {split: [provenance.name for provenance in get_provenance(f"real-en:{split}")] for split in SPLITS}
    assert member_names["validation"] == ["airlines", "sprint", "amazon", "rsics", "abcd"]
    assert set(member_names["train"]) - set(member_names["test"]) == {"cfpb", "banking77"}


@pytest.mark.parametrize("source", ["cmcc:unlabeled", "real:unlabeled", "real-zh-extra:test", "statements:test"])
def test_unavailable_split_raises_before_reading_files(source, tmp_path):
    with pytest.raises(InputError, match="has only the splits train"):
        SourceLoader(tmp_path).load(source)


def test_statements_are_single_labeled_messages_in_both_languages():
    dialogues = SourceLoader().load("statements:train")
    assert all(len(dialogue.turns) == 1 and "emotion" in dialogue.turns[0].labels for dialogue in dialogues)
    assert {dialogue.metadata["language"] for dialogue in dialogues} == {"en", "zh"}
