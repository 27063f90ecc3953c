"""Runs the snippets of the READMEs, the cards and the manual, and checks their links."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from urllib.request import urlopen

import pytest
from helpers.processes import run_app
from helpers.samples import ROOT, make_dialogues, write_jsonl

from estkit.cli.main import build_parser
from scripts.generate_reference import render_pages

CARD_PATHS = [ROOT / "est/README.md", ROOT / "evaluate_metric/README.md", *sorted(ROOT.glob("models/*/README.md"))]
PAGE_PATHS = [*sorted(ROOT.glob("README*.md")), *CARD_PATHS, *sorted(ROOT.glob("docs/*.md"))]
# In docs/, these download, upload, train for minutes or never exit. Other tests run them on small inputs.
PARSE_ONLY_PATTERN = re.compile(r"est (train|publish|build|serve)|--endpoint|--zero-shot|--ray|real:test")
parametrize_pages = pytest.mark.parametrize("page_path", PAGE_PATHS, ids=lambda path: str(path.relative_to(ROOT)))


def find_code_blocks(page_path, *languages):
    return re.findall(rf"(?s)```({'|'.join(languages)})\n(.*?)```", page_path.read_text(encoding="utf-8"))


def list_anchors(page_path):
    headings = re.findall(r"(?m)^#+ (.*)", page_path.read_text(encoding="utf-8"))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def apply_diff(root_directory, diff):
    """Apply a diff in which each hunk is one context line followed by added lines."""
    header, _, hunks = diff.partition("\n")
    path = root_directory / header.removeprefix("--- ")
    lines = path.read_text(encoding="utf-8").splitlines()
    for hunk in hunks.split("@@\n"):
        context_line, *added_lines = (line[1:] for line in hunk.splitlines())
        insertion_index = lines.index(context_line) + 1
        lines[insertion_index:insertion_index] = added_lines
    path.write_text("\n".join(lines), encoding="utf-8")


@parametrize_pages
def test_snippets_run(run_cli, page_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    run_cli("init")
    namespace = {}
    for language, snippet in find_code_blocks(page_path, "python", "sh"):
        if language == "python":
            exec(snippet, namespace)
            continue
        for command in (line for line in snippet.splitlines() if line.startswith("est ")):
            arguments = shlex.split(command, comments=True)[1:]
            if page_path.parent.name == "docs" and PARSE_ONLY_PATTERN.search(command):
                assert build_parser().parse_args(arguments)
            elif arguments[0] == "demo":
                with run_app([sys.executable, "-m", "estkit", *arguments]) as url, urlopen(url) as response:
                    assert response.status == 200
            else:
                run_cli(*arguments)


@parametrize_pages
def test_links_resolve(page_path):
    for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page_path.read_text(encoding="utf-8")):
        target_path = page_path.parent / (target or page_path.name)
        assert target_path.exists()
        assert not anchor or anchor in list_anchors(target_path)


def test_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [path.name for path in ROOT.glob("docs/*.md") if f"(docs/{path.name})" not in readme] == []


def test_reference_pages_are_current():
    for path, expected_text in render_pages().items():
        assert path.read_text(encoding="utf-8") == expected_text, "run `make generated`"


def test_extension_guide_adds_format_corpus_and_head(tiny_base_directory, tmp_path):
    shutil.copytree(ROOT / "src" / "estkit", tmp_path / "src" / "estkit")
    for language, snippet in find_code_blocks(ROOT / "docs" / "extending.md", "py", "diff"):
        if language == "diff":
            apply_diff(tmp_path, snippet)
        else:
            (tmp_path / snippet.partition("\n")[0].removeprefix("# ")).write_text(snippet, encoding="utf-8")

    def run_command(*arguments):
        command, environment = [sys.executable, "-m", "estkit", *arguments], os.environ | {"PYTHONPATH": "src"}
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    dialogues = make_dialogues(20)
    for turn in (turn for dialogue in dialogues for turn in dialogue["turns"]):
        turn["urgency"] = float(turn.get("emotion") == "anxiety")
    write_jsonl(tmp_path / "train.jsonl", dialogues)
    recipe = {"base": str(tiny_base_directory), "heads": ["emotion", "urgency"], "epochs": 1}
    (tmp_path / "recipe.json").write_text(json.dumps(recipe))
    run_command("train", "--recipe", "recipe.json", "--data", "train.jsonl", "-o", "adapter")
    assert "urgency_pearson" in run_command("score", "--model", "adapter", "train.jsonl", "--json")

    events = [{"type": "join"}, {"type": "message", "from": "customer", "body": "Hello"}]
    write_jsonl(tmp_path / "acme.json", [{"id": 7, "events": events}])
    output = run_command("predict", "acme.json", "--model", "adapter")
    assert re.match(r"# 7\ncustomer: Hello  \[.* \| urgency 0\.\d\d", output)

    (tmp_path / "reviews.csv").write_text("id,split,text,label\n1,test,Great,positive\n")
    write_jsonl(tmp_path / "predictions.jsonl", [{"dialogue_id": "reviews-1", "turn": 0, "sentiment": "positive"}])
    scores = json.loads(run_command("score", "predictions.jsonl", "reviews:test", "--from", ".", "--json"))
    assert scores["sentiment_accuracy"] == 1
    assert "test: 1 dialogue" in run_command("build", "reviews", "--from", ".", "-o", "dataset")
