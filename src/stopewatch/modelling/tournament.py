"""The nightly tournament: every recipe scored on the same held-out samples."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings.training import Training
from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.calibration import Calibration
from stopewatch.modelling.curve.ensemble import Curve, CurvePrediction
from stopewatch.modelling.curve.fitting import fit_curve
from stopewatch.modelling.holdout import (
    assign_folds,
    cross_fitted,
    stack,
    time_rank,
    winner_takes_all,
)
from stopewatch.modelling.inputs import Inputs, as_dates, cast_days
from stopewatch.modelling.level.changes import Change
from stopewatch.modelling.level.training import Levelled
from stopewatch.modelling.model import CURVE, StrengthModel, widened
from stopewatch.modelling.tested_range import TestedRange
from stopewatch.modelling.tuning.tuner import Failed, Tuned, TuningRound, fit

BLEND = "blend"
# The blend starts as the curve alone. This is how far each share is expected to move.
BLEND_SHARE_SD = 0.1
# A smaller share is within the noise, and not worth storing and explaining a forest for.
LEAST_TREE_SHARE = 0.1
LEAST_SAMPLES = 6
CARRIED = (
    "sample_key", "sample_id", "pour_id", "stope", "binder_lot", "operator",
    "cast_date", "test_date", "planned_age_days", "origin", "n_specimens", "spread_mpa", "ucs_mpa",
)  # fmt: skip


class TooLittleData(StopewatchError):
    """There is nothing yet on which a model could be both fitted and checked."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """One recipe's predictions for samples that neither its fit nor its tuning saw."""

    recipe: str
    held_out_mpa: Floats
    ucs_mpa: Floats
    weights: dict[str, float]
    tuned: Tuned | None = None

    @property
    def rmse_mpa(self) -> float:
        return float(np.sqrt(np.mean((self.held_out_mpa - self.ucs_mpa) ** 2)))

    @property
    def mae_mpa(self) -> float:
        return float(np.mean(np.abs(self.held_out_mpa - self.ucs_mpa)))

    @property
    def r2(self) -> float:
        return _r2(self.rmse_mpa, self.ucs_mpa)


@dataclass(frozen=True, eq=False)
class Tournament:
    """`candidates` run from best to worst. Arrays go row for row with `tests`."""

    tests: pd.DataFrame
    candidates: list[Candidate]
    failed: list[Failed]
    sample: Ints
    fold_of: Ints
    curve: Curve
    # The curve's forecast, at the plant's usual level.
    held_out: CurvePrediction
    level: Levelled
    tuned: dict[str, Tuned] = field(default_factory=dict)

    @property
    def n_samples(self) -> int:
        return int(self.sample.max()) + 1

    @cached_property
    def ucs_mpa(self) -> Floats:
        return np.asarray(self.tests["ucs_mpa"], dtype=float)

    @property
    def level_factor(self) -> Floats:
        """What turns a held-out prediction at the usual level into one for that test."""
        return self.level.held_out

    def model(self, candidate: Candidate) -> StrengthModel:
        """Fit a candidate on all the tests. Its score allows for its having been picked."""
        numbers = self.curve.inputs.numbers(self.curve.table)
        learners = {
            name: fit(self.tuned[name], numbers, self.curve.fitted_on_mpa).to_bytes()
            for name in candidate.weights
            if name != CURVE
        }
        everyone = np.array([entry.held_out_mpa for entry in self.candidates])
        picked = cross_fitted(winner_takes_all, everyone, self.ucs_mpa, self.sample, self.fold_of)
        rmse_mpa = max(candidate.rmse_mpa, float(np.sqrt(np.mean((picked - self.ucs_mpa) ** 2))))
        forecast = CurvePrediction(candidate.held_out_mpa, self.held_out.spread)
        carried = [n for n in CARRIED if n in self.tests and n not in self.curve.table]
        tests = self.tests[carried].infer_objects()
        tests = tests.astype({name: "str" for name in tests if tests[name].dtype.kind == "O"})
        is_dated = time_rank(self.sample, cast_days(self.tests)) is not None
        model = StrengthModel(
            recipe=candidate.recipe,
            rmse_mpa=rmse_mpa,
            r2=_r2(rmse_mpa, self.ucs_mpa),
            curve=self.curve,
            behaviour=self.level.behaviour,
            weights=candidate.weights,
            learners=learners,
            calibration=Calibration.learn(
                self.curve.errors(forecast, self.ucs_mpa), self.n_samples
            ),
            most_gap=TestedRange.learn(self.curve, is_dated=is_dated).most_gap,
            tests=tests.assign(predicted_mpa=forecast.mean_mpa, spread=forecast.spread),
        )
        return replace(model, tests=model.tests.assign(curve_mpa=model.curve_mpa(self.tests)))


