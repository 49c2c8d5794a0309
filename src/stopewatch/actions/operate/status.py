"""What a site holds and what needs attention, read without any heavy library."""

from collections.abc import Iterator
from datetime import timedelta

from stopewatch import warehouse
from stopewatch.actions.operate import notify
from stopewatch.actions.operate.schedule import missed_night
from stopewatch.domain.site import Site
from stopewatch.warehouse import Db, Row, alarms, models, results, runs


def status(site: Site) -> Row:
    with warehouse.reading(site.database) as db:
        counts, champion = results.counts(db), models.champion(db)
        open_alarms = alarms.open_alarms(db)
        attention = [f"Alarm {a['alarm_id']}: {a['title']}" for a in open_alarms]
        if counts["to_review"]:
            attention.append(f"Rows that await QA (`stopewatch held`): {counts['to_review']:,}.")
        attention += [*_about_models(site, db, champion), *_about_runs(site, db)]
    return {
        **counts,
        "champion": champion and models.summary(champion),
        "alarms": open_alarms,
        "attention": attention,
        "simulated": site.settings.site.simulated,
    }


def changed_inputs(site: Site, champion: Row) -> str | None:
    """Say what follows for the champion when `site.toml` no longer lists its inputs."""
    added = [name for name in site.settings.inputs if name not in champion["inputs"]]
    dropped = [name for name in champion["inputs"] if name not in site.settings.inputs]
    effects = [f"ignores {', '.join(added)}"] * bool(added)
    effects += [f"still uses {', '.join(dropped)}"] * bool(dropped)
    if not effects:
        return None
    return (
        f"The inputs in site.toml have changed. Model {champion['model_id']} keeps serving and "
        f"{' and '.join(effects)} until a retrain replaces it. Stored results are unaffected."
    )


def _about_models(site: Site, db: Db, champion: Row | None) -> Iterator[str]:
    if waiting := models.awaiting_approval(db):
        yield f"Model {waiting['model_id']} awaits approval (`stopewatch promote`)."
    if champion and (changed := changed_inputs(site, champion)):
        yield changed


def failed_runs(db: Db) -> list[Row]:
    """Return the failed runs whose work no later run has done."""
    covering = {
        "nightly": ("nightly",),
        "retrain": ("nightly", "retrain"),
        "ingest": ("nightly", "ingest"),
        "monitor": ("nightly", "retrain", "ingest", "monitor"),
    }
    latest = {kind: runs.latest(db, *kinds) for kind, kinds in covering.items()}
    return [r for kind, r in latest.items() if r and r["kind"] == kind and r["state"] == "failed"]


def _about_runs(site: Site, db: Db) -> Iterator[str]:
    for run in failed_runs(db):
        yield f"Run {run['run_id']} ({run['kind']}) failed. {run['summary']}"
    if due := missed_night(site, db, grace=timedelta(hours=1)):
        yield f"The night due at {site.local(due):%Y-%m-%d %H:%M} has not run."
    for failure in notify.failures(site, db):
        yield f"Not delivered: {failure['title']}: {failure['address']} {failure['problem']}"
