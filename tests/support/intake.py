"""A small site that takes files in without Prefect."""

import pandas as pd
from support import steps

from stopewatch import warehouse
from stopewatch.actions.ingest import intake, results, review
from stopewatch.domain.site import Site
from stopewatch.warehouse.lab.results import counts, revision

QA = {"who": "Ana", "reason": "Checked the bench sheet"}
MIX = ("binder_pct", "solids_pct", "age_days", "ucs_mpa")
HEADER = "sample_id,cast_date,binder_pct,solids_pct,age_days,ucs_mpa\n"
BOOK = HEADER + (
    "S1,2024-01-01,5,74,7,0.5\n"
    "S1,2024-01-01,5,74,7,0.5\n"
    "S1,2024-01-01,5,74,28,\n"
    "S2,2024-01-02,6,74,7,0.65\n"
    "S2,2024-01-02,6,74,7,0.7\n"
    "S3,2024-01-03,5,74,7,0.45\n"
)


class Lab:
    def __init__(self, folder, columns=MIX, more=""):
        self.folder = folder
        self.configure(columns, more)

    def configure(self, columns, more=""):
        tables = "".join(f"[columns.{name}]\n" for name in columns)
        self.folder.mkdir(exist_ok=True)
        (self.folder / "site.toml").write_text(tables + more, encoding="utf-8")
        self.site = Site.open(self.folder)

    def receive(self, content, name="lab.csv", channel="cli", **options):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        if isinstance(content, str):
            content = content.encode()
        return intake.receive(self.site, content, name, who="Li", channel=channel, **options)

    def take_in(self, *file_ids):
        return steps.take_in(self.site, file_ids)

    def take(self, *arguments, **options):
        return self.take_in(self.receive(*arguments, **options))

    def values(self):
        return results.load_values(self.site)

    def strengths(self):
        return sorted(self.values()["ucs_mpa"])

    def queue(self):
        return review.held(self.site)

    def counts(self):
        with warehouse.reading(self.site.database) as db:
            return counts(db) | {"revision": revision(db)}


def tally(taken):
    return taken.accepted, taken.held, taken.duplicates
