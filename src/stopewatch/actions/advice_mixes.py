"""Questions about a mix: the cheapest safe one, the next to try, and why one is predicted so."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ValidationError

from stopewatch import sheets, warehouse
from stopewatch.actions.ingest.results import as_declared, blended
from stopewatch.actions.train import champion
from stopewatch.advice import checks
from stopewatch.advice.binder_types import cheapest_design
from stopewatch.advice.breakdown import Breakdown, break_down, completed, nearest_tested
from stopewatch.advice.costs import Batch, basis, batch, check_rates
from stopewatch.advice.design import Brief, Designed, Designer, Mix
from stopewatch.advice.practice import BINDER_TYPE, RECIPE_SAMPLES
from stopewatch.advice.savings import dose_for_level, hindsight
from stopewatch.advice.space import PlantState
from stopewatch.advice.trials import USUAL_TRIALS, lab_sheet, next_trials
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings.design import Design, Limit
from stopewatch.domain.site import Site
from stopewatch.reports.advice.wording import dose_sentence
from stopewatch.system.clock import utc_now
from stopewatch.warehouse import advice
from stopewatch.warehouse.lab import results

# Enough to show how much the plant's materials usually vary.
LATEST_SAMPLES = 200


@dataclass(frozen=True)
class Trials:
    # `sample_id` and the inputs of each mix, with its `predicted_mpa`, `lower_mpa` and `upper_mpa`.
    mixes: pd.DataFrame
    sheet: pd.DataFrame


@dataclass(frozen=True)
class Adviser:
    """The serving champion and the site's latest samples, read once for all that is asked."""

    site: Site
    served: champion.Serving
    plant: PlantState

    @classmethod
    def at(cls, site: Site) -> "Adviser":
        served = champion.serving(site)
        with warehouse.reading(site.database) as db:
            stored = advice.of_latest_samples(db, LATEST_SAMPLES, RECIPE_SAMPLES)
            analyses = results.accepted(db, "analysis")
        blend = partial(blended, analyses=analyses)
        latest = _with_targets(blend(as_declared(stored, site.settings)), site)
        return cls(site, served, PlantState(served.model, latest, site.settings.design, blend))

    @property
    def about(self) -> dict[str, Any]:
        """Which model answers, and what is known of a loss of strength."""
        served = self.served
        return {name: getattr(served, name) for name in ("model_id", "loss_fraction", "note")}

    def priced(self, price_per_t: Mapping[str, float]) -> "Adviser":
        """Use these prices in place of those of the same materials in `site.toml`."""
        settings = self.plant.settings.model_dump()
        settings["price_per_t"] |= price_per_t
        try:
            return replace(self, plant=replace(self.plant, settings=Design(**settings)))
        except ValidationError as error:
            problem = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise StopewatchError(f"A price makes no sense: {problem}. Correct it.") from None

    def brief(
        self,
        age_days: float | None,
        target_mpa: float | None,
        confidence: float | None,
        given: checks.Given,
        limits: Mapping[str, Limit] | None = None,
    ) -> Brief:
        """Fill in from `site.toml` what was not asked."""
        settings = self.site.settings
        target_mpa = settings.site.target_mpa if target_mpa is None else target_mpa
        if target_mpa is None:
            raise StopewatchError("Give a target strength, or set site.target_mpa in site.toml.")
        return Brief(
            settings.site.target_age_days if age_days is None else age_days,
            target_mpa,
            settings.design.confidence if confidence is None else confidence,
            given,
            limits or {},
        )

    def design(self, brief: Brief) -> Designed:
        self._check_prices()
        return cheapest_design(self.plant, brief)

    def batch(self, mix: Mix, moisture_pct: float | None, batch_kg: float | None) -> Batch:
        if moisture_pct is None:
            moisture_pct = self.site.settings.design.tailings_moisture_pct
        return batch(mix.row, moisture_pct, batch_kg)

    def workings(
        self, made: Designed, moisture_pct: float | None, batch_kg: float | None
    ) -> tuple[Batch | None, pd.DataFrame | None]:
        """Return a design's batch weights and its nearest tested mixes, if it has a mix."""
        if not made.mix:
            return None, None
        weights = self.batch(made.mix, moisture_pct, batch_kg)
        return weights, nearest_tested(self.served.model, made.mix.row)

    def trials(self, brief: Brief, count: int | None) -> Trials:
        """Suggest trials around the design for that brief. Each call gives them new sample ids."""
        designed = self.design(brief)
        if (best := designed.mix or designed.strongest) and BINDER_TYPE in best.inputs:
            brief = replace(brief, given={**brief.given, BINDER_TYPE: best.inputs[BINDER_TYPE]})
        designer = Designer(self.plant, brief, designed.needs_thicker)
        mixes = next_trials(designer, USUAL_TRIALS if count is None else count)
        # No sheet is stored, so only chance can keep two sheets' ids apart: 1 in 16 million a day.
        sheet_id = f"trial-{utc_now():%y%m%d}-{secrets.token_hex(3)}"
        mixes.insert(0, "sample_id", [f"{sheet_id}-{n + 1}" for n in range(len(mixes))])
        sheet = lab_sheet(mixes, self._ages(brief), dated=self.plant.is_dated)
        return Trials(mixes.join(self.served.model.predict(mixes)), sheet)

    def hindsight(self, samples: pd.DataFrame) -> pd.DataFrame:
        """Return, row for row, the binder that samples had and that a design would have had.

        Masses and costs are per `attrs["per"]`: a cubic metre, or a tonne of dry solids.
        """
        samples = _with_targets(self.plant.blend(samples), self.site)
        table = hindsight(self.plant, samples, self.site.settings.design.confidence)
        table.attrs["per"] = basis(self.plant.tested_mixes)
        return table

    def explain(self, row: pd.DataFrame, target_mpa: float | None = None) -> Breakdown:
        return break_down(self.served.model, self.plant.blend(row), target_mpa)

    def row(self, given: checks.Given, age_days: float | None) -> pd.DataFrame:
        """Complete a typed mix with today's materials."""
        age_days = self.site.settings.site.target_age_days if age_days is None else age_days
        return completed(self.plant.space(given), given, age_days)

    def row_of(self, file: Path, number: int, age_days: float | None) -> pd.DataFrame:
        """Return one row of a file, counted from 1, as `predict` reads it."""
        mixes = sheets.read_mixes(sheets.file_bytes(file), file.name, self.site.settings).frame
        if number > len(mixes):
            raise StopewatchError(f"{file.name} has {len(mixes):,} mixes, so none is {number}.")
        row = mixes.iloc[[number - 1]]
        return row if age_days is None else row.assign(age_days=age_days)

    def _ages(self, brief: Brief) -> Sequence[float]:
        earlier = [age for age in self.site.settings.site.break_ages_days if age < brief.age_days]
        return sorted({*earlier, brief.age_days})

    def _check_prices(self) -> None:
        recent = self.plant.latest.reindex(columns=[BINDER_TYPE])[BINDER_TYPE].dropna()
        check_rates(self.plant.settings, [*self.plant.tested_binder_types, *recent])


def binder_for_level(site: Site, change: float) -> str:
    """Say what binder makes up for a change in the plant's level (-0.2 is a loss of 20%).

    For a gain, say what could be saved. Empty where the site's results cannot say.
    """
    try:
        plant = Adviser.at(site).plant
        found = dose_for_level(plant, change, site.settings.site.target_age_days)
    except StopewatchError:
        return ""
    return dose_sentence(site.settings, found, change) if found else ""


def _with_targets(samples: pd.DataFrame, site: Site) -> pd.DataFrame:
    """Give the site's target and target age to the samples that state none."""
    usual = site.settings.site
    stated = samples.reindex(columns=["target_mpa", "target_age_days"]).astype(float)
    return samples.assign(
        target_mpa=stated["target_mpa"].fillna(usual.target_mpa or float("nan")),
        target_age_days=stated["target_age_days"].fillna(usual.target_age_days),
    )
