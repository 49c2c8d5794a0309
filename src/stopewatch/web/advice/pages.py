"""The engineer's pages: forecasts, one mix's prediction, mix design and the next trials."""

from collections.abc import Iterable

import pandas as pd
from fastapi import APIRouter
from fastapi.responses import Response
from matplotlib.figure import Figure

from stopewatch.actions import advice
from stopewatch.actions.advice_mixes import Adviser, Trials
from stopewatch.advice import checks
from stopewatch.advice.costs import masses_kg
from stopewatch.advice.design import SOLIDS, Brief
from stopewatch.advice.forecast.tables import LABEL
from stopewatch.advice.limits import limit_of
from stopewatch.advice.trials import USUAL_TRIALS
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.record.states import Origin
from stopewatch.domain.settings.design import HIGHEST_CONFIDENCE, LOWEST_CONFIDENCE
from stopewatch.reports.advice import figures, wording
from stopewatch.reports.figures import embedded
from stopewatch.reports.spreadsheet import xlsx_bytes
from stopewatch.web.visit import Viewer, Visit, download

router = APIRouter()

CHARTED = 30
GROUPINGS = {"pours": "pour_id", "stopes": "stope", "samples": "sample_id"}


@router.get("/forecast")
def forecast(visit: Viewer) -> Response:
    form, made, missing = visit.form, None, ""
    age_days, target_mpa = form.number("age_days"), form.number("target_mpa")
    stope, on = form.text("stope") or None, form.day("on")
    if (age_days, target_mpa, stope, on) == (None,) * 4:
        try:
            made = advice.current_forecast(visit.site) if form.ok else None
        except StopewatchError as error:
            missing = str(error)
    elif form.ok:
        with form.refusals():
            made = advice.forecast(visit.site, age_days, target_mpa, stope=stope, on=on)
    if not made:
        return _page(visit, "forecast", made=None, missing=missing)
    if form.text("download"):
        return download(xlsx_bytes(made.table), "forecast.xlsx")

    offered = [by for by in GROUPINGS if len(getattr(made, by))]
    # Pours come first only where none of the plant's curing samples would be missed by them.
    is_plant = made.samples["origin"].eq(Origin.PLANT) & made.samples["curing"].astype(bool)
    usual = "pours" if made.samples.loc[is_plant, "pour_id"].notna().all() else "samples"
    by = next((by for by in (form.text("by"), usual, *offered) if by in offered), usual)
    table: pd.DataFrame = getattr(made, by)
    charted = table.dropna(subset=["p_target"]).head(CHARTED)
    figure = figures.margins_figure(charted, charted[GROUPINGS[by]]) if len(charted) else None
    paging = visit.paging
    rows = table.iloc[paging["offset"] : paging["offset"] + paging["limit"]]
    return _page(
        visit, "forecast", figure, made=made, label=LABEL, by=by, offered=offered,
        rows=wording.records(rows), total=len(table), at_risk=int(table["at_risk"].sum()),
    )  # fmt: skip


@router.get("/predict")
def predict(visit: Viewer) -> Response:
    form, made = visit.form, None
    if not (adviser := _adviser(visit)):
        return _page(visit, "unready", title="Predict a mix")
    space = adviser.plant.space({})
    if form.typed:
        age_days, target_mpa = form.number("age_days", required=True), form.number("target_mpa")
        given = _given(visit, [*space.controls, *space.held])
        with form.refusals():
            made = adviser.explain(adviser.row(given, age_days), target_mpa) if form.ok else None
    figure = figures.breakdown_figure(visit.site.settings, made) if made else None
    return _page(visit, "predict", figure, adviser=adviser, space=space, made=made)


