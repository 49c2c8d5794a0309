"""Pours and stopes: as weak as their weakest sample, and never safer than their breaks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from stopewatch.advice.forecast.updating import PREDICTED
from stopewatch.domain.record.states import Origin


def with_record(table: pd.DataFrame, decided: pd.DataFrame) -> pd.DataFrame:
    """Show a failed sample as it was measured, and tell the samples beside it."""
    has_failed = decided["verdict"].eq("fail") & table["origin"].eq(Origin.PLANT)
    table = table.assign(failed=has_failed.astype(int), is_unclear=decided["verdict"].eq("unclear"))
    for key, row in decided[has_failed].iterrows():
        result = "too soft" if not row["ucs_mpa"] > 0 else f"{row['ucs_mpa']:.3g} MPa"
        note = f"{table.loc[key, 'sample_id']} failed: {result} at {row['age_days']:g} days."
        table.loc[key, "note"] = f"{note} {table.loc[key, 'held_note']}".strip()
    table.loc[has_failed, "p_target"], table.loc[has_failed, "at_risk"] = 0.0, True
    # A failed sample that is listed was asked about at a later age, and keeps that forecast.
    as_measured = has_failed & ~table["is_listed"]
    for name, measured in {**dict.fromkeys(PREDICTED, "ucs_mpa"), "age_days": "age_days"}.items():
        table[name] = table[name].mask(as_measured, decided[measured].astype(float))

    pour = table["pour_id"].astype("str") + "\t" + table["stope"].astype("str").fillna("")
    in_pour = pour.isin(pour[has_failed].dropna()) & ~has_failed
    in_stope = table["stope"].isin(table.loc[has_failed, "stope"].dropna()) & ~has_failed
    beside = np.select(
        [in_pour, in_stope],
        ["Another sample of its pour has failed. ", "A sample in its stope has failed. "],
        "",
    )
    return table.assign(
        at_risk=table["at_risk"] | in_pour, note=(beside + table["note"]).str.strip()
    )


def roll_up(samples: pd.DataFrame, by: Sequence[str], whole_stope: bool) -> pd.DataFrame:
    """Represent each group that has curing or failed fill by its weakest sample.

    `samples` is weakest first. With `whole_stope`, a group that has finished curing is kept if it
    has not passed.
    """
    named = samples[samples[by[0]].notna() & samples["origin"].eq(Origin.PLANT)]
    group = named.groupby(list(by), dropna=False, sort=False).ngroup()
    has_not_passed = named["is_open"] | named["is_unclear"] | named["failed"].gt(0)
    is_unsettled = has_not_passed | named["is_listed"]
    is_current = (named["is_listed"] & named["is_curing"]) | named["failed"].gt(0)
    is_wanted = is_unsettled if whole_stope else is_current

    def each(column: pd.Series, how: str) -> pd.Series:
        return column.groupby(group).transform(how)

    # The target is likely for a group once it is for every sample, so the slowest one decides.
    is_judged = has_not_passed & named["target_mpa"].notna()
    has_met = named["likely_age_days"] <= named["last_break_days"]
    pace = named.assign(group=group)
    pace = pace[is_judged | has_met | ~each(is_judged, "any")]
    slowest = pace.sort_values(["likely_date", "likely_age_days"], kind="stable")
    slowest = slowest.drop_duplicates("group", keep="last").set_index("group")
    held = each(named["held"], "sum")
    others_held = (held > named["held"]).map(
        {True: " A row of another sample awaits QA.", False: ""}
    )
    others_missed = (each(named["is_missed"], "any") & ~named["is_missed"]).map(
        {True: " Another sample's break was missed.", False: ""}
    )
    whole = named.assign(
        samples=each(is_unsettled, "sum"),
        at_risk=each(named["at_risk"] & is_unsettled, "any"),
        failed=each(named["failed"], "sum"),
        held=held,
        curing=each(named["is_curing"] & named["is_listed"], "any"),
        note=(named["note"] + others_held.astype("str") + others_missed.astype("str")).str.strip(),
        likely_date=slowest["likely_date"].reindex(group).set_axis(named.index),
        likely_age_days=group.map(pace.groupby("group")["likely_age_days"].max(skipna=False)),
        likely_note=group.map(slowest["likely_note"]),
    )
    # An overdue sample is listed last, but it may be the weakest of its pour.
    whole = weakest_first(whole[is_unsettled & each(is_wanted, "any")], curing_first=False)
    return whole.drop_duplicates(list(by)).reset_index(drop=True)


def weakest_first(table: pd.DataFrame, *, curing_first: bool = True) -> pd.DataFrame:
    table = table.reset_index(drop=True)
    # Chances near 0 or 1 tie, so the margin over the target settles those.
    order = table.assign(
        over=~table["curing"].astype(bool) & curing_first,
        safe=~table["at_risk"].astype(bool),
        sound=table["p_target"].ne(0),
        chance=table["p_target"].astype(float).round(3).mask(table["predicted_mpa"].isna(), -1),
        margin=table["predicted_mpa"] / table["target_mpa"],
    ).sort_values(["over", "safe", "sound", "chance", "margin", "predicted_mpa"], kind="stable")
    return table.loc[order.index].reset_index(drop=True)
