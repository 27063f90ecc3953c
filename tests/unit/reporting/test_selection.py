from datetime import date

import pytest
from helpers.reports import make_labeled_dialogue

from estkit import InputError, ReportOptions, compute_findings

DIALOGUES = [
    make_labeled_dialogue("a", ["hi"], True, time="2026-03-01", Queue="Billing", tags=["x", "y"], week="2026-01-05"),
    make_labeled_dialogue("b", ["hi"], True, time="2026-03-02 23:59", Queue="sales", tags=["y"], week="2026-02-02"),
    make_labeled_dialogue("c", ["hi"], True, time="2026-03-03", Queue=""),
    make_labeled_dialogue("d", ["hi"], True),
]


@pytest.mark.parametrize(
    ("options", "expected_ids"),
    [
        ({}, "abcd"),
        ({"since": date(2026, 3, 2)}, "bc"),
        ({"until": date(2026, 3, 2)}, "ab"),
        ({"since": date(2026, 2, 1), "date_column": "Week"}, "b"),
        ({"where": "queue = billing"}, "a"),
        ({"where": ["queue=billing", "queue=sales"]}, "ab"),
        ({"where": ["tags=y", "queue!=sales"]}, "a"),
        ({"where": ["queue="]}, "cd"),
        ({"where": ["queue!=unassigned"]}, "ab"),
    ],
)
def test_filters_select_expected_dialogues(options, expected_ids):
    examples = compute_findings(DIALOGUES, options=ReportOptions(**options)).outcomes["ended_badly"].examples
    assert "".join(example.dialogue_id for example in examples) == expected_ids


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"where": ["queue"]}, "must be FIELD=VALUE"),
        ({"where": ["qeue!=x"]}, r"named 'qeue' \(columns: time, Queue, tags, week\)"),
        ({"where": ["queue=x"]}, "no dialogue satisfies"),
        ({"date_column": "queue"}, "the column 'queue' has no dates"),
        ({"since": date(2027, 1, 1)}, "the dates are from 2026-03-01 to 2026-03-03"),
        ({"since": date(2026, 3, 2), "until": date(2026, 3, 1)}, "is after until"),
        ({"since": "2026-03-02"}, "must be a datetime.date"),
        ({"period": 0}, "period must be an integer >= 1"),
    ],
)
def test_invalid_options_are_rejected(options, expected_message):
    with pytest.raises(InputError, match=expected_message):
        compute_findings(DIALOGUES, options=ReportOptions(**options))


def test_date_range_rejects_ambiguous_dates():
    dialogues = [make_labeled_dialogue("a", ["hi"], date="03/04/2026")]
    with pytest.raises(InputError, match="column 'date': the order of day and month is ambiguous"):
        compute_findings(dialogues, options=ReportOptions(since=date(2026, 1, 1)))


@pytest.mark.parametrize(
    ("other_field", "expected_field"),
    [
        ("updated_at", "created_at"),
        ("Last Update Date", "Opened Date"),
        ("更新时间", "创建时间"),
        ("userCreatedAt", "updatedAt"),
    ],
)
def test_trend_prefers_creation_date_of_dialogue(other_field, expected_field):
    dialogue = make_labeled_dialogue("a", ["hi"], **{other_field: "2026-03-09", expected_field: "2026-03-01"})
    assert compute_findings([dialogue]).trend.field == expected_field
