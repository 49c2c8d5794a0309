import numpy as np
import pandas as pd
import pytest
from support.streams import SETTINGS

from stopewatch.monitoring.effects import compare
from stopewatch.simulation.plant import simulate

TESTS = simulate(3, days=300).tests()


def test_a_crew_that_pours_the_rich_mixes_is_not_credited_with_their_strength():
    random = np.random.default_rng(0)
    is_rich = (TESTS["binder_pct"] > 5.5) ^ (random.random(1000) < 0.2)[
        pd.factorize(TESTS["pour_id"])[0]
    ]
    crews = TESTS.assign(operator=np.where(is_rich, "Day", "Night"))
    assert crews.groupby("operator")["ucs_mpa"].mean().pct_change().iloc[-1] < -0.15
    for effect in compare(crews, "operator", SETTINGS).values():
        assert effect.fraction == pytest.approx(0, abs=0.03)


def test_a_supplier_known_from_few_pours_has_a_wider_interval_than_a_crew_in_every_pour():
    sample, stope = (pd.factorize(TESTS[name])[0] for name in ("sample_key", "stope"))
    widths = []
    for is_weak in (sample % 2 == 0, stope % 2 == 0):
        tests = TESTS.assign(operator=is_weak, ucs_mpa=TESTS["ucs_mpa"] * np.where(is_weak, 0.8, 1))
        weak, sound = compare(tests, "operator", SETTINGS).values()
        assert np.exp(weak.size - sound.size) == pytest.approx(0.8, abs=2.5 * 2 * weak.error)
        widths.append(weak.error)
    assert widths[1] > 2 * widths[0]
