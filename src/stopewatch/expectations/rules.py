"""Every rule, with its message and remedy. `derived` computes the columns that they check."""

from collections.abc import Iterator, Sequence

import pandas as pd

from stopewatch.domain.materials import ANALYSED
from stopewatch.domain.settings import Settings
from stopewatch.domain.vocabulary import FIELDS, Field
from stopewatch.expectations.finding import Rule

# Fewer values than this say little about what is usual at a site.
ENOUGH_HISTORY = 30
# Cemented fill came into use in the 1950s, so 1926 is a slip for 2026.
EARLIEST_YEAR = 1950
_CONFIRM = "Check it against the lab's record. It is in use; correct it if it is a slip."


def for_values(settings: Settings, columns: Sequence[str], history: pd.DataFrame) -> list[Rule]:
    """Return the rules for the site's columns and for any other known one among `columns`."""
    names = ["age_days", "ucs_mpa", *settings.fields, *(n for n in columns if n in FIELDS)]
    fields = [settings.field(name) for name in dict.fromkeys(names)]
    return [
        *(rule for field in fields for rule in _ranges(field, history)),
        *_timing(settings),
        *_mix(settings),
        *_composition(settings),
        *_strength(settings),
    ]


def for_analyses(settings: Settings) -> list[Rule]:
    # The site's own limits are for its blends; one material lies far outside them.
    limits = [rule for name in ANALYSED for rule in _ranges(FIELDS[name], pd.DataFrame())]
    return [*(rule for rule in limits if rule.severity == "hold"), *_composition(settings)]


def _ranges(field: Field, history: pd.DataFrame) -> Iterator[Rule]:
    if field.kind != "number":
        return
    name = field.name
    label = field.label.replace("{", "{{").replace("}", "}}")
    if field.low is not None or field.high is not None:
        yield Rule(
            "out of range", "hold", name, name,
            f"{label} must be {_span(field.low, field.high, field.unit)}.",
            "Correct the value or its unit. If it is real, release it and widen the column's "
            "limits (low, high) in site.toml.",
            field.low, field.high,
        )  # fmt: skip
    low, high = field.usual_low, field.usual_high
    past = history.reindex(columns=[name])[name].dropna()
    # Strength is compared age by age, and a first break at a new age is no surprise.
    if len(past) >= ENOUGH_HISTORY and field.is_input and name != "age_days":
        least, most = past.quantile([0.005, 0.995])
        margin = max((most - least) / 4, abs(past.median()) / 20)
        learned_low, learned_high = (float(f"{x:.3g}") for x in (least - margin, most + margin))
        learned_low = learned_low if field.low is None else max(learned_low, field.low)
        # A bound that was set stands, also where all the site's results lie beyond it.
        if low is None and (high is None or learned_low <= high):
            low = learned_low
        if high is None and (low is None or low <= learned_high):
            high = learned_high
    if low is not None or high is not None:
        message = f"{label} is usually {_span(low, high, field.unit)}."
        yield Rule("unusual value", "warn", name, name, message, _CONFIRM, low, high)


def _span(low: float | None, high: float | None, unit: str) -> str:
    if low is None or high is None:
        limit = f"at most {high:g}" if low is None else f"at least {low:g}"
    else:
        limit = f"from {low:g} to {high:g}"
    return f"{limit} {unit}".strip().replace("{", "{{").replace("}", "}}")


def _timing(settings: Settings) -> Iterator[Rule]:
    yield Rule(
        "no age", "hold", "age_days", "age_if_broken",
        "A strength means nothing without its age.",
        "Enter the age, or both the cast date and the test date.",
    )  # fmt: skip
    yield Rule(
        "broken before cast", "hold", "test_date", "days_between_dates",
        "It was tested on {test_date} but cast on {cast_date}.",
        "Correct a date. Look for a swapped day and month, or last year's year.",
        low=0,
    )  # fmt: skip
    yield Rule(
        "age contradicts dates", "hold", "age_days", "age_error_days",
        "From {cast_date} to {test_date} is {days_between_dates} days, which is too early or too "
        "late for the {stated_age_days}-day break.",
        "Correct a date or the age. If it really was that break, release it.",
        high=settings.validation.age_tolerance_days,
    )  # fmt: skip
    check_the_year = "Correct the date. Look at its year, and at the order of day and month."
    yield Rule(
        "cast in the future", "hold", "cast_date", "days_cast_too_late",
        "It was cast on {cast_date}, which is still to come.",
        check_the_year,
        high=0,
    )  # fmt: skip
    yield Rule(
        "tested in the future", "hold", "test_date", "days_tested_too_late",
        "It has a result, but at {age_days} days it would be broken on {test_date}, which is "
        "still to come.",
        "Correct the age or a date. Look at the year, and at the order of day and month.",
        high=0,
    )  # fmt: skip
    for name in ("cast_date", "test_date"):
        yield Rule(
            "year too early", "hold", name, f"{name}_year",
            f"{{{name}}} is before {EARLIEST_YEAR}.",
            check_the_year,
            low=EARLIEST_YEAR,
        )  # fmt: skip
    yield Rule(
        "age ten times too high", "hold", "age_days", "tenfold_age",
        "Hardly any sample here is broken at {age_days} days, and many are at {age_tenth}.",
        "Correct the age. If it is real, release it: that age is then accepted.",
        high=0,
    )  # fmt: skip


