"""A simulated year of one paste plant, for trying the product."""

from datetime import date, timedelta
from functools import partial
from pathlib import Path

from stopewatch.actions.ingest import intake
from stopewatch.actions.setup.new_site import init_from
from stopewatch.actions.setup.site_changes import change_settings
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import SETTINGS_FILE, Site
from stopewatch.simulation.plant import Loss, Simulated, simulate

DAYS = 365
# Two trainings come before the weak lot, so that the gate has a champion to compare with and QA has
# one to roll back to. The last workbook is two days old, so that the lab has specimens due.
HANDED_IN_ON_DAYS = (250, 300, DAYS - 3)
WEAK_LOT_LOSS = 0.4
# A well-run plant, so that the weak lot stands out.
ROUGHNESS = 0.5
BINDER_PRICE_PER_T = 180


def plant(seed: int = 0) -> Simulated:
    """The weak lot comes in with the last stope that has 28-day results, and fails that one."""
    start = date.today() - timedelta(days=DAYS - 1)
    run = partial(simulate, seed, days=DAYS, start=start, roughness=ROUGHNESS)
    sound = run()
    tested = sound.tests(HANDED_IN_ON_DAYS[-1]).query("planned_age_days == 28")
    begun = tested.groupby("stope")["cast_date"].min().max()
    return run(losses=[Loss(WEAK_LOT_LOSS, (begun - sound.first_day).days)], slips=4)


def make_site(folder: Path, simulated: Simulated) -> Site:
    if (folder / SETTINGS_FILE).exists():
        raise StopewatchError(
            f"{folder.resolve()} already holds a site, and simulated results must not join it. "
            "Name a new folder with --site."
        )
    about = {"name": "Simulated paste plant", "simulated": True}
    init_from(folder, simulated.csv(HANDED_IN_ON_DAYS[0]), "simulated.csv", about=about)
    price: dict[tuple[str, ...], int] = {("design", "price_per_t", "binder"): BINDER_PRICE_PER_T}
    change_settings(Site.open(folder), price, who="demo", reason="An invented price")
    return Site.open(folder)


def save_workbook(site: Site, simulated: Simulated, day: int) -> None:
    """Hand in the lab's records as they stood on that day."""
    name = f"simulated-{simulated.date_of(day):%Y-%m-%d}.csv"
    intake.receive(site, simulated.csv(day), name, who="demo", channel="cli")
