"""Strengths typed ten times too high, told from a strong mix by the results around them.

No champion is needed, so this works on a site's first file. A robust regression of log strength on
age and mix says what each test should be. A specimen is then set against that, and against its
nearer peers: the other samples of its mix, its sample's other ages, and its own replicates.
"""

import numpy as np
import pandas as pd

from stopewatch.domain.mix import proportions
from stopewatch.domain.settings import Settings

# Above this, a tenth of the figure is nearer to what was expected than the figure itself.
HALFWAY = np.log(10) / 2
# A few peers may themselves be low, so it must stand further above them.
ABOVE_PEERS = np.log(5)
# It must also lie this many standard deviations out, since some sites scatter that widely; and
# further where its sample is as strong at another age, since that would take two slips.
DEVIATIONS, DEVIATIONS_IF_TWICE = 5, 8
# The scatter of log strength that is assumed until a site shows its own, and the weight of that.
ASSUMED_SCATTER, ASSUMED_COUNT = 0.2, 4
LEAST_SCATTER = 0.05
# With nothing else to go by: no plant makes fill this many times as strong as it must be.
TIMES_TARGET = 6
_MAD_TO_SD = 1.4826
_MOST_LEVELS = 30


def expected_if_slip(both: pd.DataFrame, n_history: int, settings: Settings) -> pd.Series:
    """Return what each strength that is far too high should have been near; NaN for the rest.

    `both` holds the accepted history and then the new rows, with their `sample` and `test` numbers.
    """
    rows = both[(both["ucs_mpa"] > 0) & (both["age_days"] > 0)]
    is_new = pd.Series(rows.index >= n_history, rows.index)
    if not is_new.any():
        return pd.Series(np.nan, both.index)
    # Near zero, as at a first day's break, a tenfold difference is within the press's own error.
    floor = rows["ucs_mpa"].median() / 50
    strength = pd.Series(np.log(rows["ucs_mpa"] + floor))
    tests = rows.drop_duplicates("test").set_index("test")
    fit = _regression(tests, strength.groupby(rows["test"]).median(), settings)
    excess = strength - rows["test"].map(fit["expected"])

    inputs = [name for name in settings.inputs if name in rows and name != "age_days"]
    mix = rows.assign(every=0).groupby(["every", *inputs], dropna=False).ngroup()
    # A like result that QA has just released shows that this mix or sample really is so strong.
    accepted = excess.mask(is_new).groupby(rows["test"]).transform("median")
    proven = np.fmax(
        accepted.groupby(mix).transform("last"), accepted.groupby(rows["sample"]).transform("min")
    )
    by_site = excess - proven.clip(lower=0).fillna(0)
    beside_mix = _median_of_others(excess, rows["sample"], mix)
    beside_ages = _median_of_others(excess, rows["test"], rows["sample"])
    beside_replicates = _median_of_others(excess, rows.index.to_series(), rows["test"])

    deviations = np.where(excess - beside_ages < ABOVE_PEERS, DEVIATIONS_IF_TWICE, DEVIATIONS)
    too_high = by_site.where(by_site > np.fmax(HALFWAY, deviations * rows["test"].map(fit["sd"])))
    # Peers at another age speak through the age curve, which is itself uncertain.
    age_sd = rows["test"].map(fit["age_sd"])
    for over, peers, further_sd in (
        (by_site - beside_mix, beside_mix, age_sd),
        (by_site - beside_ages, beside_ages, age_sd),
        (excess - beside_replicates, beside_replicates, 0),
    ):
        limit = np.fmax(ABOVE_PEERS, DEVIATIONS * np.hypot(_scatter(excess - peers), further_sd))
        # Beside a weak or damaged specimen, the sound one is not the one that is out of place.
        too_high = too_high.fillna(over.where((over > limit) & (excess >= peers.abs())))

    expected = rows["ucs_mpa"] / np.exp(too_high)
    if rows["sample"].nunique() == 1 and "target_mpa" in rows:
        target = rows["target_mpa"].where(rows["target_mpa"] > 0)
        expected = expected.fillna(target.where(rows["ucs_mpa"] > TIMES_TARGET * target))
    return pd.Series(expected.where(is_new)).reindex(both.index)