@router.get("/design")
def design(visit: Viewer) -> Response:
    form, made, batch, nearest = visit.form, None, None, None
    if not (adviser := _adviser(visit)):
        return _page(visit, "unready", title="Design a mix")
    with form.refusals():
        moisture_pct, batch_kg = form.number("moisture_pct"), form.number("batch_kg")
        adviser, brief = _asked(visit, adviser)
        if brief:
            made = adviser.design(brief)
            batch, nearest = adviser.workings(made, moisture_pct, batch_kg)
    has_curve = made and made.curve.filter(["binder_kg"]).round(6).nunique().sum() > 1
    figure = figures.cost_figure(visit.site.settings, made) if made and has_curve else None
    values = {"made": made, "batch": batch, "nearest": nearest}
    return _page(visit, "design", figure, **values, **_brief_form(adviser))


@router.get("/trials")
def trials(visit: Viewer) -> Response:
    form = visit.form
    made: Trials | None = None
    if not (adviser := _adviser(visit)):
        return _page(visit, "unready", title="Next trials")
    with form.refusals():
        count = form.number("count")
        adviser, brief = _asked(visit, adviser)
        if brief:
            made = adviser.trials(brief, None if count is None else round(count))
    if made and form.text("download"):
        return download(xlsx_bytes(made.sheet), "trials.xlsx")
    return _page(visit, "trials", None, made=made, count=USUAL_TRIALS, **_brief_form(adviser))


def _adviser(visit: Visit) -> Adviser | None:
    """Return None, with the reason on the form, where the site has no model to ask."""
    with visit.form.refusals():
        return Adviser.at(visit.site)
    return None


def _asked(visit: Visit, adviser: Adviser) -> tuple[Adviser, Brief | None]:
    form, space = visit.form, adviser.plant.space({})
    if not form.typed:
        return adviser, None
    age_days, target_mpa = (form.number(name, required=True) for name in ("age_days", "target_mpa"))
    percent = form.number("confidence_pct")
    if (
        percent is not None
        and not LOWEST_CONFIDENCE <= round(percent / 100, 9) <= HIGHEST_CONFIDENCE
    ):
        form.errors["confidence_pct"] = (
            f"Give {LOWEST_CONFIDENCE:.0%} to {HIGHEST_CONFIDENCE:.1%}, such as 90."
        )
    given = _given(visit, [*space.controls, *space.held])
    typed = {name: form.number(f"price_{name}") for name in _materials(adviser)}
    ends = {
        name: [form.number(f"{side}_{name}") for side in ("low", "high")]
        for name in _limitable(adviser)
    }
    if not form.ok:
        return adviser, None
    limits = {name: limit_of(name, *both) for name, both in ends.items() if both != [None] * 2}
    adviser = adviser.priced({name: price for name, price in typed.items() if price is not None})
    confidence = None if percent is None else round(percent / 100, 9)
    return adviser, adviser.brief(age_days, target_mpa, confidence, given, limits)


def _given(visit: Visit, names: Iterable[str]) -> checks.Given:
    form = visit.form
    given: dict[str, float | str] = {}
    for name in filter(form.text, names):
        text = form.text(name)
        if visit.site.settings.field(name).kind != "number" or ":" in text:
            given |= checks.parse_inputs({name: text}, visit.site.settings)
        elif (number := form.number(name)) is not None:
            given[name] = number
    return given


def _materials(adviser: Adviser) -> list[str]:
    """Return what can be given a price: each material, and each type of binder."""
    try:
        return [*masses_kg(adviser.plant.tested_mixes), *adviser.plant.tested_binder_types]
    except StopewatchError:
        return []


def _limitable(adviser: Adviser) -> list[str]:
    plant = adviser.plant
    return list(dict.fromkeys([*plant.tested_mixes.filter([SOLIDS]), *plant.controls]))


def _brief_form(adviser: Adviser) -> dict[str, object]:
    space, materials, limitable = adviser.plant.space({}), _materials(adviser), _limitable(adviser)
    return {"adviser": adviser, "space": space, "materials": materials, "limitable": limitable}


def _page(visit: Visit, name: str, figure: Figure | None = None, **values: object) -> Response:
    chart = embedded(figure) if figure else None
    # A site that has no model yet is not a mistake of the visitor's.
    status = 200 if name == "unready" else None
    return visit.page(f"advice_{name}.html", status, chart=chart, wording=wording, **values)
