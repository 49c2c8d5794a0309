"""SIGKILL at random moments of each kind of work, then check that nothing was lost or half done.

Usage: python benchmarks/kills.py [--kills 102] [--seed 0]. Exits 1 on any fault.

Each victim is forked from this warm process and calls the actions that the flows call, so a kill
lands in the work and not in imports. Half of the kills come at a random time, which can fall inside
DuckDB's own writes. The gap between two statements is too short to be hit that way, so the others
come at a random step of the storing code. The data is simulated.
"""

import os

# Thread pools do not survive a fork.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import argparse
import gc
import multiprocessing
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import tomlkit

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import steps

from stopewatch import warehouse
from stopewatch.actions.ingest import inbox, intake
from stopewatch.actions.monitor.scoring import score_new_results
from stopewatch.actions.operate.runs import recorded
from stopewatch.actions.setup.new_site import init_from
from stopewatch.actions.train import champion, model_report, promotion
from stopewatch.domain.site import Site
from stopewatch.monitoring.night import Decision
from stopewatch.simulation.plant import simulate
from stopewatch.warehouse import models, schema

PLANT = simulate(5, steady=True, days=110, samples_per_day=1)
EDITIONS = {day: PLANT.csv(day) for day in (60, 75, 90, 100, 109)}
MIXES = PLANT.tests().head(5)
FORK = multiprocessing.get_context("fork")
# Stands for a later release's migration: it changes the schema and rewrites every result.
MIGRATION = "ALTER TABLE records ADD COLUMN moved INTEGER; UPDATE records SET moved = value_id;"
STORING_CODE = ("stopewatch/warehouse/", "stopewatch/system/files", "actions/ingest/inbox")


class Life(NamedTuple):
    killed: bool
    seconds: float
    steps: int
    acknowledged: list[int]


def take_in(site):
    steps.take_in(site)
    score_new_results(site)


def hand_in(site, day, acknowledge=lambda file_id: None):
    acknowledge(intake.receive(site, EDITIONS[day], f"{day}.csv", who="lab", channel="upload"))
    take_in(site)


def ingest(site, acknowledge):
    hand_in(site, 100, acknowledge)
    catch_up(site)


def catch_up(site):
    inbox.collect(site)
    take_in(site)
    inbox.file_away(site)


def retrain(site, _=None):
    steps.retrain(site)


def promote(site, _):
    if champion.current(site)[0] != 1:
        promotion.promote(site, 1, who="qa", reason="A trial")


def write_reports(site, _):
    steps.monitor(site)
    with recorded(site, "retrain") as run:
        model_report.publish(run, Decision("skip", "A trial"))


def migrate(site, _):
    with warehouse.reading(site.database):
        pass


def first_use(site, acknowledge):
    acknowledge(intake.receive(site, EDITIONS[60], "60.csv", who="lab", channel="upload"))


WORK = {
    "ingest": ingest,
    "retrain": retrain,
    "promotion": promote,
    "report writing": write_reports,
    "migration": migrate,
    "first use": first_use,
}


def make_template(folder):
    """Build a site with two models, results that neither has seen, and a file in its inbox."""
    init_from(folder, EDITIONS[60], "simulated.csv", about={"simulated": True})
    document = tomlkit.parse((folder / "site.toml").read_text())
    document.update(training={"recipes": ["curve"]}, schedule={"inbox_settle_seconds": 0.001})
    (folder / "site.toml").write_text(tomlkit.dumps(document))
    site = Site.open(folder)
    for day in (60, 75):
        hand_in(site, day)
        retrain(site)
    hand_in(site, 90)
    (site.inbox / "109.csv").write_bytes(EDITIONS[109])


@contextmanager
def copy_of(template, name):
    with tempfile.TemporaryDirectory() as folder:
        later = Path(folder, "later.sql")
        later.write_text(MIGRATION)
        upgraded = patch.dict(schema.migrations(), {max(schema.migrations()) + 1: later})
        site = Site.open(shutil.copytree(template, Path(folder, "site")))
        if name == "first use":
            site.database.unlink()
        with upgraded if name == "migration" else nullcontext():
            yield site


def query(site, sql):
    with warehouse.reading(site.database) as db:
        return db.execute(sql).fetchall()


def results_of(site):
    return query(
        site,
        "SELECT sample_id, specimen_id, age_days, ucs_mpa, state, status FROM current_values "
        "ORDER BY ALL",
    )


