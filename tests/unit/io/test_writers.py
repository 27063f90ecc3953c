import csv
import datetime
import random

import openpyxl
import pytest

from estkit import read
from estkit.io import writers
from estkit.io.writers import write_rows


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
def test_rows_round_trip(tmp_path, suffix):
    rng = random.Random(0)
    fragments = ["=1+1", "'", '"', ",", "\n", "+", "@", "NA", "007", "好", " x", "😀", ";", "-"]
    turns = [{"role": "customer", "text": "".join(rng.choices(fragments, k=3)) + "."} for _ in range(200)]
    write_rows(tmp_path / f"output{suffix}", lambda: ({"dialogue_id": "007", **turn} for turn in turns))
    assert read(tmp_path / f"output{suffix}") == [{"dialogue_id": "007", "turns": turns}]


def test_formulas_are_written_as_text(tmp_path):
    for suffix in (".csv", ".xlsx"):
        write_rows(tmp_path / f"output{suffix}", lambda: [{"text": "=SUM(A1)", "valence": -0.5}])
    assert (tmp_path / "output.csv").read_bytes() == b"\xef\xbb\xbftext,valence\r\n'=SUM(A1),-0.5\r\n"
    cell = openpyxl.load_workbook(tmp_path / "output.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=SUM(A1)", "s")


@pytest.mark.parametrize("block_row_count", [1, 3, 1000])
def test_csv_cells_do_not_depend_on_block_boundaries(tmp_path, monkeypatch, block_row_count):
    monkeypatch.setattr(writers, "_BLOCK_ROWS", block_row_count)
    cells = [
        (None, ""), (float("nan"), ""), (-0.25, "-0.25"), (2**70, str(2**70)), (True, "True"), ("null", "null"),
        ("-1", "'-1"), ('a,"b"\r\nc\rd', 'a,"b"\r\nc\rd'), ([], ""), (["=a", "b"], "'=a; b"), (("a", "b"), "a; b"),
        ([{"a": 1}], '[{"a":1}]'), (datetime.datetime(2026, 3, 2), "2026-03-02T00:00:00"),
    ]  # fmt: skip
    rng = random.Random(0)
    cells_by_row = [{name: rng.choice(cells) for name in rng.sample("abcd", rng.randint(1, 4))} for _ in range(300)]
    write_rows(tmp_path / "output.csv", lambda: ({name: cell[0] for name, cell in row.items()} for row in cells_by_row))
    with (tmp_path / "output.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.DictReader(file)) == [
            dict.fromkeys("abcd", "") | {name: cell[1] for name, cell in row.items()} for row in cells_by_row
        ]


def test_file_created_during_write_is_not_overwritten(tmp_path):
    output_path = tmp_path / "sheet.csv"

    def create_file_and_get_rows():
        output_path.write_text("corrections")
        return [{"text": "a"}]

    with pytest.raises(FileExistsError):
        write_rows(output_path, create_file_and_get_rows, overwrite=False)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["corrections"]
