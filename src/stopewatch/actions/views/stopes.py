"""Stopes and pours with their verdicts, and the failures that wait for an answer."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from stopewatch.actions import advice
from stopewatch.actions.verdicts.failures import loss_alarms, touching, unanswered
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
    n_pours_at_risk: int
    alarms: list[Row]
    last_signed: SignedRecord | None


@dataclass(frozen=True)
class PourDetail:
    pour_id: str
    # Some plants number each stope's pours from 1, so one id may stand for several.
    by_stope: dict[str | None, JudgedFill]
    stopes: dict[str, JudgedFill]
    # Its rows in the forecast, if that has it at risk.
    at_risk: list[Row]
    alarms: list[Row]


def stope_list(site: Site, names: Collection[str] | None = None) -> list[ListedStope]:
    """Return these stopes, or all, the last filled first."""
    waiting, losses = unanswered(site), loss_alarms(site)
    at_risk = Counter(pour["stope"] for pour in advice.pours_at_risk(site))
    signed = {record.subject: record for record in reversed(signed_records(site, "stope"))}
    listed = [
        ListedStope(
            name,
            fill,
            len(waiting.get(name, ())),
            at_risk[name],
            touching(losses, fill.samples),
            signed.get(name),
        )
        for name, fill in judged(site).stopes.items()
        if names is None or name in names
    ]
    return sorted(listed, key=lambda stope: stope.fill.last_cast or date.min)[::-1]


def pour_detail(site: Site, pour_id: str) -> PourDetail | None:
    found = judged(site)
    named = [each for each in found.samples if each.sample.pour_id == pour_id]
    alarms = touching(loss_alarms(site), named)
    by_stope = JudgedFill(named).by(lambda each: each.sample.stope)
    at_risk = [pour for pour in advice.pours_at_risk(site) if pour["pour_id"] == pour_id]
    return PourDetail(pour_id, by_stope, found.stopes, at_risk, alarms) if named else None
