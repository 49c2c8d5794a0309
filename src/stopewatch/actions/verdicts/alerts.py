"""Telling people, once, of each recent failure and of each signed record that is out of date."""

from stopewatch import warehouse
from stopewatch.actions.operate import report_files
from stopewatch.actions.verdicts.failures import unanswered
from stopewatch.actions.verdicts.signed import signed_records
from stopewatch.domain.site import Site
from stopewatch.reports.verdicts import wording
from stopewatch.warehouse import notices, verdicts


def announce(site: Site) -> list[str]:
    """Queue an alert for each stope or signed record with news, and return them as sentences."""
    waiting = unanswered(site)
    flagged = [record for record in signed_records(site) if record.changes.sentences]
    if not waiting and not flagged:
        return []
    sent, to_stamp = [], []
    with warehouse.transaction(site.database) as db:
        known = verdicts.announced(db)

        def is_news(subjects: list[str]) -> bool:
            new = [subject for subject in subjects if subject not in known]
            verdicts.add_announcements(db, new)
            return bool(new)

        for stope, samples in waiting.items():
            if is_news([f"sample {each.key}: {each.shortfall}" for each in samples]):
                sent.append((wording.failures_title(stope, samples), wording.worst_of(samples)))
        for record in flagged:
            if is_news([f"report {record.report_id}: {s}" for s in record.changes.sentences]):
                to_stamp.append(record.report_id)
                if record.needs_signing_again:
                    sent.append((record.warning, record.detail))
        for title, body in sent:
            notices.queue(db, "alarm", title, body)
    for report_id in to_stamp:
        report_files.write_signed(site, report_id)
    return [f"{title}. {body}" for title, body in sent]
