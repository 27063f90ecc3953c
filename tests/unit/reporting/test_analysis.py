import json
from datetime import UTC, date, datetime

import pyarrow.parquet as pq
import pytest
from helpers.reports import TEXTS_BY_LANGUAGE, make_labeled_dialogue, make_weekly_dialogues

from estkit import CustomRules, InputError, ReportOptions, compute_findings, render_report
from estkit.types import AGENT, Dialogue, Turn


@pytest.mark.parametrize("language", ["en", "zh"])
def test_top_driver_names_problem_without_emotion_words(language):
    findings = compute_findings(make_weekly_dialogues(language))
    problem, driver = next(iter(TEXTS_BY_LANGUAGE[language])), findings.drivers[0]
    assert problem in driver.name
    assert driver.lift > 1.5
    assert driver.examples
    assert all(problem in example.text and example.emotion == "anger" for example in driver.examples)
    assert not any(
        word in topic.name for topic in findings.topics for word in ("ridiculous", "furious", "垃圾", "失望")
    )
    assert sum(topic.volume.count for topic in findings.topics) == findings.dialogue_count


def test_findings_are_deterministic_and_count_unsampled_dialogues(monkeypatch):
    monkeypatch.setattr("estkit.reporting.topic_statistics._MAX_STRATUM_SIZE", 50)
    summary = compute_findings(make_weekly_dialogues()).to_dict()
    assert summary == json.loads(json.dumps(compute_findings(iter(make_weekly_dialogues())).to_dict()))
    assert sum(topic["volume"]["count"] for topic in summary["topics"]) == 560


@pytest.mark.parametrize("texts", [[], [""], ["?!"], ["refund"] * 5, ["断"] * 9])
def test_degenerate_input_renders(texts):
    dialogues = [
        make_labeled_dialogue(index, [text], True, time=f"2026-03-0{index + 1}") for index, text in enumerate(texts)
    ]
    findings = compute_findings(dialogues)
    assert findings.drivers == findings.changes == []
    assert "会话报告" in render_report(findings, "zh")


def test_personal_details_are_absent_from_every_output(tmp_path):
    def add_details(fields, is_last_week, rng):
        if is_last_week:
            fields["text"] = "My name is Zelda Quimby, call 13812345678 or zq@example.com about the voucher"

    dialogues = make_weekly_dialogues(count=280, modify=add_details)
    for dialogue, rows in dialogues:
        dialogue.metadata["email"] = rows[0]["email"] = "zq@example.com"
    options, table_path = ReportOptions(where=["email=zq@example.com"]), tmp_path / "table.csv"
    findings = compute_findings(dialogues, options=options, table_path=table_path)
    examples = [example for change in findings.changes for example in change.examples]
    output = render_report(findings) + repr(findings) + repr([example.messages for example in examples])
    output += table_path.read_text("utf-8")
    assert any("voucher" in change.name for change in findings.changes)
    assert not any(detail in output.lower() for detail in ("zelda", "quimby", "13812345678", "example.com"))
    assert "zelda" in repr(compute_findings(dialogues, mask=False)).lower()


def test_user_text_is_escaped_in_page():
    rules = CustomRules(categories={"<u>c": {"phrases": ["<s>", "refund"]}}, alerts={"<q>a": {"phrases": ["refund"]}})
    options = ReportOptions(where=["agent!=<em>"], rules=rules)
    html = render_report(compute_findings(make_weekly_dialogues(count=60), options=options))
    assert not any(markup in html for markup in ("<u>", "<s>", "<q>", "<em>"))
    assert all(text in html for text in ("&lt;u&gt;c", "&lt;s&gt;", "alert: &lt;q&gt;a", "&lt;em&gt;"))


def test_breakdown_has_every_group_by_shrunken_rate():
    counts_by_agent = {
        "best": (10, 100),
        "worst": (11, 13),
        "usual": (30, 100),
        "new": (1, 1),
        " ": (2, 8),
        None: (1, 4),
    }
    dialogues = [
        make_labeled_dialogue(f"{agent}{index}", ["hello"], index < count, **({"agent": agent} if agent else {}))
        for agent, (count, total) in counts_by_agent.items()
        for index in range(total)
    ]
    findings = compute_findings(dialogues)
    groups = [(group.name, group.ended_badly.count, group.ended_badly.total) for group in findings.breakdowns[0].groups]
    assert groups == [("worst", 11, 13), ("usual", 30, 100), ("new", 1, 1), ("unassigned", 3, 12), ("best", 10, 100)]
    assert "<th>未分配</th>" in render_report(findings, "zh")


def test_listed_dialogue_is_complete():
    texts = [f"{'long text ' * 100}end of message {index}." for index in range(60)]
    html = render_report(compute_findings([make_labeled_dialogue("1", texts, True)]))
    assert all(text in html for text in texts)


def test_table_has_topics_in_order_and_typed_dates(tmp_path):
    dialogues = [(Dialogue("no customer", [Turn(AGENT, "hi")]), []), *make_weekly_dialogues(count=60)]
    dialogues[1][0].metadata |= {
        "closed_at": "2026-03-04 09:30",
        "updated_at": "2026-03-04T09:30:00+08:00",
        "due_time": 1772616600500,
        "solved_at": "03/14/2026 9:30",
        "label_model": "X1",
    }
    compute_findings(dialogues, table_path=tmp_path / "table.parquet")
    rows = pq.read_table(tmp_path / "table.parquet").to_pylist()
    assert rows[0]["discovered_topic"] is None
    assert all(
        ("refund" in row["discovered_topic"]) == ("refund" in pair[1][0]["text"])
        for row, pair in zip(rows[1:], dialogues[1:], strict=True)
    )
    expected_cells = {
        "dialogue_date": date(2026, 3, 2),
        "created_at": date(2026, 3, 2),
        "closed_at": datetime(2026, 3, 4, 9, 30),
        "updated_at": datetime(2026, 3, 4, 1, 30, tzinfo=UTC),
        "due_time": datetime(2026, 3, 4, 9, 30, 0, 500_000, tzinfo=UTC),
        "solved_at": "03/14/2026 9:30",
        "input_label_model": "X1",
    }
    assert {name: rows[1][name] for name in expected_cells} == expected_cells


def test_unlabeled_dialogues_require_tracker():
    with pytest.raises(InputError, match="require a tracker"):
        compute_findings([{"turns": [{"role": "customer", "text": "hi"}]}])
