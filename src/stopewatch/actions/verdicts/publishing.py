"""Writing a stope record or a month's report to the reports folder, with what it rests on."""

from dataclasses import dataclass
from pathlib import Path

from stopewatch import warehouse
from stopewatch.actions.operate.runs import recorded
from stopewatch.domain.site import Site
from stopewatch.domain.verdicts.evidence import Evidence
from stopewatch.warehouse import verdicts


@dataclass(frozen=True)
class Published:
    report_id: int
    path: Path


def publish(site: Site, kind: str, subject: str, html: str, evidence: Evidence) -> Published:
    with recorded(site, kind) as run:
        run.note(f"{kind.capitalize()} {subject}.")
        path = run.publish(kind, html)
        with warehouse.transaction(site.database) as db:
            relative = path.relative_to(site.reports).as_posix()
            return Published(verdicts.add_evidence(db, relative, subject, evidence), path)
