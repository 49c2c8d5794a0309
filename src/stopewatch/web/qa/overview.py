"""The first page: is anything wrong?"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import Response

from stopewatch import warehouse
from stopewatch.actions import advice
from stopewatch.actions.monitor.monitoring_status import MonitoringStatus, read_standing
from stopewatch.actions.operate import notify
from stopewatch.actions.operate.schedule import missed_night
from stopewatch.actions.operate.status import changed_inputs, failed_runs
from stopewatch.actions.train.champion import DamagedModel, model_of
from stopewatch.domain.site import Site
from stopewatch.system.clock import utc_now
from stopewatch.warehouse import Db, Row, models, results, runs, search
from stopewatch.web import charts
from stopewatch.web.visit import Viewer

router = APIRouter()

CHARTED_VALUES = 600
REFUSALS_SHOWN_FOR = timedelta(days=7)
# An entry is normally taken in within seconds.
STUCK_AFTER = timedelta(minutes=10)


@dataclass(frozen=True)
class Concern:
    tone: Literal["alarm", "watch"]
    title: str
    detail: str
    address: str = ""
    action: str = ""


@router.get("/")
def overview(visit: Viewer) -> Response:
    site = visit.site
    at_risk = advice.pours_at_risk(site)
    with warehouse.reading(site.database) as db:
        counts, champion = results.counts(db), models.champion(db)
        standing, night = read_standing(site, db), runs.latest(db, "nightly")
        tests = search.recent_tests(db, values=CHARTED_VALUES)
        concerns = [
            *_about_the_fill(standing, at_risk),
            *_about_the_lab(site, db, counts),
            *_about_the_model(site, db, champion),
            *_about_the_service(site, db),
        ]
    if damage := _damage(site, champion):
        concerns.append(Concern("alarm", "The champion is damaged", damage, "/models", "See model"))
    if problem := visit.server.settings_problem:
        concerns.append(Concern("alarm", "No flow can run until site.toml is mended", problem))
    points = tuple(
        (
            t["test_date"],
            *(100 * t[k] / t["predicted_mpa"] for k in ("ucs_mpa", "lower_mpa", "upper_mpa")),
        )
        for t in tests
    )
    return visit.page(
        "overview.html",
        concerns=sorted(concerns, key=lambda concern: concern.tone != "alarm"),
        counts=counts,
        champion=champion,
        standing=standing,
        night=night,
        chart=charts.recent_tests(points) if points else None,
    )


def _about_the_fill(standing: MonitoringStatus, at_risk: list[Row]) -> Iterator[Concern]:
    for alarm in standing.alarms:
        detail = "Retraining waits for QA's answer."
        if alarm["loss_fraction"]:
            detail += f" Predictions are lowered by {alarm['loss_fraction']:.0%} meanwhile."
        yield Concern("alarm", alarm["title"], detail, f"/alarms/{alarm['alarm_id']}", "See alarm")
    if at_risk:
        names = ", ".join(
            row["pour_id"] or row["sample_key"] for row in at_risk[:5]
        ) + " and more" * (len(at_risk) > 5)
        title = _counted(len(at_risk), "pour may miss its", "pours may miss their") + " target"
        yield Concern(
            "alarm",
            title,
            f"Weakest first: {names}. A forecast, not a release.",
            "/forecast",
            "See forecast",
        )
    if standing.status == "watch":
        detail = " ".join(standing.reasons)
        yield Concern("watch", "Monitoring has seen something move", detail, "/alarms", "See more")


def _about_the_lab(site: Site, db: Db, counts: Row) -> Iterator[Concern]:
    if counts["to_review"]:
        title = _counted(counts["to_review"], "row awaits", "rows await") + " QA"
        detail = "A held row stays out of the model and the charts until it is answered."
        yield Concern("watch", title, detail, "/held", "Review")
    if overdue := search.due_counts(db, site.today())["overdue"]:
        title = _counted(overdue, "break is", "breaks are") + " overdue"
        yield Concern("watch", title, "", "/lab", "See which")
    if refused := search.refused_since(db, utc_now() - REFUSALS_SHOWN_FOR):
        title = _counted(len(refused), "file or entry was", "files or entries were") + " refused"
        yield Concern("watch", title, refused[0]["reason"], "/entries", "See why")


def _about_the_model(site: Site, db: Db, champion: Row | None) -> Iterator[Concern]:
    if waiting := models.awaiting_approval(db):
        title, address = (
            f"Model {waiting['model_id']} awaits approval",
            f"/models/{waiting['model_id']}",
        )
        yield Concern("watch", title, "It passed the gate.", address, "Review")
    if champion and (changed := changed_inputs(site, champion)):
        yield Concern("watch", "The champion has other inputs", changed, "/models", "See model")


def _damage(site: Site, champion: Row | None) -> str:
    try:
        if champion:
            model_of(site, champion)
    except DamagedModel as error:
        return str(error)
    return ""


def _about_the_service(site: Site, db: Db) -> Iterator[Concern]:
    for run in failed_runs(db):
        title = f"The last {run['kind']} run failed"
        yield Concern("alarm", title, run["summary"], "/runs", "See runs")
    if due := missed_night(site, db, grace=timedelta(hours=1)):
        detail = f"It was due at {site.local(due):%Y-%m-%d %H:%M}."
        yield Concern("watch", "The nightly flow has not run", detail, "/runs", "See runs")
    if stuck := search.waiting_since(db, utc_now() - STUCK_AFTER):
        title = _counted(stuck, "entry is", "entries are") + " saved but not yet checked"
        detail = "Nothing is lost, but the flows seem to have stopped. Tell site IT."
        yield Concern("alarm", title, detail, "/entries", "See which")
    if failures := notify.failures(site, db):
        first = failures[0]
        title = _counted(len(failures), "alert was", "alerts were") + " not delivered"
        yield Concern("watch", title, f"{first['title']}: {first['address']} {first['problem']}.")


def _counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"
