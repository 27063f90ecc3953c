import json
import subprocess
import sys

import pytest
from helpers.samples import ROOT, make_dialogues, write_jsonl

from estkit import Tracker, read
from estkit.io.prediction_files import read_label_rows
from estkit.jobs.local import predict_to_file
from estkit.utils.batching import iter_batches
from estkit.validation import parse_dialogue


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".xlsx", ".parquet"])
def test_each_output_format_can_be_scored(run_cli, tiny_adapter_directory, labeled_file, tmp_path, suffix):
    output_path = tmp_path / f"output{suffix}"
    run_cli("predict", labeled_file, "--model", tiny_adapter_directory, "-o", output_path)
    assert json.loads(run_cli("score", output_path, labeled_file, "--json"))["emotion_accuracy"] > 0.95
    assert list(tmp_path.iterdir()) == [output_path]


def test_terminal_output_removes_control_characters(run_cli, tiny_adapter_directory, tmp_path):
    (tmp_path / "a.txt").write_text("Customer: you idiots \x1b[2J 13812345678\nAgent: sorry")
    stdout = run_cli("predict", tmp_path / "a.txt", "--model", tiny_adapter_directory, "--redact")
    assert "customer: you idiots  [2J [num]  [insult " in stdout
    assert "negative_to_negative | dissatisfied | ALERT insult]\n   agent: sorry" in stdout


def test_redaction_masks_text_and_metadata(run_cli, tiny_adapter_directory, tmp_path):
    input_path, output_path = tmp_path / "input.csv", tmp_path / "output.csv"
    input_path.write_text("dialogue_id,role,text,phone\n1,customer,mail a@b.cn,13812345678\n")
    run_cli("predict", input_path, "--model", tiny_adapter_directory, "--redact", "-o", output_path)
    (row,) = read_label_rows(output_path)
    assert (row["text"], row["phone"]) == ("mail [email]", "[num]")


def test_failure_leaves_output_and_input_unchanged(run_cli, tiny_adapter_directory, tmp_path):
    invalid_path = write_jsonl(tmp_path / "invalid.jsonl", [*make_dialogues(3), {"turns": 1}])
    output_path = tmp_path / "output.csv"
    output_path.write_text("previous")
    arguments_by_message = {
        "invalid.jsonl, line 4": (invalid_path, "--model", tiny_adapter_directory, "-o", output_path),
        "also an input": (output_path, "-o", output_path),
        "must end in": (invalid_path, "-o", tmp_path / "output.doc"),
        "not a directory with a recipe.json": (invalid_path, "--model", "nothing"),
    }
    for expected_message, arguments in arguments_by_message.items():
        assert expected_message in run_cli("predict", *arguments, expect_error=True)
    assert output_path.read_text() == "previous"
    assert len(list(tmp_path.iterdir())) == 2


def test_interrupted_job_resumes_without_repeating_batches(tiny_tracker, tmp_path, monkeypatch):
    dialogues = [parse_dialogue(record, "sample", "") for record in make_dialogues(40)]
    output_path = tmp_path / "output.jsonl"
    predict_batch, predicted_dialogues = Tracker.predict_batch, []

    def record_batch(tracker, batch):
        predicted_dialogues.extend(batch)
        return predict_batch(tracker, batch)

    def iter_until_exit():
        yield from dialogues[:25]
        raise SystemExit

    monkeypatch.setattr(Tracker, "iter_batches", lambda _, items: iter_batches(items, 4))
    monkeypatch.setattr(Tracker, "predict_batch", record_batch)
    with pytest.raises(SystemExit):
        predict_to_file(tiny_tracker, iter_until_exit(), output_path)
    assert predicted_dialogues
    assert not output_path.exists()
    predict_to_file(tiny_tracker, dialogues, output_path)
    assert predicted_dialogues == dialogues
    assert list(map(json.loads, output_path.read_bytes().splitlines())) == tiny_tracker.predict(dialogues)


def test_ray_output_matches_local_output(run_cli, tiny_adapter_directory, tmp_path):
    input_directory = tmp_path / "input"
    input_directory.mkdir()
    for seed in (1, 2):
        write_jsonl(input_directory / f"{seed}.jsonl", make_dialogues(900, seed))
    arguments = ["predict", input_directory, "--model", tiny_adapter_directory, "-o"]
    run_cli(*arguments, tmp_path / "local.jsonl")
    subprocess.run([sys.executable, "-m", "estkit", *arguments, tmp_path / "ray.jsonl", "--ray"], check=True)
    assert (tmp_path / "ray.jsonl").read_bytes() == (tmp_path / "local.jsonl").read_bytes()


def test_help_does_not_import_numpy():
    code = """if True:
        import contextlib, sys
        from estkit.cli.main import main
        with contextlib.suppress(SystemExit):
            main(["--help"])
        assert "numpy" not in sys.modules"""
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_label_rows_are_read_from_pipe():
    code = "from estkit.io.prediction_files import read_label_rows; print(len(read_label_rows('-')))"
    transcript = b"dialogue_id,role,text\n1,customer,a\n1,agent,b\n1,customer,c\n"
    assert subprocess.check_output([sys.executable, "-c", code], input=transcript).strip() == b"2"


def test_role_like_and_large_integer_metadata_round_trips(run_cli, tiny_adapter_directory, tmp_path):
    customer_turn = {"role": "customer", "text": "many thanks", "emotion": "gratitude"}
    turns = [turn for name in ("Amy", "Bob") for turn in ({"role": "agent", "text": "", "agent": name}, customer_turn)]
    input_path = write_jsonl(tmp_path / "input.jsonl", [{"sender": "web", "order": 2**63, "turns": turns}])
    output_path = tmp_path / "output.parquet"
    run_cli("predict", input_path, "--model", tiny_adapter_directory, "-o", output_path)
    metadata_values = [(row["agent"], row["order"]) for row in read_label_rows(output_path)]
    assert metadata_values == [("Amy", str(2**63)), ("Bob", str(2**63))]
    assert json.loads(run_cli("score", output_path, input_path, "--json"))["rows"] == 2


def test_predict_rejects_duplicate_id_across_sources(run_cli, tiny_adapter_directory, tmp_path):
    arguments = ("est:test", "est:test", "--model", tiny_adapter_directory, "-o", tmp_path / "output.csv")
    assert "duplicate dialogue id" in run_cli("predict", *arguments, expect_error=True)


def test_review_sheet_of_corpus_split_declares_that_split(run_cli, tiny_adapter_directory, tmp_path):
    run_cli("predict", "est:test", "--model", tiny_adapter_directory, "--review", 5, "-o", tmp_path / "sheet.csv")
    assert {dialogue["split"] for dialogue in read(tmp_path / "sheet.csv")} == {"test"}


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".xlsx", ".parquet"])
def test_writer_without_disk_space_gives_one_line(tmp_path, suffix):
    """A file size limit makes each library's writes fail as on a full disk, without privileges."""
    pytest.importorskip("resource")
    code = """if True:
        import os, pathlib, resource, sys
        from estkit.cli.commands import init
        from estkit.cli.main import main
        from estkit.io.writers import write_rows
        rows = [{"text": os.urandom(50).hex()} for _ in range(2000)]
        init.run_command = lambda arguments: write_rows(pathlib.Path(sys.argv[1]), lambda: rows)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
        sys.exit(main(["init"]))"""
    output_path = tmp_path / f"output{suffix}"
    output_path.write_text("previous")
    process = subprocess.run([sys.executable, "-B", "-c", code, output_path], capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (1, f"est: {output_path}: File too large\n")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["previous"]
