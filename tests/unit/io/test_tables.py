import csv
import gzip
import io
import json
import logging
import random
import tracemalloc
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers.samples import write_jsonl
from helpers.transcripts import read_turns, write_input

from estkit import read
from estkit.errors import InputError, LimitError
from estkit.io.errors import UnknownColumnError, UnknownSpeakerError
from estkit.io.input_files import MAX_LINE_CHARACTERS
from estkit.io.options import ReadOptions
from estkit.io.reader import iter_dialogues, read_text
from estkit.io.tables import BATCH_ROWS

HEADER_ROW = ["dialogue_id", "role", "text"]


def write_csv(directory, rows):
    buffer = io.StringIO()
    csv.writer(buffer).writerows(rows)
    return write_input(directory, "a.csv", buffer.getvalue())


def write_workbook(directory, rows, **cells):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    for reference, value in cells.items():
        workbook.active[reference] = value
    workbook.save(directory / "a.xlsx")
    return directory / "a.xlsx"


def read_text_order(directory, column, times):
    rows = [["1", "customer", index, time] for index, time in times]
    return [int(turn[2:]) for turn in read_turns(write_csv(directory, [[*HEADER_ROW, column], *rows]))[0]]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
@pytest.mark.parametrize(
    ("column", "times"),
    [
        ("created_at", ["2026-05-02T10:00:00+02:00", "2026-05-02T09:00:00Z", "2026-05-02 09:30:00"]),
        ("Timestamp", ["1701011200123", "1701011200124", "1701011300000"]),
        ("start", ["2.5", "9", "10"]),
        ("Sent At", ["5/2/2026 9:00 AM", "5/2/2026 12:05\u202fPM", "5/2/2026 1:00 p.m."]),
        ("Time", ["30/04/26 23:00", "01/05/26 08:00", "01/05/26 10:00"]),
        (
            "date",
            ["Thu Apr 30 09:30:00 +0000 2026", "Sat May 02 09:30:00 +0100 2026", "Sat May 02 09:00:00 +0000 2026"],
        ),
        ("Message Date", ["April 30, 2026 at 9:00 PM", "May 2, 2026 at 9:00 AM", "May 10, 2026 at 8:00 AM"]),
        ("发送时间", ["2026年5月2日 上午9:00", "2026年5月2日 下午1:00", "2026年5月10日 凌晨1:00"]),
        ("时间", ["2026/5/2 9:00", "2026/5/2 10:00", "2026/10/1 8:00"]),
        ("time", ["9:00", "9:05", "10:00"]),
    ],
)
def test_messages_are_sorted_by_time(tmp_path, column, times, order):
    assert read_text_order(tmp_path, column, [(index, times[index]) for index in order]) == [0, 1, 2]


@pytest.mark.parametrize(
    ("column", "times", "expected_order"),
    [
        ("time", ["09:05", "09:05", "09:00"], [2, 1, 0]),
        ("time", ["09:05", "", "09:00", "09:07"], [2, 0, 1, 3]),
        ("time", ["23:59", "00:01"], [0, 1]),
        ("time", ["12:58", "1:02"], [0, 1]),
        ("time", ["late", "early"], [0, 1]),
        ("date", ["12/04/2026", "01/05/2026"], [0, 1]),
        ("response_time", ["30", "2"], [0, 1]),
        ("updated_at", ["2026-05-03", "2026-05-02"], [0, 1]),
    ],
)
def test_ties_and_incomplete_times_keep_file_order(tmp_path, column, times, expected_order):
    assert read_text_order(tmp_path, column, enumerate(times)) == expected_order


def test_ambiguous_date_order_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"line 2: .* day or the month first"):
        read_text_order(tmp_path, "date", enumerate(["05/05/2026", "02/03/2026", "01/04/2026", "06/06/2026"]))


def test_date_and_time_columns_are_combined(tmp_path):
    rows = [["1", "customer", "b", "2026-05-03", "08:00"], ["1", "agent", "a", "2026-05-02", "09:00"]]
    assert read_turns(write_csv(tmp_path, [[*HEADER_ROW, "Date", "Time"], *rows])) == [["A a", "C b"]]


