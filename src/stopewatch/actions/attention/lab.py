"""What needs attention in the lab: held rows, overdue breaks and files that were not taken in."""

from collections.abc import Iterator
from datetime import timedelta

from stopewatch import warehouse
from stopewatch.actions.attention.concern import Concern
from stopewatch.domain.site import Site
from stopewatch.domain.words import counted
from stopewatch.system.clock import utc_now
from stopewatch.warehouse.lab import results, search, set_aside

REFUSALS_SHOWN_FOR = timedelta(days=7)


def concerns(site: Site) -> Iterator[Concern]:
    with warehouse.reading(site.database) as db:
        to_review = results.counts(db)["to_review"]
        overdue = search.due_counts(db, site.today())["overdue"]
        refused = search.refused_since(db, utc_now() - REFUSALS_SHOWN_FOR)
        aside = {file["file_id"]: file["reason"] for file in set_aside.waiting(db)}
    refused = [file for file in refused if file["file_id"] not in aside]
    if aside:
        title = counted(len(aside), "file or entry is", "files or entries are") + " set aside"
        detail = f"No verdict or chart has their results. {next(iter(aside.values()))}"
        yield Concern("alarm", title, detail, "/set-aside", "Retry or drop", "set-aside")
    if to_review:
        title = counted(to_review, "row awaits", "rows await") + " QA"
        detail = "A held row stays out of the model and the charts until it is answered."
        yield Concern("watch", title, detail, "/held", "Review", "held")
    if overdue:
        title = counted(overdue, "break is", "breaks are") + " overdue"
        yield Concern("watch", title, "", "/lab", "See which")
    if refused:
        title = counted(len(refused), "file or entry was", "files or entries were") + " refused"
        yield Concern("watch", title, refused[0]["reason"], "/entries", "See why")
