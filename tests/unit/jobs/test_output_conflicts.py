import os
import shutil
import sys

import pytest
from helpers.samples import ROOT

from estkit import InputError
from estkit.io.options import ReadOptions
from estkit.jobs.output_conflicts import check_output_conflicts

TRANSCRIPT = "dialogue_id,role,text\n1,customer,hello\n"
PREDICTIONS = "dialogue_id,turn,text,confidence,p_anger\n1,0,hello,1,0\n"
REPORT_TABLE = "dialogue_id,customer_messages\n1,1\n"


@pytest.fixture
def transcript_path(tmp_path):
    (tmp_path / "input.csv").write_text(TRANSCRIPT)
    return tmp_path / "input.csv"


@pytest.mark.parametrize("arguments", [("predict", "-", "-o"), ("report", "-", "--table")])
def test_output_cannot_replace_redirected_standard_input(run_cli, transcript_path, monkeypatch, arguments):
    with transcript_path.open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert "is also an input" in run_cli(*arguments, transcript_path, expect_error=True)
    assert transcript_path.read_text() == TRANSCRIPT


@pytest.mark.parametrize(
    ("content", "is_prediction_file", "has_conflict"),
    [
        (TRANSCRIPT, True, True),
        ("unknown,columns\n1,2\n", True, True),
        (PREDICTIONS, True, False),
        ("", True, False),
        (TRANSCRIPT, False, True),
        (PREDICTIONS, False, True),
        (REPORT_TABLE, False, False),
    ],
)
def test_piped_input_conflicts_with_possible_origin(tmp_path, monkeypatch, content, is_prediction_file, has_conflict):
    output_path = tmp_path / "output.csv"
    output_path.write_text(content)
    read_descriptor, write_descriptor = os.pipe()
    os.close(write_descriptor)
    with os.fdopen(read_descriptor) as pipe:
        monkeypatch.setattr(sys, "stdin", pipe)
        if has_conflict:
            with pytest.raises(InputError, match="origin of the piped input"):
                check_output_conflicts(["-"], output_path, ReadOptions(), is_prediction_file)
        else:
            check_output_conflicts(["-"], output_path, ReadOptions(), is_prediction_file)


def test_output_cannot_replace_target_of_link_in_input_directory(run_cli, transcript_path, tmp_path):
    (tmp_path / "inputs").mkdir()
    (tmp_path / "inputs" / "link.csv").symlink_to(transcript_path)
    assert "is also an input" in run_cli("predict", tmp_path / "inputs", "-o", transcript_path, expect_error=True)


def test_output_cannot_replace_file_of_input_dataset(run_cli, tmp_path):
    directory = shutil.copytree(ROOT / "tests" / "fixtures" / "stored" / "dataset-1", tmp_path / "dataset")
    output_path = directory / "dialogues" / "train.parquet"
    assert "is also an input" in run_cli("predict", f"{directory}:train", "-o", output_path, expect_error=True)


def test_review_does_not_overwrite_sheet(run_cli, transcript_path, tmp_path):
    sheet_path = tmp_path / "sheet.csv"
    sheet_path.write_text("corrections")
    stderr = run_cli("predict", transcript_path, "--review", 5, "-o", sheet_path, expect_error=True)
    assert "never overwritten" in stderr
    assert sheet_path.read_text() == "corrections"