def test_interleaved_rows_are_grouped_across_batches(tmp_path):
    rng = random.Random(0)
    rows = [[str(rng.randrange(40)), "customer", str(index)] for index in range(3 * BATCH_ROWS)]
    expected_texts = {}
    for dialogue_id, _, text in rows:
        expected_texts.setdefault(dialogue_id, []).append(f"C {text}")
    assert read_turns(write_csv(tmp_path, [HEADER_ROW, *rows])) == list(expected_texts.values())


def test_json_rows_may_have_different_keys(tmp_path):
    rows = [{"dialogue_id": 1, "role": "user", "text": "a"}, {"role": "bot", "dialogue_id": 1, "text": 5, "queue": "q"}]
    turns = [{"role": "customer", "text": "a"}, {"role": "agent", "text": "5"}]
    assert read(write_jsonl(tmp_path / "a.jsonl", rows)) == [{"dialogue_id": "1", "queue": "q", "turns": turns}]


def test_rounded_ids_are_rejected(tmp_path):
    pq.write_table(pa.table({"dialogue_id": [2.0**53], "role": ["user"], "text": ["a"]}), tmp_path / "a.parquet")
    paths = [
        tmp_path / "a.parquet",
        write_workbook(tmp_path, [HEADER_ROW, [2026030209140001, "user", "a"]]),
        write_csv(tmp_path, [HEADER_ROW, ["2,02603E+17", "user", "a"]]),
        write_jsonl(tmp_path / "a.jsonl", [{"id": 2.02603e17, "turns": [{"role": "user", "text": "a"}]}]),
    ]
    for path in paths:
        with pytest.raises(InputError, match="was rounded"):
            read(path)


def test_exact_ids_are_kept(tmp_path):
    path = write_workbook(tmp_path, [HEADER_ROW, [202603020914001, "user", "a"], ["12e45", "user", "b"]])
    assert [dialogue["dialogue_id"] for dialogue in read(path)] == ["202603020914001", "12e45"]


def test_json_surrogates_and_large_metadata_are_serializable(tmp_path):
    text = r'{"order": 1000000000000000000001, "turns": [{"role": "user", "text": "\ude21\ud83d\ude21\\ud83d"}]}'
    (dialogue,) = read(write_input(tmp_path, "a.jsonl", text))
    assert (dialogue["order"], dialogue["turns"][0]["text"]) == ("1000000000000000000001", "\ufffd😡\\ud83d")


def test_reply_links_separate_customers_of_one_post(tmp_path):
    rows = [
        ["4", "3.0", "shop", "outbound", "d"],
        ["3", "1.0", "bob", "inbound", "c"],
        ["2", "1.0", "ann", "inbound", "b"],
        ["1", "", "shop", "outbound", "a"],
        ["9", "8.0", "cy", "inbound", "e"],
        ["9", "8.0", "cy", "inbound", "e"],
    ]
    path = write_csv(tmp_path, [["id", "parent_id", "author_id", "direction", "body"], *rows])
    assert read_turns(path) == [["A a", "C c", "A d"], ["C b"], ["C e"]]


def test_reply_cycle_is_rejected(tmp_path):
    path = write_csv(tmp_path, [["id", "reply_to", "role", "text"], ["1", "2", "user", "a"], ["2", "1", "user", "b"]])
    with pytest.raises(InputError, match="line 2: the reply links form a cycle"):
        read(path)


@pytest.mark.parametrize("header", [["case", "who", "said"], ["case", "role", "text"]])
def test_unknown_column_error_lists_columns(tmp_path, header):
    rows = [["March export"], header, ["1", "customer", "hi: 9:00"], ["1", "agent", "b"]]
    for path in (write_csv(tmp_path, rows), write_workbook(tmp_path, rows)):
        with pytest.raises(UnknownColumnError) as error_info:
            read(path)
        assert error_info.value.columns == header
    options = ReadOptions(*header, encoding="gb18030")
    assert len(read_text((tmp_path / "a.csv").read_text(), options=options)[0].turns) == 2


