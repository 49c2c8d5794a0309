"""Columns that set a strength beside its mix, its replicates, its sample and the site's history."""

import numpy as np
import pandas as pd

from stopewatch.domain.mix import amounts, proportions
from stopewatch.domain.record.samples import combine_specimens, sample_keys
from stopewatch.domain.settings import Settings
from stopewatch.expectations import loads
from stopewatch.expectations.rules import ENOUGH_HISTORY
from stopewatch.expectations.tenfold import expected_if_slip

# Paste and hydraulic fills stay below this, and few read under 0.02 MPa (a slip of "20").
FILL_CEILING_MPA = 20.0
# Where the mix is known to be lean, a lower strength is already out of the question.
LEAN_CEILING_MPA = 10.0
# Further apart than this, two equal sets are chance and not a copied row.
COPY_WITHIN = pd.Timedelta(days=3)


def columns(
    values: pd.DataFrame, history: pd.DataFrame, settings: Settings
) -> dict[str, pd.Series]:
    ucs = values["ucs_mpa"]
    ceiling = _ceiling_mpa(values, history, settings)
    # A slip must not make its neighbours look wrong.
    believed = values.assign(ucs_mpa=ucs.where(ucs.between(0, ceiling)))
    both = _with_tests(believed, history, settings)
    by_load = loads.columns(both, settings)
    expected = expected_if_slip(both, len(history), settings)
    both["ucs_mpa"] = both["ucs_mpa"].where(expected.isna())
    beside_others = {
        "expected_mpa": expected.map("{:.2g}".format, na_action="ignore").astype(float),
        "tenfold": expected.notna().astype(float),
        **by_load,
        **_within_sample(both, settings),
    }
    return {
        "ceiling_mpa": ceiling.round(),
        "ucs_over_ceiling": ucs / ceiling,
        "ucs_if_kpa": ucs / 1000,
        "ucs_tenth": (ucs / 10).round(6),
        "too_soft": (values["state"] == "too_soft").astype(float),
        "zero_strength": (ucs == 0).astype(float),
        **_against_site(believed, history),
        **{
            n: cells.iloc[len(history) :].set_axis(values.index)
            for n, cells in beside_others.items()
        },
        **_within_row(values),
    }


def _ceiling_mpa(values: pd.DataFrame, history: pd.DataFrame, settings: Settings) -> pd.Series:
    """Return the most that each row's strength can be without a slip of units. None is too low."""
    field = settings.field("ucs_mpa")
    # Abrams' law, drawn well above any fill or concrete: 110 MPa at a ratio of 0.5, 14 at 2.
    by_mix = 40 / proportions(values)["water_binder_ratio"].where(lambda ratio: ratio > 0) ** 1.5
    ceiling = by_mix.clip(lower=LEAN_CEILING_MPA).fillna(FILL_CEILING_MPA)

    ucs, past = values["ucs_mpa"], history["ucs_mpa"].dropna()
    # A file that is mostly slips is no guide to what is usual. Only a tailings mix can show that
    # by its proportions, since a concrete may have binders that the site does not record.
    is_fill = "tailings" in amounts(values) or bool(
        values.reindex(columns=["binder_tailings_ratio", "binder_pct"]).notna().any(axis=None)
    )
    impossible = (ucs > (field.high or np.inf)) | (is_fill & (ucs > 2 * by_mix.clip(lower=20)))
    guide = past
    if len(past) < 5 and impossible.sum() <= ucs.count() / 2:
        guide = pd.concat([past, ucs[~impossible].dropna()])
    by_site = settings.validation.slip_factor * guide.median()
    known_real = np.nanmax([2 * past.max(), field.usual_high or 0])
    ceiling = np.fmax(ceiling, by_site).mask(impossible, ceiling)
    return ceiling.clip(lower=known_real)


def _against_site(values: pd.DataFrame, history: pd.DataFrame) -> dict[str, pd.Series]:
    by_age = history.groupby("age_days")["ucs_mpa"]
    enough = by_age.count() >= ENOUGH_HISTORY
    low = values["age_days"].map(by_age.quantile(0.01)[enough] / 1.5)
    high = values["age_days"].map(by_age.quantile(0.99)[enough] * 1.5)
    ucs = values["ucs_mpa"].where(values["ucs_mpa"] > 0)
    return {
        "usual_low_mpa": low.round(2),
        "usual_high_mpa": high.round(2),
        "ucs_beyond_usual": np.maximum(low - ucs, ucs - high),
    }