def _mix(settings: Settings) -> Iterator[Rule]:
    tolerance = settings.validation.solids_tolerance_pct
    yield Rule(
        "solids contradict masses", "hold", "solids_pct", "solids_error_pct",
        "The masses give {solids_from_masses_pct}% solids.",
        "Correct the solids or a mass. Masses are dry, and water includes the tailings' moisture.",
        high=tolerance,
    )  # fmt: skip
    for name in ("binder_pct", "binder_tailings_ratio"):
        yield Rule(
            "binder contradicts masses", "warn", name, f"{name}_error_pct",
            "The masses give {binder_from_masses_pct}% binder in the dry solids.",
            "Check the masses, and on what basis the binder is given.",
            high=tolerance,
        )  # fmt: skip
    yield Rule(
        "no mix", "warn", "sample_id", "no_mix",
        "The row gives no mix, and no sample on record supplies one.",
        "Check the sample's id, or fill in the mix and import the file again.",
        high=0,
    )  # fmt: skip
    for position, name in enumerate(settings.inputs):
        if name != "age_days":
            yield Rule(
                "missing input", "warn", name, f"blank_input_{position}",
                "The model uses this column, and other rows have it.",
                "Fill in the cell and import the file again.",
                high=0,
            )  # fmt: skip


def _composition(settings: Settings) -> Iterator[Rule]:
    yield Rule(
        "oxides over 100%", "hold", "oxides_total_pct", "oxides_total_pct",
        "The oxides total {oxides_total_pct}%.",
        "Compare with the XRF certificate. Look for one oxide's figure copied under another.",
        high=settings.validation.oxides_high_pct,
    )  # fmt: skip
    yield Rule(
        "oxides under 100%", "warn", "oxides_total_pct", "full_analysis_total_pct",
        "A full analysis totals only {oxides_total_pct}%.",
        "Compare with the XRF certificate. Loss on ignition may explain it.",
        low=settings.validation.oxides_low_pct,
    )  # fmt: skip
    yield Rule(
        "grading out of order", "hold", "d50_um", "grading_step_um",
        "D10, D50 and D90 must rise in that order.",
        "Correct the sizes. Look for swapped columns, or one in millimetres.",
        low=0,
    )  # fmt: skip


def _strength(settings: Settings) -> Iterator[Rule]:
    def rule(name: str, checked: str, message: str, remedy: str, high: float) -> Rule:
        return Rule(name, "warn", "ucs_mpa", checked, message, remedy, high=high)

    yield Rule(
        "likely unit slip", "hold", "ucs_mpa", "ucs_over_ceiling",
        "More than {ceiling_mpa} MPa is not believable for this fill. In kPa, it would be "
        "{ucs_if_kpa} MPa.",
        "Correct it to MPa. If it is real, release it: strengths like it are then accepted.",
        high=1,
    )  # fmt: skip
    yield Rule(
        "ten times too high", "hold", "ucs_mpa", "tenfold",
        "About {expected_mpa} MPa is expected of this mix and age. With the decimal point one "
        "place to the left, it would be {ucs_tenth} MPa.",
        "Check it against the lab's record, and correct it. If it is real, release it.",
        high=0,
    )  # fmt: skip
    yield Rule(
        "strength contradicts load", "hold", "ucs_mpa", "beyond_load_mpa",
        "A load of {peak_load_kn} kN on this specimen gives {from_load_mpa} MPa.",
        "Correct the strength, the load or the specimen's size.",
        high=0,
    )  # fmt: skip
    yield rule(
        "too soft to test", "too_soft",
        "The specimen could not be tested. It is kept, but not as a strength of zero.",
        "Check the pour that it came from.",
        0,
    )  # fmt: skip
    yield rule(
        "zero strength", "zero_strength",
        "It is in use as a strength of zero.",
        "If the specimen was not tested, reject the value. In future write 'too soft' or 'n/a'.",
        0,
    )  # fmt: skip
    yield rule(
        "unusual strength", "ucs_beyond_usual",
        "At this age the site's strengths are usually {usual_low_mpa} to {usual_high_mpa} MPa.",
        "Check it against the lab's record. If it is low and real, check the pour.",
        0,
    )  # fmt: skip
    yield rule(
        "replicates disagree", "from_median_pct",
        "It is {from_median_pct}% from the median of its test, {median_mpa} MPa.",
        "Check the specimen's record for a flaw or a typing slip. It stays in use.",
        settings.validation.replicate_spread_pct,
    )  # fmt: skip
    yield rule(
        "void under JGJ/T 70", "void_test",
        "Both extremes are over 15% from the median, so the test is left out of the model.",
        "Test the sample again if specimens remain. Monitoring still sees each specimen.",
        0,
    )  # fmt: skip
    yield rule(
        "strength falls with age", "fall_pct",
        "Its test is {fall_pct}% below the {earlier_best_mpa} MPa that the sample had reached.",
        "Check for swapped ages. In sulphide tailings the loss can be real.",
        settings.validation.strength_fall_pct,
    )  # fmt: skip
    yield rule(
        "repeated set", "repeated_set",
        "The same strengths, in the same order, stand in row {repeated_row}.",
        "Check for a row copied twice. If so, reject one set.",
        0,
    )  # fmt: skip
    yield Rule(
        "mean disagrees", "warn", "stated_mean_mpa", "mean_error_in_tolerances",
        "Its specimens average {specimens_mean_mpa} MPa.",
        "Check each specimen against the lab's record. The specimens are used, not the mean.",
        high=1,
    )  # fmt: skip
