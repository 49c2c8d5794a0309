"""A simulated year of one paste plant, for trying the product."""

from datetime import date, timedelta
from pathlib import Path

from stopewatch.actions.ingest import intake
from stopewatch.actions.setup.new_site import init_from
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import SETTINGS_FILE, Site
from stopewatch.simulation.plant import Loss, Simulated, simulate

DAYS = 365
# Two trainings come before the weak lot, so that the gate has a champion to compare with and QA has
# one to roll back to. The last workbook is two days old, so that the lab has specimens due.
HANDED_IN_ON_DAYS = (270, 320, DAYS - 3)
WEAK_LOT = Loss(0.2, from_day=340)


def plant(seed: int = 0) -> Simulated:
    start = date.today() - timedelta(days=DAYS - 1)
    return simulate(seed, steady=True, days=DAYS, start=start, losses=[WEAK_LOT], slips=4)


def make_site(folder: Path, simulated: Simulated) -> Site:
    if (folder / SETTINGS_FILE).exists():
        raise StopewatchError(
            f"{folder.resolve()} already holds a site, and simulated results must not join it. "
            "Name a new folder with --site."
        )
    about = {"name": "Simulated paste plant", "simulated": True}
    init_from(folder, simulated.csv(HANDED_IN_ON_DAYS[0]), "simulated.csv", about=about)
    return Site.open(folder)


def save_workbook(site: Site, simulated: Simulated, day: int) -> None:
    """Hand in the lab's records as they stood on that day."""
    name = f"simulated-{simulated.date_of(day):%Y-%m-%d}.csv"
    intake.receive(site, simulated.csv(day), name, who="demo", channel="cli")
