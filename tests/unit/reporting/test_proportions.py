import pytest
from scipy.stats import binomtest

from estkit.reporting.proportions import Proportion


@pytest.mark.parametrize(("count", "total"), [(0, 3), (3, 3), (40, 200)])
def test_interval_matches_scipy_wilson_interval(count, total):
    expected_interval = binomtest(count, total).proportion_ci(method="wilson")
    assert Proportion(count, total).interval == pytest.approx(expected_interval, abs=1e-4)
