import pytest

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings import parse_settings


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[training]\npopulaton = 5", "training.populaton is not a setting"),
        ("[training]\npopulation = 'many'", "training.population"),
        ("[trainig]\nseed = 1", "trainig is not a setting"),
        ("[site]\ntimezone = 'Perth'", "site.timezone"),
        ("[columns.solids_pct]\nhihg = 90", "columns.solids_pct.hihg"),
        ("[site]\nname = 'a'\nname\n", "line 3"),
    ],
)
def test_a_mistake_in_the_settings_is_named(text, named):
    with pytest.raises(StopewatchError, match=named):
        parse_settings(text)


def test_a_column_of_the_sites_own_is_an_input_only_once_declared():
    text = "[columns.age_days]\n[columns.slump_mm]\n[columns.ph]\n[columns.fibre_pct]\ninput = true"
    assert parse_settings(text).inputs == ("age_days", "fibre_pct")
