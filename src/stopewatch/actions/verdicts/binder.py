"""The binder in fill that was placed: its tonnes, its cost, and what a design would have saved."""

import math

import pandas as pd

from stopewatch.advice.costs import KG_PER_T, costs, is_by_volume
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.mix import proportions
from stopewatch.domain.record.cells import typed
from stopewatch.domain.site import Site
from stopewatch.domain.verdicts import placed
from stopewatch.domain.verdicts.samples import JudgedSample
from stopewatch.domain.vocabulary import BINDERS, MATERIALS
from stopewatch.domain.words import counted
from stopewatch.reports.verdicts.month import BinderAccount, BinderUse, PouredRecipe


def binder_account(
    site: Site, samples: list[JudgedSample], every_sample: list[JudgedSample]
) -> BinderAccount:
    """Total the binder behind `samples`. A pour may also have samples in another month."""
    record = [each.sample for each in every_sample]
    keys = [each.key for each in samples]
    tonnes, volume_m3 = (
        pd.Series(placed.shares(record, column), dtype=float).reindex(keys).reset_index(drop=True)
        for column in ("dry_tonnes", "volume_m3")
    )
    unmeasured = tonnes.isna() & volume_m3.isna()
    if unmeasured.all():
        remedy = "Record the dry tonnes or the volume of each pour to see the binder used."
        return BinderAccount({}, None, [remedy] if samples else [])

    mixes, notes = _mixes(site, samples), []
    solids_t_m3 = site.settings.compliance.solids_density_t_m3
    density = placed.dry_density_t_m3(proportions(mixes)["solids_pct"], solids_t_m3)
    dry_tonnes = tonnes.fillna(volume_m3 * density)
    recorded, quantity = tonnes, dry_tonnes
    if is_by_volume(mixes):
        recorded, quantity = volume_m3, volume_m3.fillna(tonnes / density)
    if (recorded.isna() & quantity.notna()).any():
        notes.append(f"Volumes and tonnes are converted with solids of {solids_t_m3:g} t/m³.")

    per_unit = _per_unit(site, mixes, notes)
    table = per_unit.mul(quantity, axis=0).assign(dry_tonnes=dry_tonnes)
    if left_out := int(table["binder_t"].isna().sum()):
        have = counted(left_out, "sample has", "samples have")
        notes.append(f"The totals are short: {have} no tonnes, volume or binder dose.")
    undesigned = int((table["binder_t"].notna() & table["saving_t"].isna()).sum())
    if undesigned and table["saving_t"].notna().any():
        samples_are = counted(undesigned, "sample is", "samples are")
        notes.append(f"{samples_are} left out of the saving, having no supported design.")

    recipes = [PouredRecipe.of(each) for each in samples]
    by_recipe = {r: _total(table[[own == r for own in recipes]]) for r in dict.fromkeys(recipes)}
    return BinderAccount(by_recipe, _total(table), notes)


def _mixes(site: Site, samples: list[JudgedSample]) -> pd.DataFrame:
    rows = [
        {
            **each.sample.cells,
            "cast_date": each.sample.cast_date,
            "target_mpa": each.target and each.target.mpa,
            "target_age_days": each.target and each.target.age_days,
        }
        for each in samples
    ]
    return typed(pd.DataFrame(rows), site.settings)


def _per_unit(site: Site, mixes: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Return the figures for a tonne of dry solids, or a cubic metre, and note what is lacking."""
    from stopewatch.actions.advice_mixes import Adviser

    table = pd.DataFrame(math.nan, mixes.index, ["binder_t", "cost", "saving_t", "saving_cost"])
    design = site.settings.design
    others = set(MATERIALS) - set(BINDERS)
    prices = {name: price for name, price in design.price_per_t.items() if name not in others}
    binder_only = design.model_copy(update={"price_per_t": {}, "co2_kg_per_t": {}})
    try:
        table["binder_t"] = costs(mixes, binder_only)["binder_kg"] / KG_PER_T
        table["cost"] = costs(mixes, binder_only.model_copy(update={"price_per_t": prices}))["cost"]
        if not prices:
            notes.append("Give binder prices in the site's settings to see costs.")
        designed = Adviser.at(site).hindsight(mixes)
    except StopewatchError as error:
        notes.append(f"Some figures cannot be given. {error}")
        return table
    table["saving_t"] = (designed["binder_kg"] - designed["designed_binder_kg"]) / KG_PER_T
    table["saving_cost"] = designed["cost"] - designed["designed_cost"]
    if table["saving_t"].isna().all():
        notes.append("No saving is given, since no design within the tested mixes is sure enough.")
    return table


def _total(table: pd.DataFrame) -> BinderUse:
    sums = table.sum(min_count=1)
    return BinderUse(**{str(k): None if pd.isna(v) else float(v) for k, v in sums.items()})
