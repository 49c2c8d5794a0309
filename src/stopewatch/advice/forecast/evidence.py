"""From a sample's breaks to its strength at every age, whatever is odd about those breaks."""

import numpy as np
import pandas as pd

from stopewatch.advice import checks
from stopewatch.advice.forecast.selection import KEY, cells_by_sample
from stopewatch.advice.forecast.trajectory import Trajectories
from stopewatch.advice.forecast.updating import MOST_UNTRAINED, TEST, Updater
from stopewatch.domain.record.samples import combine_specimens
from stopewatch.domain.record.states import Origin, State
from stopewatch.domain.record.strengths import Combine
from stopewatch.domain.vocabulary import title_of
from stopewatch.modelling.model import StrengthModel

# Added to a sample's key for the version of it in which its held rows are right.
IF_HELD = "\tif held"


def weigh(
    model: StrengthModel, samples: pd.DataFrame, values: pd.DataFrame, combine: Combine
) -> tuple[Trajectories, pd.DataFrame, pd.DataFrame]:
    """Return the samples' trajectories, what is odd about each sample, and their accepted tests.

    A sample with held rows is forecast with them and without, and gets the weaker of the two.
    """
    accepted, held = values[~values["is_held"]], values[values["is_held"]]
    held = held[held[KEY].isin(samples.index)]
    inputs = [name for name in model.inputs if name != "age_days"]
    tests = _tests(model, accepted, samples, combine)
    if_held, tests_if_held = _if_held(model, held, samples, tests, inputs)
    both = pd.concat([samples, if_held])
    far = checks.far_outside(both[inputs], model.held_out)
    both["is_far"] = far.any(axis=1)
    breaks = pd.concat([tests, tests_if_held], ignore_index=True)
    # Fill that was too soft but has set since is judged by the later break.
    is_last = breaks["age_days"] == breaks.groupby(KEY)["age_days"].transform("max")
    breaks = breaks[is_last | ~breaks["too_soft"]].join(both.drop(columns="age_days"), on=KEY)
    # Nobody knows what to expect at such an age, so a break at it cannot be called weak or strong.
    is_new_age = checks.far_outside(breaks[["age_days"]], model.held_out).any(axis=1)
    used, unused = breaks[~is_new_age], breaks[is_new_age]
    trajectories = Updater(model, _untrained(model, accepted, inputs, combine)).follow(both, used)

    flags = pd.DataFrame(
        {
            "is_soft": both.index.isin(breaks.loc[breaks["too_soft"], KEY]),
            "is_unused": both.index.isin(unused[KEY]),
            "is_suspect": both.index.isin(_plainly_weak(model, unused, used)),
        },
        both.index,
    )
    owner = both.index.str.removesuffix(IF_HELD)
    flags = flags.groupby(owner, sort=False).any()
    flags["far_inputs"] = [
        ", ".join(map(title_of, far.columns[row])) for row in far.values[: len(samples)]
    ]
    flags["held_note"] = _held_notes(held).reindex(flags.index, fill_value="")
    flags["held_target_mpa"] = if_held["target_mpa"].set_axis(owner[len(samples) :])
    return trajectories.capped_by(breaks).weakest_by(owner), flags, tests


def _tests(
    model: StrengthModel, values: pd.DataFrame, samples: pd.DataFrame, combine: Combine
) -> pd.DataFrame:
    """Return the samples' tests: TEST, `ucs_mpa`, and whether a specimen was `too_soft`."""
    broken = _broken(model, values[values[KEY].isin(samples.index)], samples)
    # A test that the site's standard calls void is still the only evidence on its sample.
    rules = dict.fromkeys((combine, "mean"))
    tests = pd.concat([combine_specimens(broken, (), rule) for rule in rules])
    return tests.drop_duplicates(TEST)[[*TEST, "ucs_mpa", "too_soft"]].astype({"too_soft": bool})


