import json
import re

import pytest
from helpers.samples import ROOT, make_dialogues, write_jsonl

from estkit import AlertRules, CustomRules, Tracker, read_predictions
from estkit.io.writers import write_rows
from estkit.models.artifact import Adapter
from estkit.reporting.findings import ModelInfo
from estkit.reporting.model_info import describe_model
from estkit.reporting.report import write_report
from estkit.validation import parse_dialogue

RULES_PATH = ROOT / "examples/rules.toml"


def label_dialogues(tracker, records):
    dialogues = [parse_dialogue(record, "test input", "1") for record in records]
    return list(zip(dialogues, tracker.predict_batch(dialogues), strict=True))


def render_report(tracker, output_directory, make_metadata):
    """Return the HTML report on 60 dialogues, each with the metadata `make_metadata(index)`."""
    records = [
        {"dialogue_id": record["dialogue_id"], "turns": record["turns"]} | make_metadata(index)
        for index, record in enumerate(make_dialogues(60))
    ]
    write_report(label_dialogues(tracker, records), output_directory / "report.html")
    return (output_directory / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("make_metadata", "expected_html"),
    [
        (lambda index: {"user_created_at": "2011-01-01", "created_at": "2026-03-02"}, "“created_at”: 60/60"),
        (lambda index: {"time": "2026-03-02" if index < 6 else "soon"}, "“time”: 6/60"),
        (lambda index: {"date": f"{index % 20 + 1}/03/2026"}, "Previous period: 2026-03-01 – 2026-03-10"),
        (lambda index: {"date": f"3/{index % 20 + 1}/2026 9:00"}, "Previous period: 2026-03-01 – 2026-03-10"),
        (lambda index: {"date": f"{index % 9 + 1}/03/2026"}, "cannot be told from its months"),
        (lambda index: {"date": ("2026-01-01", "2026-01-02", "2026-12-30")[index % 3]}, "By quarter"),
    ],
)
def test_trend_selects_date_field_order_and_unit(tiny_tracker, tmp_path, make_metadata, expected_html):
    assert expected_html in render_report(tiny_tracker, tmp_path, make_metadata)


def test_only_categorical_fields_have_breakdowns(tiny_tracker, tmp_path):
    def make_metadata(index):
        return (
            {f"constant{field_index}": 1 for field_index in range(40)}
            | {"time": "2026-03-02", "sentiment": index % 2, "tags": ["a", "b"][: index % 3], "serial": index}
            | {"email": f"user{index % 2}@example.com", "agent": f"{('ann', 'bob')[index % 2]}@example.com"}
        )

    html = render_report(tiny_tracker, tmp_path, make_metadata)
    assert re.findall("Ended badly, by (.*?)<", html) == ["agent", "sentiment", "tags"]
    assert re.search("<th>ann#[0-9a-f]{4}</th>", html)
    assert "example.com" not in html


@pytest.fixture
def transcript_and_prediction_paths(run_cli, tiny_adapter_directory, tmp_path):
    """A dialogue that the agent "bot" transfers to the agent "Ann", and its prediction file."""
    speakers = [("agent", {"agent": "bot"}), ("customer", {}), ("agent", {"agent": "Ann"}), ("customer", {})]
    turns = [{"role": role, "text": "hi", **metadata} for role, metadata in speakers]
    transcript_path = write_jsonl(tmp_path / "transcript.jsonl", [{"turns": turns}])
    run_cli("predict", transcript_path, "--model", tiny_adapter_directory, "-o", tmp_path / "predictions.csv")
    return transcript_path, tmp_path / "predictions.csv"


def test_dialogue_is_attributed_to_last_agent(
    run_cli, tiny_adapter_directory, transcript_and_prediction_paths, tmp_path
):
    output_arguments = ("-o", tmp_path / "report.html", "--table", tmp_path / "table.jsonl")
    for input_path in transcript_and_prediction_paths:
        run_cli("report", input_path, "--model", tiny_adapter_directory, *output_arguments)
        assert json.loads((tmp_path / "table.jsonl").read_text())["agent"] == "Ann"


def test_report_rejects_mixed_transcripts_and_predictions(run_cli, transcript_and_prediction_paths, tmp_path):
    for input_paths in (transcript_and_prediction_paths, reversed(transcript_and_prediction_paths)):
        stderr = run_cli("report", *input_paths, "-o", tmp_path / "report.html", expect_error=True)
        assert "inputs must be of one kind" in stderr


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_alert_rules_reproduce_alerts_from_stored_predictions(tiny_tracker, tmp_path, suffix):
    rows, path = tiny_tracker.predict(make_dialogues(20)), tmp_path / f"predictions.{suffix}"
    write_rows(path, lambda: rows)
    restored_rows = AlertRules().apply(read_predictions(path))
    expected_values = [(row["alerts"], row["p_anger"]) for row in rows]
    assert [(row["alerts"], row["p_anger"]) for row in restored_rows] == expected_values


