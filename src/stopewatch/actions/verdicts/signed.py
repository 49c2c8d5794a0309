"""Whether a stope record or a month's report still agrees with the record."""

from dataclasses import dataclass
from datetime import datetime

from stopewatch import warehouse
from stopewatch.actions.verdicts.samples import JudgedSite, judged
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.months import Month
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.domain.verdicts.evidence import Evidence, LaterChanges, changes_since, evidence_of
from stopewatch.domain.words import counted
from stopewatch.warehouse import verdicts


@dataclass(frozen=True)
class SignedRecord:
    report_id: int
    # `stope` or `month`, and the stope's name or the month.
    kind: str
    subject: str
    signed_by: str
    signed_at: datetime
    # The last one signed on the same subject, if that is another.
    superseded_by: int | None
    changes: LaterChanges

    @property
    def warning(self) -> str:
        what = "record of stope" if self.kind == "stope" else "report for"
        return f"The signed {what} {self.subject} is out of date"

    @property
    def detail(self) -> str:
        first, *others = self.changes.sentences
        more = f" {counted(len(others), 'more sample has', 'more samples have')} changed."
        return first + more * bool(others)

    @property
    def data(self) -> Row:
        names = ("report_id", "signed_by", "signed_at", "superseded_by")
        return {name: getattr(self, name) for name in names} | {"changes": self.changes.sentences}

    @property
    def needs_signing_again(self) -> bool:
        return bool(self.changes.sentences) and self.superseded_by is None


def evidence_now(found: JudgedSite, kind: str, subject: str) -> Evidence:
    if kind == "month":
        month = Month.parse(subject)
        return evidence_of(found.cast_between(month.first_day, month.last_day))
    stope = found.stopes.get(subject)
    return evidence_of([*stope.samples, *stope.strays] if stope else [])


def signed_records(site: Site, kind: str = "", subject: str = "") -> list[SignedRecord]:
    """Return those of one subject, or all, the last signed first."""
    with warehouse.reading(site.database) as db:
        rows = verdicts.signed(db, kind, subject)
    found = judged(site) if rows else JudgedSite([])
    records = []
    for row in rows:
        now = evidence_now(found, row["kind"], row["subject"])
        changes = changes_since(row.pop("evidence"), now)
        records.append(SignedRecord(**row, changes=changes))
    return records


def signed_record(site: Site, report_id: int) -> SignedRecord | None:
    with warehouse.reading(site.database) as db:
        made = verdicts.evidence(db, report_id)
    records = signed_records(site, made["kind"], made["subject"]) if made else []
    return next((record for record in records if record.report_id == report_id), None)


def refuse_if_out_of_date(site: Site, report_id: int) -> None:
    """Nobody may sign a page that the record has already left behind."""
    with warehouse.reading(site.database) as db:
        made = verdicts.evidence(db, report_id)
    if made and made["evidence"] != evidence_now(judged(site), made["kind"], made["subject"]):
        raise StopewatchError(
            f"The results behind report {report_id} have changed since it was made, so it cannot "
            "be signed. Make it again, read it, and sign the new one."
        )
