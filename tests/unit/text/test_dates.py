from datetime import date

import pytest

from estkit.text.dates import parse_date_candidates


@pytest.mark.parametrize(
    "value",
    [
        "2026-03-02T09:00:00Z",
        "2026/3/2 9:00",
        "2026年3月2日",
        20260302,
        1772445600,
        "1772445600000",
        "20260302T101500Z",
        202603021015,
        "2.3.2026",
    ],
)
def test_unambiguous_numeric_date_has_one_candidate(value):
    assert list(parse_date_candidates("created_at", value).values()) == [date(2026, 3, 2)]


@pytest.mark.parametrize(
    "value",
    [
        "3 Apr 2026",
        "03-Apr-2026 09:14",
        "April 3rd, 2026",
        "Fri, 03 Apr 2026 09:14:00",
        "Fri Apr  3 09:14:00 +0000 2026",
    ],
)
def test_date_with_month_name_has_one_candidate(value):
    assert parse_date_candidates("created", value) == {"month named": date(2026, 4, 3)}