def test_report_is_masked_and_escaped(run_cli, tiny_adapter_directory, tmp_path):
    text = "you idiots <script>alert(1)</script> 13812345678"
    markup_record = {"dialogue_id": "<b>", "queue": "<i>13900001111", "turns": [{"role": "customer", "text": text}]}
    records = [
        record | {"time": f"2026-03-{index % 9 + 1:02}"}
        for index, record in enumerate([markup_record, *make_dialogues(75)])
    ]
    transcript_path = write_jsonl(tmp_path / "transcript.jsonl", records)
    report_path, table_path = tmp_path / "report.html", tmp_path / "table.csv"
    run_cli("report", transcript_path, "--model", tiny_adapter_directory, "-o", report_path, "--table", table_path)
    html, table = report_path.read_text("utf-8"), table_path.read_text("utf-8")
    assert "&lt;script&gt;alert(1)&lt;/script&gt; [num]" in html
    assert not any(substring in html for substring in ("<script", "13812345678", "13900001111", "://"))
    assert "<th>q0</th>" in html
    assert "<th>&lt;i&gt;[num]#" in html
    assert "2026-03-09" in html
    assert len(table.splitlines()) == 77
    assert "13900001111" not in table

    prediction_path = tmp_path / "predictions.csv"
    report_path, table_path = tmp_path / "stored_report.html", tmp_path / "stored_table.csv"
    run_cli("predict", transcript_path, "--model", tiny_adapter_directory, "-o", prediction_path)
    run_cli("report", prediction_path, "-o", report_path, "--table", table_path, "--language", "zh")
    model_cells = re.search(rf",{re.escape(tiny_adapter_directory.name)},[0-9a-f]{{12}},[^,\n]+\n", table)[0]
    assert table_path.read_text("utf-8") == table.replace(model_cells, ",,,\n")
    assert "会话报告" in report_path.read_text("utf-8")


def test_report_size_is_bounded(tiny_tracker, tmp_path):
    labeled_dialogues = label_dialogues(tiny_tracker, make_dialogues(600))
    for repeat_count in (1, 10):
        write_report(labeled_dialogues * repeat_count, tmp_path / f"{repeat_count}.html")
    assert (tmp_path / "10.html").stat().st_size < 1.3 * (tmp_path / "1.html").stat().st_size


def test_bare_reply_after_anger_counts_against_agent(run_cli, tmp_path):
    input_path, table_path = ROOT / "tests" / "fixtures" / "angry-then-no.csv", tmp_path / "table.jsonl"
    run_cli("report", input_path, "-o", tmp_path / "report.html", "--table", table_path)
    row_by_id = {row["dialogue_id"]: row for row in map(json.loads, table_path.read_bytes().splitlines())}
    assert [(row_by_id[key]["agent"], row_by_id[key]["ended_badly"]) for key in ("B1", "B2")] == [
        ("Al", True),
        ("Bo", True),
    ]


def test_command_applies_filters_and_rules_and_writes_summary(run_cli, tiny_adapter_directory, tmp_path):
    turns = [{"role": "customer", "text": "Get me a manager about this refund"}]
    records = [
        {
            "dialogue_id": str(index),
            "day_opened": f"2026-03-{index % 10 + 1:02}",
            "queue": "ab"[index // 20],
            "turns": turns,
        }
        for index in range(40)
    ]
    run_cli(
        *("report", write_jsonl(tmp_path / "transcript.jsonl", records), "--model", tiny_adapter_directory),
        *("-o", tmp_path / "report.html", "--summary", tmp_path / "summary.json", "--rules", RULES_PATH),
        *("--date-column", "day_opened", "--since", "2026-03-03", "--until", "2026-03-08", "--where", "queue=a"),
    )
    summary = json.loads((tmp_path / "summary.json").read_text("utf-8"))
    assert summary["dialogue_count"] == summary["alerts"]["manager"]["proportion"]["count"] == 12
    assert {topic["name"]: topic["volume"]["count"] for topic in summary["topics"]}["billing"] == 12
    assert summary["comparison"]["latest"] == {"start": "2026-03-06", "end": "2026-03-08", "dialogue_count": 6}
    assert summary["model"]["name"] == tiny_adapter_directory.name
    html = (tmp_path / "report.html").read_text("utf-8")
    assert all(value in html for value in (summary["model"]["name"], summary["model"]["version"], "alert: manager"))


def test_custom_rules_trigger_alerts_in_batch_and_live_predictions(tiny_adapter_directory):
    tracker = Tracker.from_pretrained(tiny_adapter_directory, rules=CustomRules.from_toml(RULES_PATH))
    turn, expected_alert = {"role": "customer", "text": "我要找经理"}, {"rule": "manager", "turns": [0]}
    assert expected_alert in tracker.predict([{"turns": [turn]}])[0]["alerts"]
    assert expected_alert in tracker.session().add(turn["role"], turn["text"])["alerts"]


@pytest.mark.parametrize(("name", "terms"), [("default", "research only"), ("commercial", "commercial use allowed")])
def test_model_description_has_name_version_and_terms(name, terms):
    adapter = Adapter.load(name)
    assert describe_model(Tracker(None, adapter)) == ModelInfo(name, adapter.digest[:12], terms)
