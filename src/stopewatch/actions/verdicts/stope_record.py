"""Gathering a stope's record."""

from datetime import date

from stopewatch import warehouse
from stopewatch.actions import advice
from stopewatch.actions.verdicts import publishing
from stopewatch.actions.verdicts.failures import loss_alarms, touching
from stopewatch.actions.verdicts.samples import JudgedSite, judged
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.domain.verdicts.fill import JudgedFill
from stopewatch.domain.verdicts.samples import JudgedSample, SampleVerdict, Statements, judge
from stopewatch.domain.verdicts.what_if import as_it_stood
from stopewatch.reports.verdicts import wording
from stopewatch.reports.verdicts.stope import StopeForecast, StopeRecord
from stopewatch.warehouse import Db, verdicts
from stopewatch.warehouse.lab import files

_FORECAST_COLUMNS = [
    "pour_id", "target_mpa", "age_days", "predicted_mpa", "lower_mpa", "upper_mpa", "p_target",
    "at_risk", "likely_date", "likely_note", "note", "failed",
]  # fmt: skip


def stope_record(
    site: Site, typed_name: str, on: date | None = None, *, with_forecast: bool = True
) -> StopeRecord:
    """A day that is past gives the record as it stood. One to come moves the ages and forecast."""
    found, today = judged(site), site.today()
    on = None if on == today else on
    name = found.stope_named(typed_name)
    fill = fill_today = found.stopes[name]
    with warehouse.reading(site.database) as db:
        decisions = _decisions(db, [*fill.samples, *fill.strays])
        acceptances, n_unchecked = verdicts.in_force(db, "accept"), len(files.pending(db))
    is_past = on is not None and on < today
    if on and is_past:
        fill = _as_it_stood(site, fill, on, acceptances)
    forecast = None
    # Once every sample has passed and is of age, there is nothing left to forecast.
    has_more_to_come = fill.is_curing or fill.counts["pass"] < len(fill.counted)
    if with_forecast and has_more_to_come and not is_past:
        forecast = advice.remembered(site, (name, on), lambda: _forecast(site, name, on))
    return StopeRecord(
        name,
        on or today,
        today,
        fill,
        fill_today,
        touching(loss_alarms(site), fill.samples),
        decisions,
        _unassigned(found, fill),
        n_unchecked,
        forecast,
    )


def publish(site: Site, record: StopeRecord) -> publishing.Published:
    return publishing.publish(site, "stope", record.name, record.page(site), record.evidence)


def _as_it_stood(site: Site, fill: JudgedFill, day: date, acceptances: Statements) -> JudgedFill:
    cast = [each.sample for each in fill.samples if (each.sample.cast_date or day) <= day]
    if not cast:
        raise StopewatchError(f"None of that stope's samples had been cast by {day}.")
    given = {k: said for k, said in acceptances.items() if site.local(said.made_at).date() <= day}
    then = judge([as_it_stood(sample, day) for sample in cast], site.settings, day, given)
    return JudgedFill(then, fill.strays)


def _unassigned(found: JudgedSite, fill: JudgedFill) -> list[JudgedSample]:
    if not fill.cast_dates:
        return []
    meanwhile = found.cast_between(min(fill.cast_dates), max(fill.cast_dates))
    return [
        each
        for each in JudgedFill(meanwhile).counted
        if each.sample.stope is None and each.verdict is SampleVerdict.FAIL
        if each not in fill.strays
    ]


def _decisions(db: Db, samples: list[JudgedSample]) -> list[Row]:
    names = {each.key: each.name for each in samples}
    rows = [
        row | {"what": wording.STATEMENTS[row["kind"]]} for row in verdicts.statements(db, names)
    ] + [
        row | {"what": wording.decision(row["old"], row["new"])}
        for row in verdicts.decisions_on_results(db, names)
    ]
    # One decision often covers several specimens or samples.
    merged: dict[tuple[object, ...], Row] = {}
    for row in rows:
        said = {key: row[key] for key in ("made_at", "who", "reason", "what")}
        entry = merged.setdefault(tuple(said.values()), said | {"samples": []})
        if (name := names.get(row["sample_key"], row["sample_key"])) not in entry["samples"]:
            entry["samples"].append(name)
    return sorted(merged.values(), key=lambda row: row["made_at"])


def _forecast(site: Site, name: str, on: date | None) -> StopeForecast | None:
    from stopewatch.reports.advice.wording import chance, records

    made = advice.stope_forecast(site, name, on)
    if made is None or made.pours.empty:
        return None
    [whole] = records(made.stopes)
    pours = [r | {"chance": chance(r["p_target"])} for r in records(made.pours[_FORECAST_COLUMNS])]
    return StopeForecast(pours, whole["likely_date"], whole["likely_note"], made.note)