def test_unknown_speaker_error_lists_speakers_of_whole_table(tmp_path):
    path = write_csv(
        tmp_path, [HEADER_ROW, ["1", "Ann", "a"], ["1", "Ines", "b"], ["2", "Bob", "c"], ["2", "Ines", "d"]]
    )
    with pytest.raises(UnknownSpeakerError) as error_info:
        read(path)
    assert error_info.value.speakers == ["Ann", "Ines", "Bob"]
    assert read_turns(path, agent_roles=["Ines"]) == [["C a", "A b"], ["C c", "A d"]]
    with pytest.raises(UnknownSpeakerError, match="line 4"):
        read(path, customer_roles=["Ann"])


@pytest.mark.parametrize("footer", ["Total,2,", "合计,,2", "Exported on 2 May", ",,2 messages"])
def test_footer_row_is_skipped(tmp_path, footer):
    path = write_input(tmp_path, "a.csv", f"dialogue_id,role,text\n1,customer,a\n1,agent,b\n{footer}")
    assert read_turns(path) == [["C a", "A b"]]


@pytest.mark.parametrize("last_rows", ["1,customer,hel", "1,cust\n", "1,customer,b\nunquoted line\n", "1"])
def test_truncated_row_is_rejected(tmp_path, last_rows):
    with pytest.raises(InputError, match=r"line [34]: .* truncated"):
        read(write_input(tmp_path, "a.csv", f"dialogue_id,role,text,queue\n1,customer,a,q\n{last_rows}"))


def test_survey_column_is_preserved_as_metadata(tmp_path):
    rows = [[*HEADER_ROW, "satisfaction"], ["1", "user", "a", "satisfied"], ["2", "user", "b", "very satisfied"]]
    assert [item["input_satisfaction"] for item in read(write_csv(tmp_path, rows))] == ["satisfied", "very satisfied"]
    assert read(write_csv(tmp_path, rows[:2]))[0]["turns"][0]["satisfaction"] == "satisfied"


def test_unsupported_files_in_directory_are_counted(tmp_path, caplog):
    write_csv(tmp_path, [HEADER_ROW, ["1", "user", "a"]])
    for name in ("b.pdf", "c.docx", ".DS_Store"):
        write_input(tmp_path, name, "x")
    with caplog.at_level(logging.INFO, "estkit"):
        read(tmp_path)
    assert caplog.messages == [f"skipped files of unsupported types: 2 (first: {tmp_path / 'b.pdf'})"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("谢谢你", "gb18030"), ("还没解决", "gb18030"), ("謝謝你的幫忙", "big5"), ("It’s £20", "cp1252"),
     ("café", "cp1252"), ("café", "utf-8"), ("谢谢", "utf-8"), ("спасибо", "utf-8"), ("😡", "utf-8")],
)  # fmt: skip
def test_short_text_is_decoded(tmp_path, text, encoding):
    path = write_input(tmp_path, "a.csv", f"dialogue_id,role,text\n1,customer,{text}\n".encode(encoding))
    assert read_turns(path) == [[f"C {text}"]]


def test_invalid_byte_in_chinese_utf8_is_rejected(tmp_path):
    with pytest.raises(InputError) as error_info:
        read(write_input(tmp_path, "a.txt", "客户：还没解决\n客服：好的\n".encode() + b"\xa3\n"))
    assert error_info.value.options == ("encoding",)


@pytest.mark.parametrize(
    ("name", "prefix"), [("a.txt", "Customer: "), ("a.csv", "dialogue_id,role,text\n"), ("a.jsonl", '{"text": "')]
)
def test_long_line_is_rejected_with_bounded_memory(tmp_path, name, prefix):
    content = gzip.compress(prefix.encode()) + gzip.compress(b"a" * MAX_LINE_CHARACTERS, 1) * 40
    path = write_input(tmp_path, f"{name}.gz", content)
    tracemalloc.start()
    try:
        with pytest.raises(LimitError, match=r"line \d: the line has more than"):
            list(iter_dialogues([path], ReadOptions(encoding="utf-8")))
        assert tracemalloc.get_traced_memory()[1] < 4 * MAX_LINE_CHARACTERS
    finally:
        tracemalloc.stop()


