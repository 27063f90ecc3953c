import csv
import gzip
import io
import json

import openpyxl
import pytest
from helpers.samples import SAMPLE_DIALOGUE, write_jsonl

from estkit import read
from estkit.errors import InputError
from estkit.io.prediction_files import read_label_rows
from estkit.validation import MAX_MESSAGE_CHARACTERS, MAX_TURNS

MESSAGE_ROWS = [{"dialogue_id": "007", **turn} for turn in SAMPLE_DIALOGUE["turns"]]


def format_csv(header=("dialogue_id", "role", "text"), **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows([header, *(row.values() for row in MESSAGE_ROWS)])
    return buffer.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize(
    "text",
    [
        format_csv(),
        format_csv(delimiter=";", lineterminator="\n"),
        format_csv(("会话ID", "角色", "内容"), delimiter="\t"),
        "March export\r\n\r\n" + format_csv(("Conversation ID", " SPEAKER", "Message")) + ",,\r\n\r\n",
        format_csv().replace(",", ", ").replace("Sorry,  ", "Sorry, "),
        json.dumps(SAMPLE_DIALOGUE, ensure_ascii=False) + "\r\n",
        json.dumps([SAMPLE_DIALOGUE], ensure_ascii=False, indent=2),
    ],
    ids=["csv", "semicolons", "chinese tsv", "title", "spaces", "jsonl", "json"],
)
def test_reader_detects_format_and_encoding(tmp_path, text, encoding):
    (tmp_path / "export.txt").write_bytes(text.encode(encoding))
    assert read(tmp_path / "export.txt") == [SAMPLE_DIALOGUE]


def test_reader_groups_interleaved_rows_with_custom_names(tmp_path):
    (tmp_path / "a.csv").write_text("case,who,said,queue\nb,Ann,1,x\na,Ann,2,y\nb,Desk,3,x\n")
    dialogues = read(
        tmp_path, id_column="case", role_column="who", text_column="said", customer_roles=["ann"], agent_roles=["desk"]
    )
    summaries = [(dialogue["dialogue_id"], dialogue["queue"], len(dialogue["turns"])) for dialogue in dialogues]
    assert summaries == [("b", "x", 2), ("a", "y", 1)]


@pytest.mark.parametrize(
    ("speakers", "options", "expected_roles"),
    [
        (["user", "system", "tool"], {}, ["customer", "agent"]),
        (["user", "system", "agent"], {}, ["customer", "agent"]),
        (["user", "system"], {"skip_roles": ["System"]}, ["customer"]),
        (["user", "bot", "tool"], {"skip_roles": "bot", "customer_roles": ["tool"]}, ["customer", "customer"]),
    ],
)
def test_reader_removes_skipped_speakers(tmp_path, speakers, options, expected_roles):
    rows = [{"dialogue_id": "1", "role": speaker, "text": "a"} for speaker in speakers]
    (dialogue,) = read(write_jsonl(tmp_path / "a.jsonl", rows), **options)
    assert [turn["role"] for turn in dialogue["turns"]] == expected_roles


def test_reader_decompresses_gzip(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(format_csv().encode()))
    assert read(tmp_path / "a.csv.gz") == [SAMPLE_DIALOGUE]


def test_label_rows_of_transcript_include_derived_labels(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("dialogue_id,role,text,Emotion\n1,customer,a,愤怒\n1,agent,b,\n1,customer,c,6\n", "utf-8")
    row = read_label_rows(path)[1]
    assert (row["turn"], row["transition"]) == (2, "negative_to_positive")


@pytest.mark.parametrize(
    ("file_name", "text", "expected_message"),
    [
        ("a.csv", "dialogue_id,role\n1,customer\n", "line 2: no text column"),
        ("a.csv", "dialogue_id,role,text\n1,boss,hi\n", "line 2: unknown speaker 'boss'"),
        ("a.csv", "dialogue_id,role,text,emotion\n1,customer,hi,glee\n", "line 2: unknown emotion label 'glee'"),
        ("a.csv", "dialogue_id,role,text\n1,agent,hi\n", "no customer message"),
        ("a.csv", "dialogue_id,role,content,message\n1,customer,a,b\n", "the text column is ambiguous"),
        ("a.csv", 'dialogue_id,role,text\n1,customer,"hi\n', "line 2: a quotation mark"),
        ("a.csv", "dialogue_id,role,text\n1,customer,a,b\n", "line 2: more cells"),
        ("a.csv", "dialogue_id,role,text\n" + "1,customer,a\n" * (MAX_TURNS + 1), "more than 20,000 messages"),
        ("a.txt", "Customer: " + "a" * (MAX_MESSAGE_CHARACTERS + 1), "more than 100,000 characters"),
        ("a.jsonl", json.dumps(SAMPLE_DIALOGUE) + '\n{"turns": [\n', "line 2, column"),
        ("a.jsonl", (json.dumps(SAMPLE_DIALOGUE) + "\n") * 2, "line 2: duplicate dialogue id '007'"),
        ("a.json", '{"turns": [], "deep": ' + "[" * 40 + "]" * 40 + "}", "nested more than 32"),
        ("a.txt", "John: you idiots\nCustomer: hi\nJohn: well?\n", "line 1: unknown speaker 'John'"),
        ("a.tsv", 'dialogue_id\trole\ttext\n1\tcustomer\t"hi\n2\tcustomer\t6"\n', "line 2: a quotation mark"),
        ("a.txt", "Customer: my line is dead\nLisa: Sorry\nCustomer: hurry\n", "unknown speaker 'Lisa'"),
        ("a.txt", "Customer: hi\n> Agent: hello\nCustomer: bye\n", "line 2: ambiguous quoted speaker"),
        ("a.txt", "Customer: hi\nAgent: hello\n\nthanks\n", "line 4: no speaker after a blank line"),
        ("a.txt", "Customer: hi\n---\nthanks\n", "line 3: no speaker after a separator"),
        ("a.txt", "[9:01] Customer: hi\n[9:02] thanks a lot\n", "line 2: the line has a timestamp but no speaker"),
        ("a.csv", "dialogue_id,turn,role,text\n1,2,customer,b\n1,0,customer,a\n", "line 3: turn 0 comes after turn 2"),
        ("a.xlsx", "not a workbook", "not a readable workbook"),
        ("a.csv", "", "a.csv"),
    ],
    ids=lambda value: value[:20],
)
def test_error_names_file_location_and_cause(tmp_path, file_name, text, expected_message):
    (tmp_path / file_name).write_text(text)
    with pytest.raises(InputError) as error_info:
        read(tmp_path / file_name)
    assert file_name in error_info.value.location
    assert expected_message in str(error_info.value)


@pytest.mark.parametrize(
    ("text", "expected_options"),
    [
        ("role,text\ncustomer,hi\n", ("id_column",)),
        ("dialogue_id,role,content,message\n1,customer,a,b\n", ("text_column",)),
        ("dialogue_id,role,text\n1,agent,hi\n", ("customer_roles",)),
        ("Customer: hi\nLisa: Sorry\nCustomer: hurry\n", ("customer_roles", "agent_roles", "skip_roles")),
    ],
)
def test_error_names_corrective_options(tmp_path, text, expected_options):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(InputError) as error_info:
        read(tmp_path / "a.txt")
    assert error_info.value.options == expected_options


def test_reader_detects_utf8_after_long_ascii_prefix(tmp_path):
    lines = [f"{index},customer,{'plain words ' * 100}" for index in range(1000)]
    (tmp_path / "a.csv").write_text("\n".join(["dialogue_id,role,text", *lines, "z,customer,I’m 很急"]), "utf-8")
    assert read(tmp_path / "a.csv")[-1]["turns"][0]["text"] == "I’m 很急"


def test_survey_score_is_read_as_metadata(tmp_path):
    (tmp_path / "a.csv").write_text("dialogue_id,role,text,Satisfaction\n1,customer,a,1\n2,customer,b,5\n")
    assert [dialogue["input_satisfaction"] for dialogue in read(tmp_path / "a.csv")] == ["1", "5"]


def test_headerless_sheet_is_skipped_unless_it_has_messages(tmp_path):
    workbook = openpyxl.Workbook()
    for cells in [list(MESSAGE_ROWS[0]), *(list(row.values()) for row in MESSAGE_ROWS)]:
        workbook.active.append(cells)
    workbook.create_sheet("notes").append(["exported on Monday"])
    workbook.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == [SAMPLE_DIALOGUE]
    workbook["notes"].append(["008", "customer", "hi"])
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="sheet notes: has messages but no header"):
        read(tmp_path / "a.xlsx")


def test_broken_symlink_in_directory_is_reported(run_cli, tmp_path):
    write_jsonl(tmp_path / "a.jsonl", [SAMPLE_DIALOGUE])
    (tmp_path / "b.jsonl").symlink_to("missing")
    assert "b.jsonl" in run_cli("predict", tmp_path, expect_error=True)
