"""What a model must pass to replace the one that serves."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from stopewatch.modelling.arrays import Floats, Ints
from stopewatch.modelling.gate import odd_tests
from stopewatch.modelling.gate.checks import CHANCE, Check, probe_rows
from stopewatch.modelling.gate.comparison import Paired
from stopewatch.modelling.inputs import AGE, some_rows
from stopewatch.modelling.model import StrengthModel
from stopewatch.modelling.refit import Movement
from stopewatch.modelling.tournament import Tournament

# Refitting deals the folds anew, which alone moves the errors by about this much.
WORSE_RATIO = 1.2
# A few huge errors defeat any test of significance. So twice the error fails without one, if the
# extra squared error is more than one sample gives by missing by ten usual errors.
FAR_WORSE_RATIO = 2
FAR_WORSE_SQUARES = 100
# New wild tests that multiply the error by this are slips, not scatter.
WILD_RATIO = 5
# A prediction has moved far once it leaves the champion's interval and differs by this share.
FAR_MOVE = 0.15
MOST_MOVED_SHARE = 0.1
# A plant may weaken by any amount, but a rise of this ratio with no known change is a slip.
MOST_RISE = 1.5
MOVEMENT_ROWS = 300
SURPRISING_Z = 3
MOST_CAUSES = 50


def usual_error_mpa(tournament: Tournament) -> Floats:
    """Strong mixes err most. Left in MPa, a handful of them would settle every comparison."""
    mean_mpa, spread = tournament.held_out
    usual_mpa = spread * tournament.curve.scale.mpa_per_unit(mean_mpa) * tournament.level_factor
    return np.maximum(usual_mpa, np.median(usual_mpa) / 2)


@dataclass(frozen=True, eq=False)
class Challenge:
    """Tonight's `model` beside the `champion`, on the tournament's tests."""

    champion: StrengthModel
    tournament: Tournament
    model: StrengthModel

    def checks(self) -> list[Check]:
        checks = [self._wild_results(), self._new_samples()]
        if dropped := [name for name in self.champion.inputs if name not in self.model.inputs]:
            detail = f"Not compared: the champion uses {', '.join(dropped)}, no longer an input."
            return [*checks, Check("Older samples", True, detail)]
        return [*checks, self._older_samples(), self._movement(), self._level()]

    def moved(self) -> Movement:
        """Return how far the predictions for tested mixes move, if they were cast today."""
        rows = probe_rows(self.model).index
        return Movement.between(
            self.champion.mean_mpa(_as_new_fill(self._readable.loc[rows])),
            self.model.mean_mpa(_as_new_fill(self.tournament.tests.loc[rows])),
        )

    def causes(self) -> list[dict[str, Any]]:
        """Return the tests that surprise the champion most, unless it already discounts them."""
        z = self.champion.z_scores(self._readable, self.tournament.ucs_mpa)
        rows = (np.abs(z) > SURPRISING_Z) & ~self._known_to_be_wild
        rows |= self.model.curve.discounted & ~self._known_to_be_wild
        tests = self._readable[rows]
        return odd_tests.listed(tests, self.champion.mean_mpa(tests))[:MOST_CAUSES]

    @cached_property
    def _readable(self) -> pd.DataFrame:
        """The tests, with a blank for whatever the champion needs and the site has dropped."""
        tests, numeric = self.tournament.tests, self.champion.curve.inputs.typical
        tests = tests.reindex(columns=list(dict.fromkeys([*tests, *self.champion.inputs])))
        return tests.assign(**{n: pd.to_numeric(tests[n], errors="coerce") for n in numeric})

    @cached_property
    def _older(self) -> pd.DataFrame:
        """The champion's held-out tests that tonight has too, with each one's `row` tonight."""
        keys = [name for name in ("sample_key", AGE) if name in self.champion.held_out]
        then = self.champion.held_out[[*keys, "ucs_mpa", "predicted_mpa"]]
        then = then.assign(discounted=self.champion.curve.discounted)
        now = self._readable[keys].reset_index(names="row").drop_duplicates(keys, keep=False)
        return now.merge(then.drop_duplicates(keys, keep=False), on=keys)

    @cached_property
    def _known_to_be_wild(self) -> np.ndarray:
        older, known = self._older, np.zeros(len(self._readable), dtype=bool)
        rows = older["row"].to_numpy()
        known[rows] = older["discounted"] & (older["ucs_mpa"] == self.tournament.ucs_mpa[rows])
        return known

    @cached_property
    def _errors_mpa(self) -> tuple[Floats, Floats]:
        """Held-out errors vouch for the recipe, and fitted ones for the very model that ships."""
        held_out_mpa, ucs_mpa = self.model.held_out["predicted_mpa"], self.tournament.ucs_mpa
        return held_out_mpa.to_numpy() - ucs_mpa, self.model.mean_mpa(
            self.tournament.tests
        ) - ucs_mpa

    def _wild_results(self) -> Check:
        name, squares = "Wild results", self._errors_mpa[0] ** 2
        wild = self.model.curve.discounted & ~self._known_to_be_wild
        if not wild.any():
            return Check(name, True, "It discounts no test that the serving model does not.")
        every, rest = np.sqrt(squares.mean()), np.sqrt(squares[~wild].mean())
        return Check(
            name,
            every <= WILD_RATIO * rest,
            f"Its held-out error is {every:.3g} MPa, and {rest:.3g} MPa without {wild.sum():,} "
            f"newly discounted test{'s' * (int(wild.sum()) > 1)}.",
        )

    def _new_samples(self) -> Check:
        rows = np.flatnonzero(~self._readable["sample_key"].isin(self.champion.tests["sample_key"]))
        serving_mpa = self.champion.mean_mpa(self._readable.iloc[rows])
        return self._no_worse("New samples", rows, serving_mpa - self.tournament.ucs_mpa[rows])

    @cached_property
    def _proportion(self) -> float:
        """The older results now over then, so that a unit corrected in all of them is no fault."""
        now_mpa = self.tournament.ucs_mpa[self._older["row"].to_numpy()]
        ratios = (now_mpa + 1e-9) / (self._older["ucs_mpa"].to_numpy() + 1e-9)
        return float(np.median(ratios)) if len(ratios) else 1.0

    def _older_samples(self) -> Check:
        older, rows = self._older, self._older["row"].to_numpy()
        serving_mpa = (older["predicted_mpa"] - older["ucs_mpa"]).to_numpy() * self._proportion
        return self._no_worse("Older samples", rows, serving_mpa)

    def _no_worse(self, name: str, rows: Ints, serving_mpa: Floats) -> Check:
        if not len(rows):
            return Check(name, True, f"There are no {name.lower()} to compare on.")
        usual, sample = usual_error_mpa(self.tournament)[rows], self.tournament.sample[rows]
        pairs = [Paired.of(serving_mpa / usual, e[rows] / usual, sample) for e in self._errors_mpa]
        worse = [pair for pair in pairs if _is_worse(pair)]
        shown = (worse or pairs)[0]
        return Check(
            name,
            not worse,
            f"On {len(shown.weight)} {name.lower()} its error is {shown.ratio:.2f} times the "
            "serving model's.",
        )

    def _movement(self) -> Check:
        name, tournament, model = "Movement", self.tournament, self.model
        rows = some_rows(self._older, MOVEMENT_ROWS)["row"].to_numpy()
        if not len(rows):
            return Check(name, True, "There are no older samples to compare on.")
        if model.level is None and model.changes:
            return Check(name, True, "Not compared: the process changed, and nothing is dated.")
        # What the plant's level explains is no move of the model's own.
        levelled = self.champion.following(self._readable, model.changes)
        before = levelled.predict(_as_new_fill(self._readable.iloc[rows]))
        tests = _as_new_fill(tournament.tests.iloc[rows])
        before_mpa, after_mpa = before["predicted_mpa"].to_numpy(), model.mean_mpa(tests)
        # Nor is a move towards what was measured, as when a result has been corrected.
        level_now = after_mpa / np.maximum(model.curve_mpa(tests), 1e-9)
        measured_mpa = (tournament.ucs_mpa / tournament.level.fitted)[rows] * level_now
        far = (
            ((after_mpa < before["lower_mpa"]) | (after_mpa > before["upper_mpa"]))
            & (np.abs(after_mpa - before_mpa) > FAR_MOVE * before_mpa)
            & (np.abs(after_mpa - measured_mpa) > np.abs(before_mpa - measured_mpa))
        )
        return Check(
            name,
            far.mean() <= MOST_MOVED_SHARE,
            f"For {far.mean():.0%} of older tests its prediction moves far, and away from the "
            "result, with no change of level to explain it.",
        )

    def _level(self) -> Check:
        """A level can explain away any move, so it must itself be believable."""
        name, model, champion = "Level", self.model, self.champion
        if model.level is None or self._older.empty:
            return Check(name, True, "There is no level to compare.")
        rows = some_rows(self._older, MOVEMENT_ROWS)["row"].to_numpy()
        then, now = (_as_new_fill(t.iloc[rows]) for t in (self._readable, self.tournament.tests))
        before_mpa = max(champion.mean_mpa(then).sum(), champion.curve_mpa(then).sum())
        rise = model.mean_mpa(now).sum() / max(before_mpa * self._proportion, 1e-9)
        misfit = model.tests["curve_mpa"].sum() / model.curve.fitted_on_mpa.sum() - 1
        return Check(
            name,
            (rise <= MOST_RISE or model.changes != champion.changes) and abs(misfit) <= FAR_MOVE,
            f"It puts new fill at {rise:.2f} times the serving model's usual strength, and "
            f"before the level it is {misfit:+.0%} from the tests that it learned.",
        )


def _is_worse(pair: Paired) -> bool:
    if pair.ratio > FAR_WORSE_RATIO and (pair.rival - pair.incumbent).sum() > FAR_WORSE_SQUARES:
        return True
    return pair.ratio > WORSE_RATIO and pair.p_worse < CHANCE


def _as_new_fill(tests: pd.DataFrame) -> pd.DataFrame:
    return tests.drop(columns="cast_date", errors="ignore")