def test_single_line_json_document_has_own_limit(tmp_path, monkeypatch):
    record = {"note": "a" * MAX_LINE_CHARACTERS, "turns": [{"role": "user", "text": "a"}]}
    path = write_input(tmp_path, "a.json", json.dumps([record]))
    assert read_turns(path, encoding="utf-8") == [["C a"]]
    monkeypatch.setattr("estkit.io.input_files.MAX_DOCUMENT_BYTES", MAX_LINE_CHARACTERS)
    with pytest.raises(LimitError, match="a single line"):
        read(path, encoding="utf-8")


@pytest.mark.parametrize("reference", ["XFD1048576", "XFD500", "C1048576"])
def test_distant_cell_is_rejected(tmp_path, reference):
    with pytest.raises(LimitError, match="the used range extends to"):
        read(write_workbook(tmp_path, [HEADER_ROW, ["1", "user", "a"]], **{reference: "x"}))


def test_distant_cell_without_value_is_ignored(tmp_path):
    workbook = openpyxl.load_workbook(write_workbook(tmp_path, [HEADER_ROW, ["1", "user", "a"]]))
    workbook.active["XFD1048576"].number_format = "0.0"
    workbook.save(tmp_path / "a.xlsx")
    assert read_turns(tmp_path / "a.xlsx") == [["C a"]]


def test_distant_ods_cell_is_rejected(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr(
            "content.xml",
            '<table:table><table:table-row table:number-rows-repeated="999999"/><table:table-row>'
            '<table:table-cell table:number-columns-repeated="25"/><table:table-cell office:value-type="float"/>'
            "</table:table-row></table:table>",
        )
    with pytest.raises(LimitError, match="row 1,000,000 and column 26"):
        read(tmp_path / "a.ods")


def test_workbook_error_names_row_below_empty_rows(tmp_path):
    cells = {"B3": "dialogue_id", "C3": "role", "D3": "text", "B5": 1, "C5": "boss", "D5": "a"}
    with pytest.raises(InputError, match="row 5: unknown speaker 'boss'"):
        read(write_workbook(tmp_path, [], **cells))


@pytest.mark.parametrize(
    ("unambiguous_date", "expected_turns"), [("31/03/2026", ["C a", "A b"]), ("03/31/2026", ["A b", "C a"])]
)
@pytest.mark.parametrize("row_index", [0, 2])
def test_date_field_order_applies_to_whole_table(tmp_path, unambiguous_date, expected_turns, row_index):
    rows = [["2", "agent", "b", "02/05/2026 09:00"], ["2", "customer", "a", "10/04/2026 18:00"]]
    rows.insert(row_index, ["1", "customer", "x", f"{unambiguous_date} 18:00"])
    assert expected_turns in read_turns(write_csv(tmp_path, [[*HEADER_ROW, "created_at"], *rows]))


def test_ambiguous_dates_with_longer_duration_in_file_order_are_rejected(tmp_path):
    with pytest.raises(InputError, match="day or the month first"):
        read_text_order(tmp_path, "created_at", enumerate(["02/05/2026 09:00", "10/04/2026 18:00"]))


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize(
    "times",
    [("14:01 UTC", "09:05 EST"), ("15:01 CET", "7:05 AM PDT"), ("10:01 EST", "09:05 CST"), ("09:01 IST", "09:05 IST"),
     ("16:01 GMT+2", "14:05 GMT")],
)  # fmt: skip
def test_time_zone_abbreviation_determines_order(tmp_path, times, order):
    assert read_text_order(tmp_path, "created_at", [(index, f"2026-03-14 {times[index]}") for index in order]) == [0, 1]


@pytest.mark.parametrize("zone", ["CST", "IST", "XYT"])
def test_ambiguous_time_zone_is_rejected(tmp_path, zone):
    with pytest.raises(InputError, match=f"line 2: the time zone '{zone}'"):
        read_text_order(tmp_path, "created_at", enumerate(["2026-03-14 14:01 UTC", f"2026-03-14 09:05 {zone}"]))
