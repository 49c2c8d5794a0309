"""Small simulated sites for the tests of serving, backup and faults."""

import subprocess
import sys

import tomlkit
from support import steps

from stopewatch import warehouse
from stopewatch.actions.ingest import intake
from stopewatch.actions.setup.new_site import init_from
from stopewatch.domain.site import Site
from stopewatch.simulation.plant import simulate
from stopewatch.system.files import write_whole
from stopewatch.warehouse import runs
from stopewatch.warehouse.lab import results

PLANT = simulate(11, steady=True, days=90, samples_per_day=1)
# The last minute of a leap day, so that no test is interrupted by the night.
NEVER = "59 23 29 2 *"


def configure(folder, **tables):
    path = folder / "site.toml"
    document = tomlkit.parse(path.read_text())
    for name, settings in tables.items():
        document.setdefault(name, {}).update(settings)
    write_whole(path, tomlkit.dumps(document).encode())
    return Site.open(folder)


def empty_site(folder, **tables):
    folder.mkdir(exist_ok=True)
    init_from(folder, PLANT.csv(), "simulated.csv", about={"simulated": True})
    configure(folder, training={"recipes": ["curve"]}, schedule={"nightly": NEVER})
    return configure(folder, **tables)


def batch(first, last):
    """Return a CSV file of samples `first` to `last - 1`, and how many results it holds."""
    header, *lines = PLANT.csv().decode().splitlines()
    samples = PLANT.values["sample_id"]
    chosen = samples.isin(samples.unique()[first:last])
    rows = [line for line, wanted in zip(lines, chosen, strict=True) if wanted]
    return "\n".join([header, *rows, ""]).encode(), int(PLANT.values["ucs_mpa"][chosen].count())


def take_in_pending(site):
    return steps.take_in(site)


def store(site, content, name="simulated.csv"):
    intake.receive(site, content, name, who="tests", channel="cli")
    return take_in_pending(site)


def stored(site):
    """Count the results that were taken in, whether accepted or held."""
    with warehouse.reading(site.database) as db:
        counts = results.counts(db)
    return counts["results"] + counts["held"]


def run_states(site, kind):
    with warehouse.reading(site.database) as db:
        return [run["state"] for run in reversed(runs.recent(db)) if run["kind"] == kind]


def command(*arguments):
    return [sys.executable, "-m", "stopewatch", *map(str, arguments)]


def stopewatch(*arguments, under=(), **options):
    return subprocess.run([*under, *command(*arguments)], capture_output=True, text=True, **options)
