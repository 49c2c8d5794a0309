"""Record small simulated models in the current format, once `archive.FORMAT` has been raised.

python tests/released/make_models.py
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import pandas as pd
from support.curve import INPUTS, campaign_model, champion_of, scattered

from stopewatch.modelling.archive import FORMAT
from stopewatch.modelling.level.changes import Change

FOLDER = Path(__file__).with_name("models")


def dated_plant():
    """Two tailings, a site's own dose, blanks, frost and a declared change."""
    tests = scattered(24)
    number = pd.factorize(tests["sample_key"])[0]
    tests = tests.assign(
        cast_date=pd.Timestamp("2025-01-01") + pd.to_timedelta(3 * number, unit="D"),
        tailings_source=np.where(number % 2, "North", "South"),
        lime_pct=np.where(number % 7, 0.2 * 2.0 ** (number % 6), np.nan),
        curing_temp_c=5.0 * (number % 5) - 5,
        ucs_mpa=tests["ucs_mpa"] * np.where(number < 12, 1.3, 1),
    )
    inputs = [*INPUTS, "tailings_source", "lime_pct", "curing_temp_c"]
    return champion_of(
        tests, inputs, level_changes=[Change(pd.Timestamp("2025-02-06").toordinal())]
    )


def blended_binders():
    tests = scattered(16)
    water = 10 * (100 - tests["solids_pct"])
    binder = tests["binder_pct"] * tests["solids_pct"] / 10
    slag = binder * (pd.factorize(tests["sample_key"])[0] % 4) / 8
    doses = {"cement_kg_m3": binder - slag, "slag_kg_m3": slag, "water_kg_m3": water}
    doses["fine_aggregate_kg_m3"] = 1000 - water - binder
    return champion_of(tests.assign(**doses), [*doses, "age_days"])


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    if any(FOLDER.glob(f"*-format-{FORMAT}.zip")):
        sys.exit(f"Format {FORMAT} is recorded. If predictions have changed, raise archive.FORMAT.")
    made = {"plant": dated_plant(), "binders": blended_binders(), "blend": campaign_model("blend")}
    for path in FOLDER.iterdir():
        path.unlink()
    for name, model in made.items():
        (FOLDER / f"simulated-{name}-format-{FORMAT}.zip").write_bytes(model.to_bytes())
