"""Whether tonight's model replaces the champion, and why."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.gate.checks import CHANCE, REGRESSION, Check, fitness, probe_rows
from stopewatch.modelling.gate.comparison import Paired
from stopewatch.modelling.holdout import time_rank
from stopewatch.modelling.inputs import AGE, cast_days
from stopewatch.modelling.model import CURVE, StrengthModel
from stopewatch.modelling.refit import Movement
from stopewatch.modelling.tournament import Candidate, Tournament

Decision = Literal["first", "promote", "refresh", "keep"]

PROMOTION_CHANCE = 0.025
# With thousands of samples, a gain too small to matter is still beyond chance.
PROMOTION_RATIO = 0.98
HALF_LIFE_SAMPLES = 200
# Refitting deals the folds anew, which alone moves the errors by about this much.
WORSE_RATIO = 1.2


@dataclass(frozen=True)
class Verdict:
    """`model` is what should serve from now on; `challenger` is tonight's, shipped or not."""

    decision: Decision
    reason: str
    model: StrengthModel | None
    evidence: dict[str, Any]
    challenger: StrengthModel


@dataclass(frozen=True)
class _Attempt:
    model: StrengthModel
    checks: list[Check]

    @property
    def faults(self) -> str:
        return " ".join(check.detail for check in self.checks if not check.passed)


def judge(tournament: Tournament, champion: StrengthModel | None) -> Verdict:
    """Ship the first candidate that has a claim and passes every check."""
    by_recipe = {candidate.recipe: candidate for candidate in tournament.candidates}
    # A first champion is hard to unseat, so luck must not pick it: the curve has to be beaten.
    incumbent = by_recipe.get(champion.recipe if champion else CURVE)
    comparisons = _comparisons(tournament, incumbent) if incumbent else []
    better = {entry["recipe"]: entry for entry in comparisons if entry["better"]}
    # A rival with no claim gets its turn only if the champion's own recipe is absent or faulty.
    queue = sorted(
        tournament.candidates, key=lambda c: (c.recipe not in better, c is not incumbent)
    )
    attempts: list[_Attempt] = []
    for candidate in queue:
        model = tournament.model(candidate)
        checks = fitness(tournament, model)
        # Too large an error is no such fault: a rival that is really better has a claim already.
        sound = all(check.passed for check in checks if check.name != REGRESSION)
        checks += _against(champion, tournament, model) if champion else []
        attempts.append(_Attempt(model, checks))
        if not attempts[-1].faults or (champion and candidate is incumbent and sound):
            break
    shipped = not attempts[-1].faults
    final = attempts[-1] if shipped else attempts[0]
    decision, reason = _decide(final, champion, better, tournament.n_samples)
    refused = [attempt for attempt in attempts if attempt is not final]
    if shipped:
        reason += "".join(f" {a.model.recipe} was refused. {a.faults}" for a in refused)
    evidence = {
        "n_samples": tournament.n_samples,
        "n_tests": len(tournament.tests),
        "recipe": final.model.recipe,
        "comparisons": comparisons,
        "checks": [check.as_json() for check in final.checks],
        "refused": [{"recipe": a.model.recipe, "reason": a.faults} for a in refused],
        "moved": _moved(champion, tournament, final.model) if champion else None,
    }
    return Verdict(decision, reason, final.model if shipped else None, evidence, final.model)


def _decide(
    final: _Attempt, champion: StrengthModel | None, better: dict[str, Any], n_samples: int
) -> tuple[Decision, str]:
    recipe, error = final.model.recipe, f"held-out error {final.model.rmse_mpa:.3g} MPa"
    if final.faults:
        outcome = "The champion stays" if champion else "No model is fit to serve yet"
        return "keep", f"{outcome}: tonight's {recipe} model failed a check. {final.faults}"
    unbeaten = "" if better else " No other recipe beat it by more than chance."
    if champion is None:
        return "first", f"The first champion is {recipe}: {error}, {n_samples} samples.{unbeaten}"
    if recipe == champion.recipe:
        return "refresh", (
            f"{recipe} was refitted on {n_samples} samples ({error}) and is no worse than the "
            f"serving model.{unbeaten}"
        )
    if recipe in better:
        return "promote", (
            f"{recipe} ({error}) replaces {champion.recipe}: paired over {n_samples} samples its "
            f"errors are {1 - better[recipe]['error_ratio']:.0%} smaller, by more than chance."
        )
    return "promote", (
        f"{recipe} ({error}) replaces {champion.recipe}, which gave no model fit to serve "
        "tonight. It is no worse than the serving model."
    )