def _broken(model: StrengthModel, values: pd.DataFrame, samples: pd.DataFrame) -> pd.DataFrame:
    is_soft = values["state"].eq(State.TOO_SOFT)
    has_result = values["is_broken"] & (is_soft | (values["ucs_mpa"] >= 0))
    broken = values.loc[has_result & (values["age_days"] > 0), [*TEST, "ucs_mpa"]]
    if (is_soft := is_soft[broken.index]).any():
        # Weaker than anything that the lab has managed to break, but not known to be zero.
        measured = model.held_out["ucs_mpa"]
        rows = broken[is_soft].join(samples.drop(columns="age_days", errors="ignore"), on=KEY)
        guess_mpa = np.minimum(measured[measured > 0].min() / 2, model.mean_mpa(rows))
        broken.loc[is_soft, "ucs_mpa"] = guess_mpa
    return broken.assign(too_soft=is_soft.groupby([broken[name] for name in TEST]).transform("any"))


def _if_held(
    model: StrengthModel,
    held: pd.DataFrame,
    samples: pd.DataFrame,
    tests: pd.DataFrame,
    inputs: list[str],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the samples that have held rows, and their tests, as those rows would have them."""
    stated = cells_by_sample(held)
    is_slip = checks.far_outside(stated[inputs], model.held_out).reindex(
        columns=inputs, fill_value=False
    )
    if_held = samples.loc[stated.index]
    if_held = if_held.assign(**stated[inputs].mask(is_slip).fillna(if_held[inputs]))
    if_held["target_mpa"] = held.groupby(KEY)["target_mpa"].max()
    by_test = _broken(model, held, samples).groupby(TEST)
    # The lower median is the test where one held specimen is a slip of ten times too high.
    ucs_mpa = np.minimum(
        by_test["ucs_mpa"].mean(), by_test["ucs_mpa"].quantile(interpolation="lower")
    )
    claimed = pd.DataFrame({"ucs_mpa": ucs_mpa, "too_soft": by_test["too_soft"].any()})
    either = pd.concat([tests[tests[KEY].isin(stated.index)], claimed.reset_index()])
    weaker = either.sort_values("ucs_mpa").drop_duplicates(TEST)
    weaker = weaker.assign(**{KEY: weaker[KEY].astype("str") + IF_HELD}).astype({"too_soft": bool})
    return if_held.set_axis(if_held.index.astype("str") + IF_HELD), weaker


def _held_notes(held: pd.DataFrame) -> pd.Series:
    notes = pd.Series("A row of this sample awaits QA.", held[KEY].unique(), dtype="str")
    for key, age_days in held[held["is_broken"]].groupby(KEY)["planned_age_days"].max().items():
        which = f"Its {age_days:g}-day break" if age_days > 0 else "A break"
        notes[key] = f"{which} awaits QA, and counts here only if it is the weaker case."
    return notes


def _untrained(
    model: StrengthModel, accepted: pd.DataFrame, inputs: list[str], combine: Combine
) -> pd.DataFrame:
    """Return the site's latest tests that the model was not trained on, whatever was asked."""
    is_for_training = ~accepted["origin"].isin([Origin.CORE, Origin.EXTERNAL])
    measured = accepted[accepted["state"].eq(State.MEASURED) & is_for_training]
    trained = pd.MultiIndex.from_frame(model.held_out[TEST])
    new = measured[~pd.MultiIndex.from_frame(measured[TEST]).isin(trained)]
    tests = combine_specimens(new, (), combine).sort_values("cast_date", kind="stable")
    is_far = checks.far_outside(tests[[*inputs, "age_days"]], model.held_out).any(axis=1)
    return tests[~is_far & (tests["age_days"] > 0)].tail(MOST_UNTRAINED)


def _plainly_weak(model: StrengthModel, unused: pd.DataFrame, used: pd.DataFrame) -> pd.Series:
    """Return the samples whose unused break is too weak to ignore, unless a later one was used."""
    last_used = unused[KEY].map(used.groupby(KEY)["age_days"].max())
    unused = unused[~(last_used > unused["age_days"])]
    if unused.empty:
        return unused[KEY]
    tested = model.held_out["age_days"]
    nearest = unused["age_days"].clip(tested.min(), tested.max())
    usual_mpa = model.mean_mpa(unused.assign(age_days=nearest))
    # Sound fill gains strength faster than in proportion to its age.
    least_mpa = usual_mpa * np.minimum(unused["age_days"] / nearest, 1) / 2
    return unused.loc[unused["too_soft"] | (unused["ucs_mpa"] < least_mpa), KEY]