def serving_of(site):
    """Return all that a promotion changes, and what the champion then predicts."""
    with warehouse.reading(site.database) as db:
        history = [(row["model_id"], row["how"]) for row in models.history(db)]
    tables = ("models", "audit", "decisions", "notices WHERE kind = 'promotion'")
    counts = [query(site, f"SELECT count(*) FROM {table}") for table in tables]
    predicted = champion.predict(site, MIXES).round(9).to_numpy().tolist() if history else None
    return history, counts, predicted


def faults(site, name, acknowledged, whole):
    """Check the site as the kill left it, then after the same work is simply run again."""
    if results_of(site) not in whole["results"]:
        yield "a half-stored file"
    if not set(acknowledged) <= {
        file_id for (file_id,) in query(site, "SELECT file_id FROM files")
    }:
        yield "an acknowledged file is missing"
    if serving_of(site) not in whole["serving"]:
        yield "a half-promoted model"
    listed = [site.reports / path for (path,) in query(site, "SELECT path FROM reports")]
    if name != "first use":
        pages = {*listed, *site.reports.rglob("*.html")}
        if not all(page.exists() and b"</html>" in page.read_bytes()[-200:] for page in pages):
            yield "a half-written report"
    if name == "ingest" and acknowledged:
        catch_up(site)  # The lab was told that its file is safe, so it does not send it again.
    else:
        WORK[name](site, lambda file_id: None)
    if (results_of(site), serving_of(site)) != (whole["results"][-1], whole["serving"][-1]):
        yield "the next run ends differently from one that was never killed"
    with recorded(site, "monitor"):
        pass
    if query(site, "FROM runs WHERE state = 'running'"):
        yield "a dead run still counts as running"
    if name == "migration" and query(site, "FROM records WHERE moved IS NULL"):
        yield "a half-migrated table"


def whole_states(template, name):
    """Run the work undisturbed, and return the states that count as whole, the final one last."""
    with copy_of(template, name) as site:
        whole = {"results": [results_of(site)], "serving": [serving_of(site)]}
        if name == "ingest":
            hand_in(site, 100)
            whole["results"].append(results_of(site))
            # Predictions follow the plant's level, so each stored file moves them.
            whole["serving"].append(serving_of(site))
        WORK[name](site, lambda file_id: None)
        whole["results"].append(results_of(site))
        whole["serving"].append(serving_of(site))
    return whole


def victim(site, name, acknowledge, steps, fatal_step):
    """Do the work, counting each entry to and return from the code that stores anything."""

    def count(frame, event, _):
        if event == "call" and not any(part in frame.f_code.co_filename for part in STORING_CODE):
            return None
        frame.f_trace_lines = False
        steps.value += 1
        if steps.value == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)
        return count

    sys.settrace(count)
    WORK[name](site, acknowledge)


def run_victim(site, name, *, after_seconds=None, at_step=None):
    acknowledgements, steps = FORK.SimpleQueue(), FORK.RawValue("i")
    process = FORK.Process(target=victim, args=(site, name, acknowledgements.put, steps, at_step))
    process.start()
    started = time.monotonic()
    process.join(after_seconds)
    process.kill()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL), f"{name} failed by itself"
    life = Life(process.exitcode != 0, time.monotonic() - started, steps.value, [])
    while not acknowledgements.empty():
        life.acknowledged.append(acknowledgements.get())
    return life


def kill_repeatedly(template, name, kills, chance):
    whole, found = whole_states(template, name), Counter()
    with copy_of(template, name) as site:
        full = run_victim(site, name)
    while kills:
        with copy_of(template, name) as site:
            if kills % 2:
                life = run_victim(site, name, at_step=chance.randint(1, full.steps))
            else:
                life = run_victim(site, name, after_seconds=chance.uniform(0, full.seconds))
            if life.killed:
                kills -= 1
                found.update(faults(site, name, life.acknowledged, whole))
            else:
                full = life
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="not used: the data is simulated")
    parser.add_argument("--kills", type=int, default=102)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance, failed = random.Random(options.seed), False
    print("| Killed during | Kills | Faults |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as template:
        make_template(Path(template))
        # Otherwise each victim spends its short life collecting the libraries' objects.
        gc.freeze()
        for position, name in enumerate(WORK):
            kills = len(range(position, options.kills, len(WORK)))
            found = kill_repeatedly(template, name, kills, chance)
            listed = "; ".join(f"{fault} ({count})" for fault, count in found.items())
            print(f"| {name} | {kills} | {listed or 'none'} |", flush=True)
            failed = failed or bool(found)
    sys.exit(failed)


if __name__ == "__main__":
    main()
