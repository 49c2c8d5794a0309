import pytest

from stopewatch.domain.numbers import NotANumber, parse_typed


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1.25", 1.25),
        ("1,25", 1.25),
        ("1.250", 1.25),
        ("0,125", 0.125),
        ("1 250", 1250),
        ("1,250.5", 1250.5),
        ("１．５", 1.5),
        (" −3 ", -3),
        ("1e-05", 1e-5),
    ],
)
def test_a_typed_number_may_have_either_decimal_mark(text, value):
    assert parse_typed(text) == value


@pytest.mark.parametrize("text", ["1,250", "nan", "inf", "1e999", "1_0", "1.2.3", "5 MPa", "1:4"])
def test_what_is_not_plainly_one_number_is_refused(text):
    with pytest.raises(NotANumber):
        parse_typed(text, "binder_pct")


@pytest.mark.parametrize("text", ["1:4", "1 : 4", "1：4", "1/4", "2:8", "0,25"])
def test_a_column_of_ratios_takes_a_ratio(text):
    assert parse_typed(text, "binder_tailings_ratio") == 0.25


@pytest.mark.parametrize("text", ["1:0", "1:1:6"])
def test_a_ratio_has_two_terms_and_no_division_by_zero(text):
    with pytest.raises(NotANumber, match="1:4"):
        parse_typed(text, "binder_tailings_ratio")
