"""What earns a watch: something has moved that needs a look, though no alarm has rung."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from stopewatch.domain.materials import ANALYSED
from stopewatch.domain.record.breaks import takes
from stopewatch.domain.settings import Settings
from stopewatch.modelling.calibration import LEVEL
from stopewatch.modelling.level.points import fill_of, log_error
from stopewatch.modelling.model import UNTRIED_SD, StrengthModel
from stopewatch.monitoring.alarms import Alarm, set_aside
from stopewatch.monitoring.chart import FEWEST_POURS
from stopewatch.monitoring.scores import earliest_breaks
from stopewatch.monitoring.watching.drift import SOUND_REFERENCE_SAMPLES, Drift, Reference
from stopewatch.monitoring.watching.shift import FEWEST_RECENT, FEWEST_REFERENCE, mean_p_value
from stopewatch.monitoring.wording import movement

_SIGNIFICANCE = 0.002
_COVERAGE_POURS = 30
# Any new sample may just pass the highest value so far; a fifth of the range is more than that.
_FAR_SHARE = 0.2
_MANY_ANALYSES = 25


@dataclass(frozen=True)
class WatchCheck:
    name: str
    # ok, watch or insufficient; for the chart, alarm too.
    status: str
    detail: str


def chart_check(
    tests: pd.DataFrame, alarms: Sequence[Alarm], champion: StrengthModel | None
) -> WatchCheck:
    name, count = "Control chart", len(np.unique(fill_of(tests).pour))
    if champion is None:
        return WatchCheck(name, "insufficient", "There is no champion model yet.")
    if any(alarm.is_open for alarm in alarms):
        return WatchCheck(name, "alarm", "It has rung, and the alarm awaits QA's answer.")
    if count < FEWEST_POURS + 2:
        detail = f"The chart needs results from {FEWEST_POURS + 2} pours; there are {count}."
        return WatchCheck(name, "insufficient", detail)
    return WatchCheck(name, "ok", f"It has results from {count:,} pours to go by.")


def drift_check(drift: Drift, reference: Reference) -> WatchCheck:
    name = "Drift"
    if drift.news:
        moves = [f"{c.title} {movement(c.reference, c.recent)}." for c in drift.news]
        return WatchCheck(name, "watch", " ".join(moves))
    if drift.drifted:
        titles = ", ".join(column.title for column in drift.drifted)
        detail = f"Unlike the reference period, but like fill that the champion knows: {titles}."
        return WatchCheck(name, "ok", detail)
    if reference.accepted and len(drift.recent) < FEWEST_RECENT:
        return WatchCheck(name, "ok", "The latest samples are those that QA accepted as normal.")
    if not drift.tested or len(drift.reference) < SOUND_REFERENCE_SAMPLES:
        detail = (
            f"Ruling out drift takes {SOUND_REFERENCE_SAMPLES} samples in the reference period and "
            f"{FEWEST_RECENT} later ones; there are {len(drift.reference)} and {len(drift.recent)}."
        )
        return WatchCheck(name, "insufficient", detail)
    return WatchCheck(
        name, "ok", f"None of {len(drift.tested)} columns has moved from the reference."
    )


def range_check(values: pd.DataFrame, champion: StrengthModel, settings: Settings) -> WatchCheck:
    """Look at the latest tests, broken or due, that the champion was not trained on."""
    name, trained = "Trained range", champion.held_out
    # A break that is due at a new age matters once it is made.
    counts = (values["state"] != "pending") | values["age_days"].isin(trained.get("age_days", []))
    tests = values[counts].drop_duplicates(["sample_key", "age_days"])
    known_on = tests["test_date"].where(tests["state"] != "pending", tests["cast_date"])
    order = tests.assign(known_on=known_on).sort_values(["known_on", "plant_time", "sample_key"])
    tests = order.tail(3 * settings.monitoring.window_samples)
    outside = champion.out_of_range(tests)
    is_new = ~tests["sample_key"].isin(trained["sample_key"])
    n_new = tests.loc[is_new, "sample_key"].nunique()

    found = []
    for column in outside.columns[outside.any()]:
        strays = tests[outside[column]].drop_duplicates("sample_key")
        cells, known = strays[column].dropna(), trained[column].dropna()
        title, count = settings.field(column).title, len(strays)
        if cells.empty:
            found += [f"{title} is blank in {count} samples"] * (count >= FEWEST_RECENT)
        elif not pd.api.types.is_numeric_dtype(known):
            found.append(f"{title} {cells.iloc[-1]} is new")
        else:
            beyond = np.maximum(known.min() - cells, cells - known.max())
            if _is_far(
                column, cells, known, is_common=count >= min(FEWEST_RECENT, max(2, n_new / 2))
            ):
                found.append(
                    f"{title} reaches {cells[beyond.idxmax()]:.4g}, outside the trained "
                    f"{known.min():.4g} to {known.max():.4g}"
                )
    new = tests[is_new].drop_duplicates("sample_key")
    if not found and len(new) >= 3 and champion.expected(new)["curve_sd"].median() > UNTRIED_SD:
        found.append("Most new samples combine their inputs unlike any trained on")
    if found:
        return WatchCheck(
            name, "watch", "; ".join(found) + ". Predictions there are extrapolations."
        )
    return WatchCheck(
        name, "ok", "The latest samples are like those that the champion was trained on."
    )


def _is_far(column: str, cells: pd.Series, known: pd.Series, *, is_common: bool) -> bool:
    """Return whether values outside the trained range are further out than chance explains."""
    low, high = known.min(), known.max()
    if column == "age_days":
        return not (takes(low, cells) | takes(high, cells)).all()
    share = _FAR_SHARE / (1 + is_common)
    if column in ANALYSED:
        # One analysis stands for many samples, and a few analyses say little of the usual range.
        share = 0.5 if known.nunique() >= _MANY_ANALYSES else 1
    return bool(np.maximum(low - cells, cells - high).max() > share * (high - low))


def coverage_check(scored: pd.DataFrame) -> WatchCheck:
    name, earliest = "Interval coverage", earliest_breaks(scored[scored["on_arrival"]])
    # The samples of one pour mostly miss together.
    recent = earliest[~pd.Series(fill_of(earliest).pour).duplicated().to_numpy()].tail(
        _COVERAGE_POURS
    )
    if len(recent) < 10:
        return WatchCheck(name, "insufficient", "Fewer than 10 pours have been scored on arrival.")
    missed = int((~recent["ucs_mpa"].between(recent["lower_mpa"], recent["upper_mpa"])).sum())
    # A model's intervals are themselves estimates: a few points short is no fault.
    is_low = missed and bdtrc(missed - 1, len(recent), 1.2 * (1 - LEVEL)) < _SIGNIFICANCE
    detail = (
        f"{len(recent) - missed} of the last {len(recent)} pours broke inside "
        f"their {LEVEL:.0%} interval."
    )
    return WatchCheck(name, "watch" if is_low else "ok", detail)


def scatter_check(tests: pd.DataFrame, reference: Reference, settings: Settings) -> WatchCheck:
    name = "Replicate scatter"
    relative = (tests["spread_mpa"] / tests["ucs_mpa"]).where(tests["ucs_mpa"] > 0)
    # The sample's latest test: a worn press or new moulds show in whatever is broken today.
    by_sample = tests[["sample_key", "plant_time"]].assign(relative=relative).dropna()
    by_sample = by_sample.drop_duplicates("sample_key", keep="last")
    window = settings.monitoring.window_samples
    before, recent = (side["relative"] for side in reference.split(by_sample, window))
    if len(before) < FEWEST_REFERENCE or len(recent) < FEWEST_RECENT:
        return WatchCheck(name, "insufficient", "Too few tests have more than one specimen.")
    p_value = mean_p_value(np.sqrt(before.to_numpy()), np.sqrt(recent.to_numpy())) / 2
    is_wider = recent.mean() > 1.3 * before.mean() and p_value < _SIGNIFICANCE
    detail = (
        f"The specimens of a test differ by {recent.mean():.1%} of its strength, "
        f"against {before.mean():.1%} in the reference period."
    )
    return WatchCheck(name, "watch" if is_wider else "ok", detail)


def set_aside_check(scored: pd.DataFrame, alarms: Sequence[Alarm]) -> list[WatchCheck]:
    """The chart skips what QA left out. While those are the newest results, say how they look."""
    samples = earliest_breaks(scored).tail(6)
    if samples.empty or not set_aside(samples, alarms).all():
        return []
    change = np.expm1(log_error(samples["ucs_mpa"], samples["curve_mpa"]).median())
    detail = (
        f"The newest samples are all among those that QA left out, and broke {change:+.0%} from "
        "what their mixes should give. Nothing shows yet that the plant is back to normal."
    )
    return [WatchCheck("Samples left out", "watch", detail)]


def silent_days(tests: pd.DataFrame, settings: Settings) -> float | None:
    """Return how long this lab must be silent to earn a watch; None for an undated campaign."""
    gaps = tests["test_date"].dropna().drop_duplicates().sort_values().tail(100).diff().dt.days
    if gaps.notna().sum() < 3:
        return None
    return float(max(settings.monitoring.silent_days, 2 * gaps.quantile(0.9)))
