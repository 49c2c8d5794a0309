"""Stopes and pours with their verdicts, and the failures that wait for an answer."""

from dataclasses import dataclass
from datetime import date

from stopewatch import warehouse
from stopewatch.actions.verdicts.failures import alarms_touching, unanswered
from stopewatch.actions.verdicts.samples import judged
from stopewatch.actions.verdicts.signed import SignedRecord, signed_records
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.domain.verdicts.fill import JudgedFill


@dataclass(frozen=True)
class ListedStope:
    name: str
    fill: JudgedFill
    n_unanswered: int
    last_signed: SignedRecord | None


@dataclass(frozen=True)
class PourDetail:
    pour_id: str
    # Some plants number each stope's pours from 1, so one id may stand for several.
    by_stope: dict[str | None, JudgedFill]
    stopes: dict[str, JudgedFill]
    alarms: list[Row]


def stope_list(site: Site) -> list[ListedStope]:
    """Return every stope, the last filled first."""
    waiting = unanswered(site)
    signed = {record.subject: record for record in reversed(signed_records(site, "stope"))}
    listed = [
        ListedStope(name, fill, len(waiting.get(name, ())), signed.get(name))
        for name, fill in judged(site).stopes.items()
    ]
    return sorted(listed, key=lambda s: s.fill.last_cast or date.min)[::-1]


def pour_detail(site: Site, pour_id: str) -> PourDetail | None:
    found = judged(site)
    named = [each for each in found.samples if each.sample.pour_id == pour_id]
    with warehouse.reading(site.database) as db:
        alarms = alarms_touching(db, named)
    by_stope = JudgedFill(named).by(lambda each: each.sample.stope)
    return PourDetail(pour_id, by_stope, found.stopes, alarms) if named else None