@dataclass(frozen=True, eq=False)
class OpenTournament:
    """A tournament under way: the curve is fitted, and the other recipes have yet to be tuned."""

    curve_only: Tournament
    recipes: list[str]
    tuning: TuningRound

    @property
    def to_tune(self) -> list[str]:
        return [name for name in self.recipes if name not in (CURVE, BLEND)]


def hold_tournament(
    tests: pd.DataFrame,
    inputs: Sequence[str],
    training: Training,
    *,
    level_changes: Sequence[Change] = (),
    champion_recipe: str | None = None,
) -> Tournament:
    """Score `training.recipes` and the champion's. The retrain flow runs these steps as tasks."""
    begun = fit_strength_curve(
        tests, inputs, training, level_changes=level_changes, champion_recipe=champion_recipe
    )
    return tune_and_rank(begun)


def tune_and_rank(begun: OpenTournament) -> Tournament:
    return rank_candidates(begun, [begun.tuning.select_and_tune(name) for name in begun.to_tune])


def fit_strength_curve(
    tests: pd.DataFrame,
    inputs: Sequence[str],
    training: Training,
    *,
    level_changes: Sequence[Change] = (),
    champion_recipe: str | None = None,
) -> OpenTournament:
    """Deal the folds and fit the curve. `level_changes` are known changes of the process.

    The curve is fitted whether or not it competes: every model takes its noise and spread.
    """
    reader, tests = prepared(tests, inputs)
    changes = tuple(level_changes)
    if changes and not np.isnan(cast_days(tests)).all():
        # Left undated, old results would be taken for fill at the usual level, which is a mixture.
        eve = pd.Timestamp(date.fromordinal(int(min(change.since for change in changes)) - 1))
        tests["cast_date"] = as_dates(tests["cast_date"]).fillna(eve)
    table, ucs_mpa = reader.read(tests), tests["ucs_mpa"].to_numpy(dtype=float)
    sample, cast_day = pd.factorize(tests["sample_key"])[0], cast_days(tests)
    fold_of = assign_folds(sample, cast_day, training.folds, training.seed)
    recipes = list(dict.fromkeys([*training.recipes, *filter(None, [champion_recipe])]))
    numbers, is_dated = reader.numbers(table), time_rank(sample, cast_day) is not None
    # Sums split over threads round differently, and an optimiser would magnify that.
    with threadpool_limits(1, "blas"):
        level = Levelled.of(tests, numbers, changes)
        levelled_mpa = ucs_mpa / level.fitted
        curve, held_out = fit_curve(reader, table, levelled_mpa, sample, fold_of, is_dated)
        # One wild test would pass for scatter, and lift every mean with it.
        tamed_mpa = np.where(curve.discounted, curve.fitted_on_mpa * level.fitted, ucs_mpa)
        level = level.about(tests.assign(ucs_mpa=tamed_mpa), held_out.mean_mpa)
    held_out = widened(curve, held_out, level.behaviour.removed_variance)
    entry = Candidate(CURVE, held_out.mean_mpa * level.held_out, ucs_mpa, {CURVE: 1.0})
    budget = training.population, training.iterations, training.seed
    return OpenTournament(
        Tournament(tests, [entry], [], sample, fold_of, curve, held_out, level),
        recipes,
        TuningRound(numbers, curve.fitted_on_mpa, fold_of, *budget),
    )


