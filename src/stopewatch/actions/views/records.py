"""The records that QA looks back on: reports, runs and the audit trail."""

from collections.abc import Iterable

from stopewatch import warehouse
from stopewatch.actions.verdicts.signed import signed_record
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.warehouse import audit, runs


def reports(site: Site, kinds: Iterable[str], *, limit: int, offset: int = 0) -> list[Row]:
    """Return the newest of each kind, each saying whether it is `kept` and `is_out_of_date`."""
    with warehouse.reading(site.database) as db:
        rows = [row for kind in kinds for row in runs.reports(db, kind, limit=limit, offset=offset)]
    return [_with_standing(site, row) for row in rows]


def report(site: Site, report_id: int) -> Row | None:
    with warehouse.reading(site.database) as db:
        row = runs.report(db, report_id)
    return row and _with_standing(site, row)


def signed_at_path(site: Site, path: str) -> int | None:
    """Return the id of the signed report that has this path in the reports folder."""
    with warehouse.reading(site.database) as db:
        return runs.signed_paths(db).get(path)


def recent_runs(site: Site, *, limit: int, offset: int) -> list[Row]:
    with warehouse.reading(site.database) as db:
        return runs.recent(db, limit=limit, offset=offset)


def audit_trail(site: Site, *, limit: int, offset: int) -> list[Row]:
    with warehouse.reading(site.database) as db:
        return audit.entries(db, limit=limit, offset=offset)


def _with_standing(site: Site, row: Row) -> Row:
    record = row["signed_by"] and row["subject"] and signed_record(site, row["report_id"])
    return row | {
        "kept": bool(row["signed_by"]) or (site.reports / row["path"]).exists(),
        "is_out_of_date": bool(record and record.changes.sentences),
    }
