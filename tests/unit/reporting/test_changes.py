from datetime import date, timedelta

import numpy as np
import pytest
from helpers.reports import FIRST_DAY, make_weekly_dialogues
from scipy.sparse import csr_array

from estkit import InputError, compute_findings
from estkit.reporting.emerging_topics import find_emerging_groups
from estkit.reporting.periods import select_comparison
from estkit.reporting.proportions import Proportion
from estkit.reporting.trend import compute_trend


@pytest.mark.parametrize(
    ("language", "subjects", "predicates"),
    [("en", ("Warranty", "Guarantee"), (" was voided", " is denied")), ("zh", ("保修", "质保"), ("作废了", "被驳回"))],
)
def test_new_problem_is_one_emerging_topic(language, subjects, predicates):
    def plant_problem(fields, is_last_week, rng):
        if is_last_week and rng.random() < 0.15:
            fields["text"] += f". {rng.choice(subjects)}{rng.choice(predicates)}"

    (change,) = compute_findings(make_weekly_dialogues(language, modify=plant_problem), mask=False).changes
    assert (change.kind, change.measure, change.previous.count) == ("emerging_topic", "volume", 0)
    assert any(subject.lower() in phrase for subject in subjects for phrase in change.phrases)
    assert all(example.text.lstrip("…").startswith(subjects) for example in change.examples)


def test_changed_agent_is_only_group_reported():
    def worsen_agent(fields, is_last_week, rng):
        fields["is_negative"] |= is_last_week and fields["agent"] == "Bob"

    changes = compute_findings(make_weekly_dialogues(modify=worsen_agent), mask=False).changes
    groups = [(change.field, change.name, change.latest.value) for change in changes if change.kind == "group"]
    assert groups == [("agent", "Bob", 1.0)]


def test_overall_improvement_is_reported():
    def remove_negativity(fields, is_last_week, rng):
        fields["is_negative"] &= not is_last_week

    change = compute_findings(make_weekly_dialogues(modify=remove_negativity), mask=False).changes[0]
    assert (change.kind, change.latest) == ("overall", Proportion(0, 140))
    assert change.excess == pytest.approx(-change.previous.count)


@pytest.mark.parametrize("seed", range(4))
def test_stationary_data_has_no_change(seed):
    assert compute_findings(make_weekly_dialogues(seed=seed), mask=False).changes == []


def test_emerging_groups_are_rare_in_random_data():
    rng, is_latest = np.random.default_rng(0), np.arange(400) < 100
    matrices = (csr_array((rng.random((400, 300)) < 0.02).astype(np.float32)) for _ in range(30))
    assert sum(bool(find_emerging_groups(matrix, is_latest, 0.02)) for matrix in matrices) <= 2


def make_daily_counts(day_count, daily_count):
    return {FIRST_DAY + timedelta(index): daily_count for index in range(day_count)}


@pytest.mark.parametrize(
    ("day_count", "daily_count", "expected_days"), [(90, 50, 7), (90, 4, 28), (90, 1, 45), (5, 500, 2), (1, 500, None)]
)
def test_period_length_depends_on_dialogue_count(day_count, daily_count, expected_days):
    comparison = select_comparison(make_daily_counts(day_count, daily_count))
    assert (comparison and (comparison.latest.end - comparison.previous.end).days) == expected_days


def test_latest_period_ignores_outlying_date():
    assert select_comparison(make_daily_counts(28, 50) | {date(2062, 3, 1): 1}).latest.end == date(2026, 3, 29)


def test_period_longer_than_data_is_rejected():
    with pytest.raises(InputError, match="before the latest 30 days; set `period`"):
        select_comparison(make_daily_counts(28, 50), 30)


@pytest.mark.parametrize(
    ("day_count", "daily_count", "expected_unit"),
    [(28, 50, "day"), (28, 5, "week"), (5, 1, "day"), (300, 2, "month"), (300, 100, "week"), (3000, 9, "quarter")],
)
def test_trend_unit_suits_volume(day_count, daily_count, expected_unit):
    trend = compute_trend("time", dict.fromkeys(make_daily_counts(day_count, 0), Proportion(1, daily_count)))
    assert trend.unit == expected_unit
    assert sum(proportion.total for proportion in trend.periods.values()) == day_count * daily_count
