"""Whether tonight's model replaces the champion, and why."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.gate import odd_tests
from stopewatch.modelling.gate.against_champion import Challenge, usual_error_mpa
from stopewatch.modelling.gate.checks import REGRESSION, Check, fitness
from stopewatch.modelling.gate.comparison import Paired
from stopewatch.modelling.holdout import time_rank
from stopewatch.modelling.inputs import cast_days
from stopewatch.modelling.model import CURVE, StrengthModel
from stopewatch.modelling.tournament import Candidate, Tournament

Decision = Literal["first", "promote", "refresh", "keep"]

PROMOTION_CHANCE = 0.025
# With thousands of samples, a gain too small to matter is still beyond chance.
PROMOTION_RATIO = 0.98
HALF_LIFE_SAMPLES = 200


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
    challenge: Challenge | None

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
        challenge = Challenge(champion, tournament, model) if champion else None
        attempts.append(
            _Attempt(model, checks + (challenge.checks() if challenge else []), challenge)
        )
        if not attempts[-1].faults or (champion and candidate is incumbent and sound):
            break
    shipped = not attempts[-1].faults
    final = attempts[-1] if shipped else attempts[0]
    decision, reason = _decide(final, champion, better, tournament.n_samples)
    refused = [attempt for attempt in attempts if attempt is not final]
    discounted = odd_tests.discounted(final.model)
    causes = [] if shipped else final.challenge.causes() if final.challenge else discounted
    if causes:
        reason += f" Check these results: {odd_tests.named(causes)}."
    elif shipped:
        reason += "".join(f" {a.model.recipe} was refused. {a.faults}" for a in refused)
        if count := len(discounted):
            reason += f" It discounts {count:,} wild test{'s' * (count > 1)}, listed on its page."
    evidence = {
        "n_samples": tournament.n_samples,
        "n_tests": len(tournament.tests),
        "recipe": final.model.recipe,
        "comparisons": comparisons,
        "checks": [check.as_json() for check in final.checks],
        "refused": [{"recipe": a.model.recipe, "reason": a.faults} for a in refused],
        "moved": asdict(final.challenge.moved()) if final.challenge else None,
        "discounted": discounted,
        "causes": causes,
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
        return (candidate.held_out_mpa - tournament.ucs_mpa) / usual_error_mpa(tournament)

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
