"""Verdicts for a program: the same answers as `compliance`, `stope` and `report` give."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query

from stopewatch.actions.verdicts import samples
from stopewatch.actions.verdicts.month_report import month_report
from stopewatch.actions.verdicts.signed import signed_records
from stopewatch.actions.verdicts.stope_record import stope_record
from stopewatch.actions.views.stopes import stope_list
from stopewatch.domain.months import Month
from stopewatch.domain.row import Row
from stopewatch.reports.verdicts import rows
from stopewatch.web.api.routes import Caller
from stopewatch.web.api.schemas import MAX_ROWS, errors

router = APIRouter(prefix="/api/v1")


@router.get("/compliance")
def compliance(
    client: Caller,
    cast_from: date | None = None,
    cast_to: date | None = None,
    stope: Annotated[str | None, Query(min_length=1)] = None,
    limit: Annotated[int, Query(ge=1, le=MAX_ROWS)] = MAX_ROWS,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> Row:
    """Each sample that has a target, with its verdict, first cast first. Counts are of them all."""
    fill = samples.compliance(client.site, cast_from, cast_to, stope or "")
    judged = [each for each in fill.samples if each.target]
    page = [rows.of_sample(each) for each in judged[offset : offset + limit]]
    return rows.of_samples(fill) | {"total": len(judged), "samples": page} | _about(client)


@router.get("/stopes")
def stopes(client: Caller) -> Row:
    """Every stope with its verdict, the last filled first."""
    listed = [
        {
            "stope": stope.name,
            **rows.of_fill(stope.fill),
            "unanswered": stope.n_unanswered,
            "pours_at_risk": stope.n_pours_at_risk,
            "alarms": [rows.of_alarm(alarm) for alarm in stope.alarms],
        }
        for stope in stope_list(client.site)
    ]
    return {"stopes": listed} | _about(client)


# A stope's name may hold a slash.
@router.get("/stopes/{name:path}", responses=errors(404))
def stope(client: Caller, name: str, on: date | None = None) -> Row:
    """A stope's strength record: evidence for a decision, and no permit to blast."""
    try:
        record = stope_record(client.site, name, on)
    except samples.NoSuchStope as error:
        raise HTTPException(404, str(error)) from None
    signed = [each.data for each in signed_records(client.site, "stope", record.name)]
    return record.data | {"signed": signed} | _about(client)


@router.get("/report")
def report(client: Caller, month: Annotated[str, Query(description="As YYYY-MM.")]) -> Row:
    """The figures of a month's report."""
    return month_report(client.site, Month.parse(month)).data | _about(client)


def _about(client: Caller) -> Row:
    return {"simulated": client.site.settings.site.simulated}
