"""What a mix weighs, costs and emits, and what to put on the scales."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stopewatch.advice.practice import BINDER_TYPE
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.mix import amounts, proportions
from stopewatch.domain.settings.design import Design
from stopewatch.domain.vocabulary import BINDERS, FILLERS, MATERIALS

KG_PER_T = 1000
ANY_BINDER = ("binder", *BINDERS)


def is_by_volume(mixes: pd.DataFrame) -> bool:
    return any(f"{binder}_kg_m3" in mixes for binder in BINDERS)


def basis(mixes: pd.DataFrame) -> str:
    """Return what masses and costs are counted per."""
    return "m³" if is_by_volume(mixes) else "t of dry solids"


def masses_kg(mixes: pd.DataFrame) -> pd.DataFrame:
    """Return the dry mass of each material, and the water, per `basis`."""
    mass, mix = amounts(mixes).fillna(0), proportions(mixes)
    binders, fillers = mass.filter(BINDERS), mass.filter(FILLERS)
    binder_kg = binders.sum(axis=1) if is_by_volume(mixes) else KG_PER_T * mix["binder_pct"] / 100
    if binder_kg.isna().all():
        raise StopewatchError(
            "The site's inputs do not give the binder dose, so mixes cannot be compared. Record "
            "binder_pct, binder_tailings_ratio, or the amounts of binder and tailings."
        )

    def shared(total_kg: pd.Series, parts: pd.DataFrame, whole: str) -> pd.DataFrame:
        if parts.columns.empty:
            return total_kg.to_frame(whole)
        return parts.mul(total_kg / parts.sum(axis=1), axis=0)

    scale = binder_kg / binders.sum(axis=1)
    columns = [
        shared(binder_kg, binders, "binder"),
        shared(binder_kg / mix["binder_tailings_ratio"], fillers, "tailings"),
        mass.filter(["superplasticizer"]).mul(scale, axis=0),
        (binder_kg * mix["water_binder_ratio"]).rename("water"),
    ]
    return pd.concat(columns, axis=1).replace(math.inf, math.nan).dropna(axis=1, how="all")


def costs(mixes: pd.DataFrame, settings: Design) -> pd.DataFrame:
    """Return `binder_kg`, `cost` and `co2_kg` per `basis`, and the `objective` to minimise."""
    mass, binder_type = masses_kg(mixes), mixes.reindex(columns=[BINDER_TYPE])[BINDER_TYPE]
    binder_kg = mass.filter(ANY_BINDER).sum(axis=1, min_count=1)
    cost = _rated(mass, binder_type, settings.price_per_t, "price_per_t")
    co2_kg = _rated(mass, binder_type, settings.co2_kg_per_t, "co2_kg_per_t")
    cost += co2_kg.fillna(0) / KG_PER_T * settings.co2_price_per_t
    objective = cost if (cost > 0).any() else binder_kg
    return pd.DataFrame(
        {"binder_kg": binder_kg, "cost": cost, "co2_kg": co2_kg, "objective": objective}
    )


def check_rates(settings: Design, binder_types: Collection[str]) -> None:
    """Refuse a price for something that the site does not have, which is usually a typing slip."""
    known = list(dict.fromkeys(["binder", *binder_types, *MATERIALS]))
    for name in {**settings.price_per_t, **settings.co2_kg_per_t}:
        if name not in known:
            raise StopewatchError(
                f"A price or CO₂ figure makes no sense: {name!r} is not one of {', '.join(known)}."
            )


def _rated(
    mass: pd.DataFrame, binder_type: pd.Series, per_t: Mapping[str, float], setting: str
) -> pd.Series:
    if not per_t:
        return pd.Series(math.nan, mass.index)
    fallback = per_t.get("binder", math.nan)
    # Where the site records one unnamed binder, the one binder with a rate is that binder.
    named = [per_t[name] for name in BINDERS if name in per_t]
    if "binder" in mass and len(named) == 1:
        fallback = per_t.get("binder", named[0])
    rates = pd.DataFrame(
        {name: per_t.get(name, fallback if name in ANY_BINDER else 0) for name in mass},
        index=mass.index,
        dtype=float,
    )
    # A binder's type describes the whole binder or, in a blend that is weighed out, its cement.
    typed = mass.columns.intersection(["binder", "cement"])
    for name in typed:
        rates[name] = binder_type.map(per_t).astype(float).fillna(rates[name])
    # Counted as free, a binder with no rate would be the one that design piles in.
    for row, column in np.argwhere(rates.isna() & (mass > 0))[:1]:
        name, kind = mass.columns[column], binder_type.iloc[row]
        raise StopewatchError(
            f"There is no figure for {kind if name in typed and pd.notna(kind) else name} in "
            f"design.{setting}. Give one for every binder."
        )
    return (mass * rates).sum(axis=1, min_count=1) / KG_PER_T


@dataclass(frozen=True)
class Batch:
    # Per material: `dry_kg` in the mix, and `weigh_kg` on the scales.
    weights: pd.DataFrame
    moisture_pct: float
    note: str

    @property
    def total_kg(self) -> float:
        """The mass of the whole batch, which is the same on the scales as in the mix."""
        return float(self.weights["dry_kg"].sum())


def batch(mix: pd.DataFrame, moisture_pct: float, batch_kg: float | None = None) -> Batch:
    """Weigh out one mix: by default a cubic metre, or a tonne where the yield is not known."""
    if not 0 <= moisture_pct < 100:
        raise StopewatchError(
            f"A moisture of {moisture_pct:g}% makes no sense. Give the water in the tailings as a "
            "percentage of their wet mass, such as 18."
        )
    if batch_kg is not None and not 0 < batch_kg < math.inf:
        raise StopewatchError(f"A batch of {batch_kg:g} kg makes no sense. Give one such as 1000.")
    dry_kg = masses_kg(mix).iloc[0]
    if batch_kg is not None or not is_by_volume(mix):
        dry_kg *= (batch_kg or KG_PER_T) / dry_kg.sum()
    weigh_kg, note = dry_kg.copy(), ""
    if "tailings" in dry_kg:
        carried_kg = dry_kg["tailings"] * moisture_pct / (100 - moisture_pct)
        weigh_kg["tailings"] += carried_kg
        if carried_kg > dry_kg.get("water", math.inf):
            wettest_pct = 100 * dry_kg["water"] / (dry_kg["water"] + dry_kg["tailings"])
            note = (
                f"At {moisture_pct:g}% moisture the tailings bring more water than this mix has, "
                f"so it cannot be batched. Dewater them to {wettest_pct:.1f}% or less."
            )
            weigh_kg[:] = math.nan
        elif "water" in dry_kg:
            weigh_kg["water"] -= carried_kg
    elif moisture_pct:
        note = "This mix has no tailings, so no weight is corrected for their moisture."
    weights = pd.DataFrame({"dry_kg": dry_kg, "weigh_kg": weigh_kg})
    return Batch(weights.rename_axis("material").reset_index(), moisture_pct, note)
