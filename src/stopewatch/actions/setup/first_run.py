"""From a lab's workbook to a trained site, for someone who has only a browser."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from stopewatch import warehouse
from stopewatch.actions.ingest import intake
from stopewatch.actions.setup.matching import Matching
from stopewatch.actions.setup.new_site import init_from
from stopewatch.domain.site import Site
from stopewatch.reports.validation import summary
from stopewatch.warehouse import audit, models, runs
from stopewatch.warehouse.lab import files

FIRST_FILE = 1


@dataclass(frozen=True)
class FirstTraining:
    stage: Literal["storing", "training", "done", "stopped"]
    message: str = ""


def make_site(
    folder: Path, matched: Matching, content: bytes, about: Mapping[str, Any], *, who: str
) -> Site:
    """Make the site, and leave its first file for the ingest flow."""
    init_from(folder, content, matched.name, answers=matched.answers, about=about)
    site = Site.open(folder)
    intake.receive(
        site, content, matched.name, who=who, channel="upload", answers=matched.own_answers
    )
    with warehouse.transaction(site.database) as db:
        subject, reason = site.settings.site.name, f"Made from {matched.name}."
        audit.record(db, who=who, action="set up site", subject=subject, reason=reason)
    return site


def first_training(site: Site) -> FirstTraining:
    """Say how far the flows have got with the first file and the first model."""
    with warehouse.reading(site.database) as db:
        file, run = files.get(db, FIRST_FILE), runs.latest(db, "retrain", "nightly")
        decisions, has_model = models.decisions(db, limit=1), models.champion(db) is not None
    if file is None:
        return FirstTraining("done")
    if file["state"] == "pending":
        return FirstTraining("storing")
    if file["state"] == "refused":
        return FirstTraining("stopped", file["reason"])
    stored = f"{file['name']}: {summary(file['counts'])}"
    if run is None:
        return FirstTraining("training", stored)
    if has_model:
        return FirstTraining("done", f"The site is set up and its first model is trained. {stored}")
    why = decisions[0]["reason"] if decisions else run["summary"]
    return FirstTraining("stopped", f"{stored} There is no model yet. {why}")
