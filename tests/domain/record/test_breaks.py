import numpy as np
import pandas as pd
import pytest

from stopewatch.domain.record.ages import true_ages
from stopewatch.domain.record.breaks import break_for, takes


@pytest.mark.parametrize(
    ("age_days", "planned"),
    [(5, 7), (9, 7), (14, None), (21, None), (24, 28), (26, 28), (35, 28), (42, 28), (58, 56)],
)
def test_a_result_belongs_to_the_nearest_break_that_can_have_been_made_then(age_days, planned):
    assert break_for(age_days, (7, 28, 56)) == planned


def test_the_rule_is_the_same_for_a_column_of_ages():
    ages = np.array([22, 23, 42, 43, np.nan])
    assert takes(28, ages).tolist() == [takes(28, age) for age in ages] == [0, 1, 1, 0, 0]


@pytest.mark.parametrize(
    ("given", "age_days", "planned", "worked_out"),
    [
        ({"planned_age_days": 7, "test_date": "2025-03-10"}, 9, 7, None),
        ({"planned_age_days": 7}, 7, 7, "test_date"),
        ({"age_days": 28, "test_date": "2025-03-31"}, 30, None, None),
        ({"age_days": 280, "test_date": "2025-03-29"}, 28, 280, None),
        ({"age_days": 0.5, "test_date": "2025-03-01"}, 0.5, None, None),
    ],
)
def test_the_dates_give_the_age_and_the_header_names_the_break(
    given, age_days, planned, worked_out
):
    row = true_ages(pd.DataFrame([{"cast_date": "2025-03-01", **given}])).iloc[0].dropna()
    found = [row.get(name) for name in ("age_days", "planned_age_days", "worked_out")]
    assert found == [age_days, planned, worked_out]
