"""Forecasts for a site, and the cached one that its pages show.

`status` reads the cached forecast, so pandas and the model are imported only to make a new one.
"""

import hashlib
import io
import json
from collections.abc import Callable, Hashable
from contextlib import ExitStack, suppress
from datetime import date
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, TypeVar, cast

from stopewatch import warehouse
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.record.states import LIVE, State
from stopewatch.domain.site import Site
from stopewatch.system.files import write_whole
from stopewatch.system.locks import locked
from stopewatch.warehouse import Db, Row, alarms, models, runs, verdicts
from stopewatch.warehouse.lab import files

if TYPE_CHECKING:
    from stopewatch.advice.forecast.tables import Forecast

_AT_RISK_COLUMNS = [
    "pour_id", "stope", "sample_id", "sample_key", "samples", "cast_date", "due_date", "age_days",
    "target_mpa", "predicted_mpa", "lower_mpa", "upper_mpa", "p_target", "likely_date", "note",
    "likely_note", "failed", "held",
]  # fmt: skip
_ANSWERS_KEPT = 32
_Answer = TypeVar("_Answer")
_answers: dict[Hashable, object] = {}


def forecast(
    site: Site,
    age_days: float | None = None,
    target_mpa: float | None = None,
    *,
    stope: str | None = None,
    on: date | None = None,
) -> "Forecast":
    """Forecast the fill that is still curing: at an age, on a date, or at each target's own age."""
    from stopewatch.actions.ingest.results import load_values
    from stopewatch.actions.train import champion
    from stopewatch.actions.verdicts.samples import judged
    from stopewatch.advice.forecast.selection import ForecastBrief
    from stopewatch.advice.forecast.tables import Forecast, forecast_tables
    from stopewatch.domain.verdicts.samples import SampleVerdict
    from stopewatch.reports.verdicts import rows

    stope = None if stope is None else judged(site).stope_named(stope)
    brief = ForecastBrief(age_days, on, stope, target_mpa)
    served = champion.serving(site)
    values = load_values(site, tuple(set(State) - {State.ANALYSIS}), LIVE)
    not_passed = (SampleVerdict.FAIL, SampleVerdict.UNCLEAR, SampleVerdict.MISSED)
    record = rows.table(each for each in judged(site).samples if each.verdict in not_passed)
    tables = forecast_tables(served.model, values, brief, site.settings, record, site.today())
    age_days = site.settings.site.target_age_days if age_days is None else age_days
    about = served.model_id, age_days, served.loss_fraction, served.note
    return Forecast(*about, **tables, brief=brief)


def stope_forecast(site: Site, name: str, on: date | None = None) -> "Forecast | None":
    """Forecast one stope, for a page that can do without: None if there is no model to ask."""
    try:
        return forecast(site, stope=name, on=on)
    except StopewatchError:
        return None


def refresh_forecast(site: Site) -> None:
    """Bring the cached forecast up to date, so that no page has to wait for it."""
    _cached(site)


def current_forecast(site: Site) -> "Forecast":
    """Return `forecast(site)`, from the stored copy if nothing behind it has changed."""
    import pandas as pd

    from stopewatch.advice.forecast.selection import ForecastBrief
    from stopewatch.advice.forecast.tables import Forecast

    stored = _cached(site)
    if stored["problem"]:
        raise StopewatchError(stored["problem"])
    tables = {
        name: pd.read_json(io.StringIO(table), orient="table")
        for name, table in stored["tables"].items()
    }
    return Forecast(**stored["about"], **tables, brief=ForecastBrief())


def pours_at_risk(site: Site) -> list[Row]:
    """Return the curing pours that may miss their target or have, weakest first.

    A sample that names no pour stands for its own. Dates are ISO text, and blanks are None. There
    are none if there is no forecast.
    """
    return list(_cached(site, allow_stale_during_ingest=True)["at_risk"])


def remembered(site: Site, question: Hashable, work_out: Callable[[], _Answer]) -> _Answer:
    """Answer from memory while the record, the model, the settings and the day are unchanged."""
    with warehouse.reading(site.database) as db:
        basis = _fingerprint(site, db), str(verdicts.fingerprint(db)), site.today()
    key = site.database, basis, question
    with suppress(KeyError):
        return cast(_Answer, _answers[key])
    if len(_answers) >= _ANSWERS_KEPT:
        _answers.clear()
    answer = _answers[key] = work_out()
    return answer


def _cached(site: Site, *, allow_stale_during_ingest: bool = False) -> dict[str, Any]:
    path = site.state / "forecast.json"

    def if_current() -> tuple[dict[str, Any] | None, dict[str, Any]]:
        with warehouse.reading(site.database) as db:
            made_from = {"basis": _fingerprint(site, db), "revision": str(verdicts.fingerprint(db))}
            # While the lab is entering results, the ingest flow is about to refresh it anyway.
            refresh_is_coming = allow_stale_during_ingest and _is_ingesting(db)
        with suppress(OSError, ValueError):
            stored: dict[str, Any] = json.loads(path.read_bytes())
            is_fresh = refresh_is_coming or stored["revision"] == made_from["revision"]
            if is_fresh and stored["basis"] == made_from["basis"]:
                return stored, made_from
        return None, made_from

    if stored := if_current()[0]:
        return stored
    with ExitStack() as alone:
        # The lock only spares repeated work, so a read-only site does without it.
        with suppress(OSError):
            alone.enter_context(locked(site.state / "forecast.lock"))
        # Read before the forecast is made, so that a change meanwhile leaves it out of date.
        stored, made_from = if_current()
        if not stored:
            stored = made_from | _to_store(site)
            # The file is only a cache, so a full disk must not stop the answer.
            with suppress(OSError):
                write_whole(path, json.dumps(stored).encode())
    return stored


def _fingerprint(site: Site, db: Db) -> str:
    """Digest what the cached forecast depends on, besides the results."""
    serving = models.champion(db) or {}
    model = [serving.get("model_id"), serving.get("sha256"), alarms.level_digest(db)]
    described = [model, site.settings.model_dump_json(), version("stopewatch")]
    return hashlib.sha256(repr(described).encode()).hexdigest()


def _is_ingesting(db: Db) -> bool:
    return bool(files.pending(db)) or any(run["kind"] == "ingest" for run in runs.unfinished(db))


def _to_store(site: Site) -> dict[str, Any]:
    import pandas as pd

    from stopewatch.advice.forecast.tables import TABLES

    try:
        made = forecast(site)
    except StopewatchError as error:
        return {"problem": str(error), "at_risk": []}
    at_risk = made.at_risk.reindex(columns=_AT_RISK_COLUMNS)
    for name in ("cast_date", "due_date", "likely_date"):
        at_risk[name] = pd.to_datetime(at_risk[name]).dt.strftime("%Y-%m-%d")
    return {
        "problem": "",
        "about": made.about,
        "tables": {
            name: getattr(made, name).to_json(orient="table", index=False) for name in TABLES
        },
        "at_risk": json.loads(at_risk.to_json(orient="records")),
    }