def _with_tests(values: pd.DataFrame, history: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Return the history and then the values, each numbered by its `sample` and its `test`."""
    both = pd.concat([history, values], ignore_index=True)
    both["sample_key"] = sample_keys(both, settings.inputs)
    conditions = [name for name in settings.inputs if name in both and name != "age_days"]
    both["sample"] = both.groupby(["sample_key", *conditions], dropna=False).ngroup()
    both["test"] = both.groupby(["sample", "age_days"], dropna=False).ngroup()
    return both


def _within_sample(both: pd.DataFrame, settings: Settings) -> dict[str, pd.Series]:
    specimens = both.groupby("test")["ucs_mpa"]
    ucs, median, mean = both["ucs_mpa"], specimens.transform("median"), specimens.transform("mean")

    tests = both.assign(mean=mean).drop_duplicates("test").set_index("test")
    tests = tests[tests["mean"].notna()].sort_values("age_days")
    best = both["test"].map(tests.groupby("sample")["mean"].cummax().where(lambda best: best > 0))
    # Rows that agree only in recording nothing may be of quite different mixes.
    mix = [name for name in settings.inputs if settings.field(name).role == "mix"]
    are_replicates = both.reindex(columns=["sample_id", *mix]).notna().any(axis=1)
    place = both.reindex(columns=["test", "file_id", "source_sheet", "source_row"])
    are_replicates |= place.duplicated(keep=False)
    from_median = (ucs / median.where(median > 0) - 1).where(are_replicates)
    found = {
        "median_mpa": median,
        "from_median_pct": (100 * from_median.abs()).round(),
        "earlier_best_mpa": best.round(3),
        "fall_pct": (100 * (1 - mean / best)).where(ucs.notna()).round(),
    }
    if settings.validation.combine == "jgj70":
        valid = combine_specimens(both, settings.inputs, "jgj70")["test"]
        found["void_test"] = (ucs.notna() & ~both["test"].isin(valid)).astype(float)
    return found


def _within_row(values: pd.DataFrame) -> dict[str, pd.Series]:
    """Check the sets of specimens that stand side by side in one row of the file."""
    place = ["source_sheet", "source_row", "age_days"]
    rows = values.reindex(columns=[*place, "cast_date", "ucs_mpa", "stated_mean_mpa"])
    rows["set"] = rows.groupby(place, dropna=False).ngroup()
    measured = rows[rows["ucs_mpa"].notna()]
    specimens = measured.groupby("set")["ucs_mpa"]
    mean, stated = specimens.transform("mean"), measured["stated_mean_mpa"].dropna()
    # A stated mean is rounded, and so are the specimens behind it.
    tolerance = (0.003 * mean).clip(lower=loads.last_digit(stated) + 1e-9)

    sets = measured[(specimens.transform("size") >= 3) & (mean > 0)]
    order = sets.groupby("set").cumcount()
    strengths = sets.assign(order=order).pivot(index="set", columns="order", values="ucs_mpa")
    sets = sets.drop_duplicates("set").set_index("set")
    sets["same"] = pd.util.hash_pandas_object(strengths.assign(age=sets["age_days"]), index=False)
    sets["cast"] = pd.to_datetime(sets["cast_date"]).fillna(pd.Timestamp(0))
    sets = sets.sort_values("cast", kind="stable")
    twin = sets.groupby("same")[["cast", "source_row"]].shift()
    repeated_row = rows["set"].map(twin["source_row"][sets["cast"] - twin["cast"] <= COPY_WITHIN])
    return {
        "specimens_mean_mpa": mean.round(3),
        "mean_error_in_tolerances": (mean - stated).abs() / tolerance,
        "repeated_row": repeated_row,
        "repeated_set": (repeated_row.notna() & rows["ucs_mpa"].notna()).astype(float),
    }
