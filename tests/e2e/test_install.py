"""Tests the wheel and the Hub repositories in a clean environment outside the checkout."""

import shutil
import subprocess
import sys
import venv
from zipfile import ZipFile

import pytest
from helpers.processes import run_app
from helpers.samples import ROOT

from estkit.utils.filesystem import list_directory_files

LOADING_SCRIPT = """
import os, sys, evaluate, estkit
from datasets import load_dataset
for directory in sys.argv[1:]:
    os.chdir(directory)
    rows = load_dataset("est")["test"]
    print(evaluate.load("est_metric").compute(predictions=rows, references=rows)["joint_macro_f1"])
os.chdir("..")
rows = estkit.load_dataset("emotion", split="test")
print(estkit.load_metric("emotion").compute(predictions=rows, references=rows)["emotion_macro_f1"])
"""


def run_process(*command, cwd=None):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-2000:]
    return result.stdout


@pytest.fixture(scope="module")
def wheel_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    ignore_patterns = shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__")
    source_directory = shutil.copytree(ROOT, directory / "source", ignore=ignore_patterns, symlinks=True)
    run_process(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", directory, source_directory)
    return next(directory.glob("*.whl"))


def test_wheel_contains_every_source_file_and_no_scripts(wheel_path):
    with ZipFile(wheel_path) as wheel:
        names = set(wheel.namelist())
    expected_names = {f"estkit/{name}" for name in list_directory_files(ROOT / "src" / "estkit")}
    assert expected_names - names == set(), "add these to `packages` or `package_data` in setup.cfg"
    assert [name for name in names if not name.startswith("estkit")] == []


def test_hub_repositories_and_wheel_work_in_clean_environment(run_cli, wheel_path, tmp_path):
    """The steps share one environment, because installation dominates the duration."""
    venv.create(tmp_path / "env")
    python_path, est_path = tmp_path / "env/bin/python", tmp_path / "env/bin/est"
    working_directory, hub_directory = tmp_path / "work", tmp_path / "hub"
    working_directory.mkdir()

    def install_packages(*arguments):
        run_process(
            sys.executable, "-m", "pip", "--python", python_path, "install", "--quiet", "--no-compile", *arguments
        )

    run_cli("publish", "me", "--dry-run", hub_directory)
    install_packages("-r", hub_directory / "est-demo" / "requirements.txt")
    with run_app([python_path, "app.py"], cwd=hub_directory / "est-demo") as url:
        from gradio_client import Client

        client = Client(url, verbose=False, analytics_enabled=False)
        rows = client.predict("客户：非常感谢", "en", api_name="/label")[1]
        assert rows[0]["emotion"] == "gratitude"

    install_packages(wheel_path)
    train_command = [est_path, "train", "--data", "est:train", "-o", "adapter"]
    train_result = subprocess.run(train_command, cwd=working_directory, capture_output=True, text=True)
    assert 'pip install ".[train]"' in train_result.stderr
    for model in ("default", hub_directory / "est-commercial"):
        predict_command = [est_path, "predict", ROOT / "examples/support.csv", "--model", model]
        assert "[gratitude" in run_process(*predict_command, cwd=working_directory)

    install_packages(f"{wheel_path}[data]")
    run_process(est_path, "init", cwd=working_directory)
    output = run_process(python_path, "-c", LOADING_SCRIPT, working_directory, hub_directory, cwd=working_directory)
    assert output.split() == ["1.0"] * 3
