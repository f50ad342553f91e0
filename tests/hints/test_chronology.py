from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from maple_gym import InputError
from maple_gym.hints import Histories
from maple_gym.workflows.hint import MAINTENANCE

STEPS = [(0, "N"), (1, "N"), (2, "N"), (4, "M"), (0, "N"), (3, "")]
EXPECTED = Histories.of(MAINTENANCE, [STEPS]).counts.toarray()
DAYS = [datetime(2025, 12, 20, 9) + timedelta(8 * k) for k in range(6)]
EARLY_DAYS = [datetime(2026, month, day) for month in (1, 2) for day in (3, 7, 11)]
FORMATS = ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y %I:%M %p", "%d %b %Y", "%Y%m%d", "%Y-%m-%dT%H:%MZ"]
BACKWARDS, SHUFFLED = [5, 4, 3, 2, 1, 0], [2, 0, 5, 1, 4, 3]


@pytest.fixture
def read(tmp_path):
    def read(column, times, order):
        rows = [f"{times[k]},a,{STEPS[k][0]},{STEPS[k][1]}\n" for k in order]
        (tmp_path / "h.csv").write_text(f"{column},trajectory,state,action\n{''.join(rows)}")
        return Histories.read(MAINTENANCE, tmp_path / "h.csv").counts.toarray()

    return read


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(
    st.sampled_from(["Date", "timestamp", "logged_at", "Inspection date", "Date (UTC)"]),
    st.sampled_from(FORMATS),
    st.permutations(range(6)),
)
def test_dated_rows_may_be_in_any_order(read, column, form, order):
    np.testing.assert_array_equal(read(column, [f"{day:{form}}" for day in DAYS], order), EXPECTED)


@pytest.mark.parametrize(
    ("column", "times", "order"),
    [
        ("step", range(8, 14), SHUFFLED),
        ("week", range(8, 14), BACKWARDS),
        ("time", DAYS, SHUFFLED),
        ("date", [f"{day:%d/%m/%Y}" for day in EARLY_DAYS], BACKWARDS),
        ("date", [f"{day:%m/%d/%Y}" for day in EARLY_DAYS], BACKWARDS),
        ("time,date", [f"{9 + k % 2}:30,2026-01-0{1 + k // 2}" for k in range(6)], SHUFFLED),
        ("date", ["2026-01-01"] * 3 + ["2026-01-02"] * 3, range(6)),
        ("date,time", [f"{day},long" for day in DAYS], BACKWARDS),
        ("date", [""] * 6, range(6)),
        ("repair time", [5, 4, 3, 2, 1, 0], range(6)),
    ],
)
def test_the_order_of_time_is_found(read, column, times, order):
    np.testing.assert_array_equal(read(column, times, order), EXPECTED)


@pytest.mark.parametrize(
    ("column", "times", "order", "message"),
    [
        ("date", [f"{day:%d/%m/%Y}" for day in EARLY_DAYS], SHUFFLED, "if the day comes first"),
        ("date", ["2026-01-01"] * 3 + ["2026-01-02"] * 3, BACKWARDS, "have the same 'date'"),
        ("hour", [21, 22, 23, 0, 1, 2], range(6), "both rises and falls"),
        ("date", [*DAYS[:5], "soon"], range(6), "holds 'soon', which is no date"),
    ],
)
def test_an_order_in_doubt_is_refused(read, column, times, order, message):
    with pytest.raises(InputError, match=message):
        read(column, times, order)