def rank_candidates(begun: OpenTournament, results: Sequence[Tuned | Failed]) -> Tournament:
    """Set the tuned recipes and their blend beside the curve, best first."""
    base, recipes = begun.curve_only, begun.recipes
    ucs_mpa, sample, fold_of = base.ucs_mpa, base.sample, base.fold_of
    tuned = {result.recipe: result for result in results if isinstance(result, Tuned)}
    failed = [result for result in results if isinstance(result, Failed)]
    entries = [*base.candidates]
    for name, result in tuned.items():
        trials_mpa = np.maximum(result.trials_mpa, 0) * base.level_factor
        honest_mpa = cross_fitted(winner_takes_all, trials_mpa, ucs_mpa, sample, fold_of)
        entries.append(Candidate(name, honest_mpa, ucs_mpa, {name: 1.0}, result))
    if BLEND in recipes and tuned:
        entries.append(_blend(entries, sample, fold_of))
    elif BLEND in recipes:
        failed.append(Failed(BLEND, "There is no tuned recipe to blend with the curve."))
    # If every recipe on the list failed, the curve stands in, so that the night is not lost.
    entries = [entry for entry in entries if entry.recipe in recipes] or entries
    entries.sort(key=lambda entry: float(f"{entry.rmse_mpa:.9g}"))
    return replace(base, candidates=entries, failed=failed, tuned=tuned)


def prepared(tests: pd.DataFrame, inputs: Sequence[str]) -> tuple[Inputs, pd.DataFrame]:
    """Return the inputs, and the tests in an order that does not depend on how they came."""
    tests = tests[tests["ucs_mpa"].notna()]
    if (count := tests["sample_key"].nunique()) < LEAST_SAMPLES:
        raise TooLittleData(
            f"There are results for {count} sample{'' if count == 1 else 's'}; a model needs "
            f"{LEAST_SAMPLES}. Add results for more samples or mixes."
        )
    if not tests["ucs_mpa"].between(0, np.inf, inclusive="left").all():
        raise StopewatchError("A strength is negative or infinite. Correct it or leave it out.")
    if not tests["ucs_mpa"].any():
        raise TooLittleData("Every strength is zero. Add results for fill that has set.")
    reader = Inputs.learn(tests, inputs)
    if not reader.names:
        raise TooLittleData("No input is recorded. Add the mix or the age to the results.")
    order = reader.read(tests).assign(
        sample_key=tests["sample_key"].to_numpy(), ucs_mpa=tests["ucs_mpa"].to_numpy()
    )
    order = order.sort_values(["sample_key", *reader.names, "ucs_mpa"])
    return reader, tests.iloc[order.index].reset_index(drop=True)


def _blend(entries: list[Candidate], sample: Ints, fold_of: Ints) -> Candidate:
    parts_mpa, ucs_mpa = np.array([entry.held_out_mpa for entry in entries]), entries[0].ucs_mpa
    shares = _blend_shares(parts_mpa, ucs_mpa, sample)
    weights = {e.recipe: float(share) for e, share in zip(entries, shares, strict=True) if share}
    honest_mpa = cross_fitted(_blend_shares, parts_mpa, ucs_mpa, sample, fold_of)
    return Candidate(BLEND, honest_mpa, ucs_mpa, weights)


def _blend_shares(parts_mpa: Floats, ucs_mpa: Floats, sample: Ints) -> Floats:
    alone = np.eye(len(parts_mpa))[0, :]
    shares = stack(parts_mpa, ucs_mpa, sample, prior=alone, prior_sd=BLEND_SHARE_SD)
    return shares if shares[1:].sum() >= LEAST_TREE_SHARE else alone


def _r2(rmse_mpa: float, ucs_mpa: Floats) -> float:
    return float(1 - rmse_mpa**2 / ucs_mpa.var()) if np.ptp(ucs_mpa) else 0.0
