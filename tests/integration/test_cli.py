import subprocess
import sys

import pytest
from helpers.samples import write_jsonl

from estkit.data.sources import SourceLoader

PHONE_NUMBER = "13812345678"
MASK_CASES = [([], "[num]"), (["--no-mask"], PHONE_NUMBER)]


@pytest.fixture
def transcript_path(tmp_path):
    turn = {"role": "customer", "text": f"you idiots {PHONE_NUMBER}", "emotion": "insult"}
    return write_jsonl(tmp_path / "input.jsonl", [{"split": "train", "turns": [turn]}])


def test_help_does_not_import_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "estkit", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "estkit.cli.main" in result.stderr
    assert "numpy" not in result.stderr


@pytest.mark.parametrize(("flags", "expected_number"), MASK_CASES)
def test_build_masks_text_unless_no_mask(run_cli, transcript_path, tmp_path, flags, expected_number):
    run_cli("build", "--data", transcript_path, "-o", tmp_path / "dataset", *flags)
    (dialogue,) = SourceLoader().load(f"{tmp_path / 'dataset'}:train")
    assert dialogue.turns[0].text == f"you idiots {expected_number}"


@pytest.mark.parametrize(("flags", "expected_number"), MASK_CASES)
def test_report_masks_text_unless_no_mask(run_cli, tiny_adapter_directory, transcript_path, flags, expected_number):
    report_path = transcript_path.with_name("report.html")
    run_cli("report", transcript_path, "--model", tiny_adapter_directory, "-o", report_path, *flags)
    html = report_path.read_text(encoding="utf-8")
    assert f"you idiots {expected_number}" in html
    assert (PHONE_NUMBER in html) == bool(flags)


@pytest.mark.parametrize("command", ["predict", "report"])
def test_backend_flag_selects_encoder(run_cli, tiny_adapter_directory, transcript_path, monkeypatch, command):
    from estkit.models.encoders.lora import LoraEncoder

    calls, encode_turns = [], LoraEncoder.encode_turns
    monkeypatch.setattr(LoraEncoder, "encode_turns", lambda *arguments: calls.append(1) or encode_turns(*arguments))
    monkeypatch.chdir(transcript_path.parent)
    arguments = [command, transcript_path, "--model", tiny_adapter_directory, "--device", "cpu"]
    run_cli(*arguments)
    run_cli(*arguments, "--backend", "onnx")
    assert not calls
    run_cli(*arguments, "--backend", "torch")
    assert calls
