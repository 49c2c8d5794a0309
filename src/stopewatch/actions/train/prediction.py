"""Predictions for a file of mixes."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from stopewatch import sheets
from stopewatch.actions.train import champion
from stopewatch.domain.site import Site
from stopewatch.reports.spreadsheet import csv_bytes
from stopewatch.system.files import write_whole


@dataclass(frozen=True)
class Predicted:
    model_id: int
    rows: int
    out_of_range: int
    impossible: int
    loss_fraction: float
    note: str


def predict_file(site: Site, file: Path, out: Path) -> Predicted:
    """Write the file's rows in order, with the prediction columns after them."""
    served = champion.serving(site)
    mixes = sheets.read_mixes(sheets.file_bytes(file), file.name, site.settings)
    predicted = champion.predict(site, mixes.frame, served).reset_index(drop=True)
    if served.note:
        predicted["prediction_note"] = served.note
    # A file that was predicted before gets fresh columns, not a second set.
    given = mixes.table.drop(columns=[*predicted, "prediction_note"], errors="ignore")
    write_whole(out, csv_bytes(pd.concat([given.reset_index(drop=True), predicted], axis=1)))
    outside = int((~predicted["in_range"]).sum())
    impossible = int(predicted["predicted_mpa"].isna().sum())
    return Predicted(
        served.model_id, len(predicted), outside, impossible, served.loss_fraction, served.note
    )