def _comparisons(tournament: Tournament, incumbent: Candidate) -> list[dict[str, Any]]:
    """Compare each rival with the champion's recipe, on the same held-out samples."""
    rank = time_rank(tournament.sample, cast_days(tournament.tests))
    weight = (
        None if rank is None else 2 ** ((rank - rank.max()) / HALF_LIFE_SAMPLES)[tournament.sample]
    )

    def errors(candidate: Candidate) -> Floats:
        return (candidate.held_out_mpa - tournament.ucs_mpa) / _usual_error_mpa(tournament)

    rivals = [candidate for candidate in tournament.candidates if candidate is not incumbent]
    pairs = [Paired.of(errors(incumbent), errors(r), tournament.sample, weight) for r in rivals]
    comparisons = []
    for rival, pair in zip(rivals, pairs, strict=True):
        p_value = pair.p_better(pairs)
        ahead = pair.ratio < PROMOTION_RATIO and rival.rmse_mpa < incumbent.rmse_mpa
        comparisons.append(
            {"recipe": rival.recipe, "against": incumbent.recipe, **pair.summary()}
            | {"p_value": p_value, "better": ahead and p_value < PROMOTION_CHANCE}
        )
    return comparisons


def _usual_error_mpa(tournament: Tournament) -> Floats:
    """Strong mixes err most. Left in MPa, a handful of them would settle every comparison."""
    mean_mpa, spread = tournament.held_out
    usual_mpa = spread * tournament.curve.scale.mpa_per_unit(mean_mpa) * tournament.level_factor
    return np.maximum(usual_mpa, np.median(usual_mpa) / 2)


def _against(champion: StrengthModel, tournament: Tournament, model: StrengthModel) -> list[Check]:
    """Compare with the serving model, on samples it never saw and on those it did."""
    tests, ucs_mpa, usual_mpa = tournament.tests, tournament.ucs_mpa, _usual_error_mpa(tournament)
    # Held-out predictions vouch for the recipe, and fitted ones for the very model that ships.
    own = [model.held_out["predicted_mpa"].to_numpy() - ucs_mpa, model.mean_mpa(tests) - ucs_mpa]

    def check(name: str, rows: np.ndarray, serving_mpa: Floats) -> Check:
        if not len(rows):
            return Check(name, True, f"There are no {name.lower()} to compare on.")
        usual, sample = usual_mpa[rows], tournament.sample[rows]
        pairs = [Paired.of(serving_mpa / usual, error[rows] / usual, sample) for error in own]
        worse = [pair for pair in pairs if pair.ratio > WORSE_RATIO and pair.p_worse < CHANCE]
        shown = (worse or pairs)[0]
        return Check(
            name,
            not worse,
            f"On {len(shown.weight)} {name.lower()} its error is {shown.ratio:.2f} times the "
            "serving model's.",
        )

    unseen = np.flatnonzero(~tests["sample_key"].isin(champion.tests["sample_key"]))
    serving_mpa = champion.mean_mpa(_readable(champion, tests.iloc[unseen])) - ucs_mpa[unseen]
    checks = [check("New samples", unseen, serving_mpa)]
    if dropped := [name for name in champion.inputs if name not in model.inputs]:
        detail = f"Not compared: the serving model uses {', '.join(dropped)}, no longer an input."
        return [*checks, Check("Older samples", True, detail)]
    keys = [name for name in ("sample_key", AGE) if name in champion.held_out]
    older = model.held_out[keys].reset_index(names="row").drop_duplicates(keys, keep=False)
    older = older.merge(champion.held_out.drop_duplicates(keys, keep=False), on=keys)
    rows = older["row"].to_numpy()
    # Each is scored on the strengths it knew, in proportion, so that a corrected unit is no fault.
    proportion = (ucs_mpa[rows].sum() + 1e-9) / (older["ucs_mpa"].sum() + 1e-9)
    serving_mpa = (older["predicted_mpa"] - older["ucs_mpa"]).to_numpy() * proportion
    return [*checks, check("Older samples", rows, serving_mpa)]


def _readable(champion: StrengthModel, tests: pd.DataFrame) -> pd.DataFrame:
    """Return the tests with a blank for whatever the champion needs and the site has dropped."""
    tests = tests.reindex(columns=list(dict.fromkeys([*tests, *champion.inputs])))
    numeric = champion.curve.inputs.typical
    return tests.assign(**{name: pd.to_numeric(tests[name], errors="coerce") for name in numeric})


def _moved(
    champion: StrengthModel, tournament: Tournament, model: StrengthModel
) -> dict[str, float]:
    """Return how far the predictions for tested mixes move, if they were cast today."""
    rows = tournament.tests.loc[probe_rows(model).index].drop(columns="cast_date", errors="ignore")
    before = champion.mean_mpa(_readable(champion, rows))
    return asdict(Movement.between(before, model.mean_mpa(rows)))
