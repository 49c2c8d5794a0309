"""Forecasts, designs and next trials for a program: the same answers as the commands' JSON."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field, StrictFloat, StrictStr
from pydantic_core import to_json

from stopewatch.actions import advice
from stopewatch.actions.advice_mixes import Adviser
from stopewatch.advice.checks import parse_inputs
from stopewatch.advice.design import Brief
from stopewatch.domain.settings.design import Limit
from stopewatch.domain.site import Site
from stopewatch.reports.advice.data import design_data, forecast_data
from stopewatch.reports.advice.wording import records
from stopewatch.web.api.routes import Caller

router = APIRouter(prefix="/api/v1")


class MixQuestion(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    target_mpa: StrictFloat | None = Field(None, description="Default: the site's.")
    age_days: StrictFloat | None = Field(None, description="Default: the site's target age.")
    confidence: StrictFloat | None = Field(None, description="That one test passes, such as 0.9.")
    given: dict[str, StrictFloat | StrictStr] = Field({}, description="Inputs to fix, by column.")
    limits: dict[str, Limit] = Field({}, description="The least and most of a mix column.")
    price_per_t: dict[str, StrictFloat] = Field({}, description="By material or binder type.")

    def put_to(self, site: Site) -> tuple[Adviser, Brief]:
        given = parse_inputs({name: str(cell) for name, cell in self.given.items()}, site.settings)
        adviser = Adviser.at(site).priced(self.price_per_t)
        asked = self.age_days, self.target_mpa, self.confidence, given, self.limits
        return adviser, adviser.brief(*asked)


class DesignQuestion(MixQuestion):
    moisture_pct: StrictFloat | None = Field(None, description="Of the tailings' wet mass.")
    batch_kg: StrictFloat | None = Field(None, description="Default: a tonne, or a cubic metre.")


class TrialsQuestion(MixQuestion):
    count: int | None = Field(None, description="How many mixes to suggest.")


@router.get("/forecast")
def forecast(
    client: Caller,
    stope: str | None = None,
    on: date | None = None,
    age_days: float | None = None,
    target_mpa: float | None = None,
) -> Response:
    """Forecast the fill that is still curing: at each target's age, at one age or on a date."""
    made = advice.forecast(client.site, age_days, target_mpa, stope=stope, on=on)
    return _json(forecast_data(made))


@router.post("/design")
def design(client: Caller, question: DesignQuestion) -> Response:
    """Find the cheapest tested kind of mix that reaches a target. Nothing is stored."""
    adviser, brief = question.put_to(client.site)
    made = adviser.design(brief)
    batch, nearest = adviser.workings(made, question.moisture_pct, question.batch_kg)
    return _json(design_data(made, batch, nearest, adviser.served.note) | adviser.about)


@router.post("/trials")
def trials(client: Caller, question: TrialsQuestion) -> Response:
    """Suggest the mixes to test next, with a row for each specimen. Nothing is stored."""
    adviser, brief = question.put_to(client.site)
    made = adviser.trials(brief, question.count)
    return _json({"trials": records(made.mixes), "sheet": records(made.sheet)} | adviser.about)


def _json(data: Mapping[str, Any]) -> Response:
    content = to_json(data, inf_nan_mode="null", fallback=lambda value: value.item())
    return Response(content, media_type="application/json")
