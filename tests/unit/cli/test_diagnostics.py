import logging
import re

import pytest
from helpers.samples import ROOT

from estkit.cli.commands import init
from estkit.cli.diagnostics import format_error, format_flag
from estkit.cli.main import COMMANDS, main
from estkit.errors import RemoteError


def test_error_options_are_rendered_as_flags():
    error = RemoteError("first line\nsecond line", location="corpus", options=["local_directory", "id_column"])
    assert format_error(error) == "corpus: first line second line; set --from DIR or --id-column"


def test_every_error_option_has_a_flag(capsys):
    for command in COMMANDS:
        with pytest.raises(SystemExit):
            main([command, "--help"])
    flags = set(re.findall(r"--[a-z-]+", capsys.readouterr().out))
    source_code = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py"))
    option_lists = re.findall(r"\boptions=[\[(]([^])]*)", source_code)
    options = set(re.findall(r'(?<!f)"(\w+)"', " ".join(option_lists)))
    assert {"encoding", "device"} <= options
    assert [option for option in options if format_flag(option).split()[0] not in flags] == []


@pytest.mark.parametrize(
    ("content", "expected_remedy"),
    [
        ("dialogue_id,role,text\n1,Guest,hello\n", "set --customer-role or --agent-role or --skip-role"),
        ("dialogue_id,role,text\n1,agent,hello\n", "set --customer-role"),
        ("a,b,c\n1,customer,hello\n", "--id-column"),
    ],
)
def test_read_error_names_flags(run_cli, tmp_path, content, expected_remedy):
    (tmp_path / "input.csv").write_text(content)
    assert expected_remedy in run_cli("predict", tmp_path / "input.csv", expect_error=True)


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        (["--judge", "any"], "require an output file"),
        (["--zero-shot", "any", "--backend", "onnx"], "--backend onnx runs only encoder adapters"),
        (["--backend", "onnx", "--device", "cuda"], "on the CPU; set --backend"),
    ],
)
def test_predict_rejects_conflicting_flags(run_cli, flags, expected_message):
    assert expected_message in run_cli("predict", ROOT / "examples" / "support.csv", *flags, expect_error=True)


def test_info_records_are_written_to_stderr_as_plain_lines(capsys, monkeypatch):
    logger = logging.getLogger("estkit.example")

    def log_messages(arguments):
        logger.debug("debug message")
        logger.info("epoch %d", 1)

    monkeypatch.setattr(init, "run_command", log_messages)
    assert (main(["init"]), main(["init"])) == (0, 0)
    logger.info("after the command")
    assert capsys.readouterr() == ("", "epoch 1\nepoch 1\n")
