"""A sample has one mix, pour and stope. Its rows take them from it, or else contradict it."""

import numpy as np
import pandas as pd

from stopewatch.domain.record.ages import complete_times
from stopewatch.domain.record.cells import Changes, respelled, shown
from stopewatch.domain.record.matching.matcher import BLANK, cell_codes
from stopewatch.domain.record.ownership import fixed_columns, shared_columns
from stopewatch.domain.record.states import LIVE, Status
from stopewatch.domain.settings import Settings


def spelled_as_on_record(
    rows: pd.DataFrame, known: pd.DataFrame, settings: Settings
) -> pd.DataFrame:
    texts = rows.select_dtypes(exclude="number").dropna(axis=1, how="all")
    names = [name for name in texts if name in known and settings.field(name).names_a_group]
    return rows.assign(
        **{
            name: respelled(rows[name], known[name].dropna().astype("str").unique())
            for name in names
        }
    )


def sample_cells(stored: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Return each sample's shared cells by key: as accepted, or as held if nothing is accepted."""
    live = stored[stored["status"].isin(LIVE)]
    accepted = live["status"] == Status.ACCEPTED
    live = live[accepted | ~live["sample_key"].isin(live["sample_key"][accepted])]
    return live.groupby("sample_key")[shared_columns(live, settings)].first()


def joined_to_samples(rows: pd.DataFrame, stored: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Give rows what the record, or another of them, says of their sample."""
    samples = sample_cells(stored, settings).reindex(rows["sample_key"]).set_axis(rows.index)
    named = rows["sample_ref"].notna()
    earlier = stored[stored["status"] == Status.REPLACED]
    rows = rows.copy()
    for name in fixed_columns(
        samples.columns.intersection(rows.columns[rows.notna().any()]), settings
    ):
        # The workbook may still have a figure that QA has corrected, or have it rounded.
        agrees = ~_differ(samples[name], rows[name]) & samples[name].notna()
        if name != "target_mpa" and len(earlier):
            agrees |= _was_said(rows, earlier, name) & samples["sample_ref"].notna()
        rows[name] = rows[name].mask(named & agrees, samples[name])
    for name in ("sample_id", "sample_ref"):
        rows[name] = rows[name].mask(named & samples[name].notna(), samples[name])
    rows = filled(rows, samples, list(samples))
    own = rows[named].groupby("sample_key")[shared_columns(rows, settings)].transform("first")
    rows = filled(rows, own, list(own))
    return filled(rows, complete_times(rows), ["test_date", "age_days"])


def contradictions(
    rows: pd.DataFrame, stored: pd.DataFrame, settings: Settings
) -> dict[int, Changes]:
    """Return, by index, how rows with an id differ from their sample.

    A sample that has nothing accepted is as most of its accepted `rows` say.
    """
    rows = rows[rows["sample_ref"].notna()]
    if rows.empty:
        return {}
    accepted = stored[
        (stored["status"] == Status.ACCEPTED) & stored["sample_key"].isin(rows["sample_key"])
    ]
    names = fixed_columns(rows.columns[rows.notna().any()], settings)
    both = pd.concat([frame.reindex(columns=["sample_key", *names]) for frame in (accepted, rows)])
    found: dict[int, Changes] = {}
    varies = both.groupby("sample_key").nunique().gt(1).any()
    for name in varies.index[varies] if names else ():
        # A lab may give each age a target of its own.
        by = ["sample_key", "planned_age_days"] if name == "target_mpa" else ["sample_key"]
        votes = rows[rows["status"] == Status.ACCEPTED].groupby([*by, name], sort=False).size()
        votes = votes.sort_values(ascending=False, kind="stable").reset_index()
        said = pd.concat([accepted.reindex(columns=[*by, name]).dropna(), votes[[*by, name]]])
        ours = rows[by].merge(said.drop_duplicates(by), "left", by)[name].set_axis(rows.index)
        for index in rows.index[_differ(ours.astype(rows[name].dtype), rows[name])]:
            found.setdefault(index, {})[name] = shown(ours[index]), shown(rows.at[index, name])
    return found


def news_for_samples(rows: pd.DataFrame, stored: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Return, for stored rows of the same samples, the cells that `rows` are the first to give."""
    own = ("sample_id", "sample_ref", "origin")
    names = [name for name in shared_columns(rows, settings) if name not in own]
    given = rows[rows["sample_ref"].notna()].groupby("sample_key")[names].first()
    live = stored[stored["status"].isin(LIVE) & stored["sample_key"].isin(given.index)]
    return given.loc[live["sample_key"]].set_axis(live.index)


def filled(rows: pd.DataFrame, donors: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    given = {n: donors[n].reindex(rows.index) for n in names if n in donors}
    return rows.assign(
        **{
            name: rows[name].fillna(cells) if name in rows else cells
            for name, cells in given.items()
            if cells.notna().any()
        }
    )


def _differ(old: pd.Series, new: pd.Series) -> np.ndarray:
    left, right = np.split(cell_codes(old, new), 2)
    return np.asarray((left != right) & (left != BLANK) & (right != BLANK))


def _was_said(rows: pd.DataFrame, versions: pd.DataFrame, name: str) -> np.ndarray:
    old, new = np.split(cell_codes(versions[name], rows[name]), [len(versions)])
    said = pd.MultiIndex.from_arrays([versions["sample_key"], old])
    return np.asarray(pd.MultiIndex.from_arrays([rows["sample_key"], new]).isin(said))
