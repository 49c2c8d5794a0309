"""The records that QA looks back on: reports, runs and the audit trail."""

from collections.abc import Iterable

from stopewatch import warehouse
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.warehouse import audit, runs


def reports(site: Site, kinds: Iterable[str], *, limit: int, offset: int = 0) -> list[Row]:
    """Return the newest of each kind, each saying whether it is still `kept`."""
    with warehouse.reading(site.database) as db:
        rows = [row for kind in kinds for row in runs.reports(db, kind, limit=limit, offset=offset)]
    return [_with_kept(site, row) for row in rows]


def report(site: Site, report_id: int) -> Row | None:
    with warehouse.reading(site.database) as db:
        row = runs.report(db, report_id)
    return row and _with_kept(site, row)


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


def _with_kept(site: Site, row: Row) -> Row:
    return row | {"kept": bool(row["signed_by"]) or (site.reports / row["path"]).exists()}
