"""What a new value takes from the record: a later break need not repeat its sample's mix."""

import pandas as pd

from stopewatch.domain.record.ages import complete_times
from stopewatch.domain.record.cells import respelled
from stopewatch.domain.record.samples import sample_keys
from stopewatch.domain.settings import Settings

_OF_THE_SAMPLE = (
    "cast_date",
    "pour_id",
    "stope",
    "binder_lot",
    "slump_mm",
    "target_mpa",
    "target_age_days",
    "pour_type",
    "volume_m3",
    "dry_tonnes",
    "yield_stress_pa",
)


def spelled_as_on_record(
    rows: pd.DataFrame, known: pd.DataFrame, settings: Settings
) -> pd.DataFrame:
    texts = rows.select_dtypes(exclude="number")
    names = [name for name in texts if name in known and settings.field(name).names_a_group]
    return rows.assign(
        **{
            name: respelled(rows[name], known[name].dropna().astype("str").unique())
            for name in names
        }
    )


def with_ages(rows: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
    """Work out the age of a break that gives only its sample and its test date."""
    if "test_date" not in rows or rows["age_days"].notna().all():
        return rows
    live = stored[stored["status"].isin(["accepted", "held"])]
    cast = (
        rows["sample_ref"]
        .to_frame()
        .join(live.groupby("sample_ref")["cast_date"].max(), on="sample_ref")
    )
    return rows.assign(
        age_days=complete_times(rows.assign(cast_date=cast["cast_date"]))["age_days"]
    )


def joined_to_samples(
    rows: pd.DataFrame, partners: pd.DataFrame, stored: pd.DataFrame, settings: Settings
) -> pd.DataFrame:
    """Give each row its `sample_key`, and what the record already says of its sample."""
    shared = [*_OF_THE_SAMPLE, *(name for name in settings.inputs if name != "age_days")]
    live = stored[stored["status"].isin(["accepted", "held"])]
    rows = filled(rows, partners, ["sample_id", "sample_ref", "specimen_id", *shared])
    donors = live.dropna(subset="sample_ref").sort_values("status", ascending=False, kind="stable")
    for by, takers in (
        (["sample_ref", "cast_date"], rows["cast_date"].notna()),
        (["sample_ref"], rows["cast_date"].isna()),
    ):
        if len(donors) and takers.any():
            donor = rows.loc[takers, by].merge(donors.drop_duplicates(by, keep="last"), "left", by)
            rows = filled(rows, donor.set_axis(rows.index[takers]), shared)
    rows = filled(rows, complete_times(rows), ["test_date"])

    same_sample = rows["match_kind"] == "duplicate"
    both = pd.concat([live, rows.assign(sample_key=partners["sample_key"].where(same_sample))])
    both = both.reset_index(drop=True)
    both["sample_id"] = both.groupby("sample_ref")["sample_id"].transform("first")
    return rows.assign(sample_key=sample_keys(both, settings.inputs).to_numpy()[len(live) :])


def filled(rows: pd.DataFrame, donors: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    given = {n: donors[n].reindex(rows.index) for n in names if n in donors}
    return rows.assign(
        **{
            name: rows[name].fillna(cells) if name in rows else cells
            for name, cells in given.items()
            if cells.notna().any()
        }
    )