def _regression(tests: pd.DataFrame, strength: pd.Series, settings: Settings) -> pd.DataFrame:
    """Return each test's `expected` log strength from the other tests, with its `sd`."""
    terms, prior_mean, prior_sd = _terms(tests, settings)
    x = terms * prior_sd
    y = strength[tests.index].to_numpy() - terms @ prior_mean
    y, weight, scatter = y - np.median(y), np.ones(len(y)), np.full(len(y), ASSUMED_SCATTER)
    ages = np.round(np.log(tests["age_days"].to_numpy(float)))
    for _ in range(8):
        precision = weight / scatter**2
        covariance = np.linalg.inv(np.eye(x.shape[1]) + (x.T * precision) @ x)
        variance = np.einsum("ij,ij->i", x @ covariance, x)
        # Dividing by this leaves each test out of its own fit.
        kept = np.clip(1 - variance * precision, 1e-9, None)
        error = (y - x @ (covariance @ (x.T @ (precision * y)))) / kept
        sd = np.sqrt(scatter**2 + variance / kept)
        # Student's t with four degrees of freedom: a slip or a ruined specimen hardly pulls.
        weight = np.minimum(1, 5 / (4 + (error / sd) ** 2))
        shrunk = pd.Series(error * scatter / sd)
        # Young specimens scatter more.
        scatter = np.fmax(_scatter(shrunk), shrunk.groupby(ages).transform(_scatter).to_numpy())
    age = x[:, 1:3] - x[:, 1:3].mean(axis=0)
    age_sd = np.sqrt(np.einsum("ij,ij->i", age @ covariance[1:3, 1:3], age))
    return pd.DataFrame({"expected": strength[tests.index] - error, "sd": sd, "age_sd": 2 * age_sd})


def _terms(tests: pd.DataFrame, settings: Settings) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the regression's columns, and the mean and spread of each slope before any data."""
    age = np.log(tests["age_days"].to_numpy(float) / 28)
    terms = [(np.ones(len(tests)), 0.0, 5.0), (age, 0.4, 0.15), (age**2, -0.04, 0.04)]

    def add(cells: pd.Series, mean: float, sd: float) -> None:
        known = cells.where(np.isfinite(cells))
        if known.notna().any():
            terms.append(((known - known.median()).fillna(0).to_numpy(), mean, sd))
            terms.append((known.isna().to_numpy(float), 0.0, 0.7))

    with np.errstate(divide="ignore", invalid="ignore"):
        # Abrams' law: strength falls as water over binder rises.
        add(pd.Series(np.log(proportions(tests)["water_binder_ratio"])), -1.0, 0.6)
    for name in tests.columns.intersection([*settings.inputs, "target_mpa"]).drop(
        "age_days", errors="ignore"
    ):
        cells = tests[name]
        if settings.field(name).kind == "number":
            # Like a logarithm, but a dose may be zero.
            add(
                pd.Series(
                    np.arcsinh(3 * cells / (cells.abs().median() or cells.abs().mean() or 1))
                ),
                0.0,
                0.7,
            )
        else:
            common = cells.where(cells.isin(cells.value_counts().index[:_MOST_LEVELS]))
            for _, level in pd.get_dummies(common, dummy_na=True, dtype=float).items():
                terms.append((level.to_numpy(), 0.0, 0.5))
    columns, means, sds = zip(*terms, strict=True)
    return np.column_stack(columns), np.array(means), np.array(sds)


def _median_of_others(cells: pd.Series, member: pd.Series, group: pd.Series) -> pd.Series:
    """Return, for each row, the median of the other members of its group; NaN if it has none."""
    members = pd.DataFrame({"cell": cells, "group": group}).groupby(member).median()
    members = members.sort_values(["group", "cell"])
    by_group, ordered = members.groupby("group"), members["cell"].to_numpy()
    place, others = (
        by_group.cumcount().to_numpy(),
        by_group["cell"].transform("size").to_numpy() - 1,
    )
    start = np.arange(len(members)) - place
    middles = [np.clip(middle, 0, None) for middle in ((others - 1) // 2, others // 2)]
    low, high = (ordered[start + np.minimum(m + (m >= place), others)] for m in middles)
    return member.map(pd.Series((low + high) / 2, members.index).where(others > 0))


def _scatter(errors: pd.Series) -> float:
    sizes = errors.dropna().abs().to_numpy() * _MAD_TO_SD
    return max(float(np.median(np.append(sizes, [ASSUMED_SCATTER] * ASSUMED_COUNT))), LEAST_SCATTER)
