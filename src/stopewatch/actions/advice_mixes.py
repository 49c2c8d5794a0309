"""Questions about a mix: the cheapest safe one, the next to try, and why one is predicted so."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd
from pydantic import ValidationError

from stopewatch import sheets, warehouse
from stopewatch.actions.ingest.results import as_declared, blended
from stopewatch.actions.train import champion
from stopewatch.advice import checks
from stopewatch.advice.breakdown import Breakdown, break_down, completed
from stopewatch.advice.costs import Batch, batch
from stopewatch.advice.design import Brief, Designed, Designer, Mix
from stopewatch.advice.space import PlantState
from stopewatch.advice.trials import USUAL_TRIALS, lab_sheet, next_trials
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings.design import Design
from stopewatch.domain.site import Site
from stopewatch.warehouse import advice, results

# Enough to hold each recipe that a plant runs.
LATEST_SAMPLES = 60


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
    revision: int

    @classmethod
    def at(cls, site: Site) -> "Adviser":
        served = champion.serving(site)
        with warehouse.reading(site.database) as db:
            stored = advice.of_latest_samples(db, LATEST_SAMPLES)
            analyses, revision = results.accepted(db, "analysis"), results.revision(db)
        blend = partial(blended, analyses=analyses)
        latest = blend(as_declared(stored, site.settings))
        return cls(
            site, served, PlantState(served.model, latest, site.settings.design, blend), revision
        )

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
        )

    def design(self, brief: Brief) -> Designed:
        return Designer(self.plant, brief).design()

    def batch(self, mix: Mix, moisture_pct: float | None, batch_kg: float | None) -> Batch:
        if moisture_pct is None:
            moisture_pct = self.site.settings.design.tailings_moisture_pct
        return batch(mix.row, moisture_pct, batch_kg)

    def trials(self, brief: Brief, count: int | None) -> Trials:
        mixes = next_trials(Designer(self.plant, brief), USUAL_TRIALS if count is None else count)
        # The revision moves on when the sheet is taken in, so a later sheet has other names.
        names = [f"trial-{self.revision}-{number + 1}" for number in range(len(mixes))]
        mixes.insert(0, "sample_id", names)
        sheet = lab_sheet(mixes, self._ages(brief), dated=self.plant.is_dated)
        return Trials(mixes.join(self.served.model.predict(mixes)), sheet)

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
