"""A design for each type of binder that the site has tested, and the choice among them."""

from dataclasses import replace

from stopewatch.advice.design import Brief, Designed, Designer, Mix
from stopewatch.advice.practice import BINDER_TYPE
from stopewatch.advice.space import PlantState
from stopewatch.domain.errors import StopewatchError


def cheapest_design(plant: PlantState, brief: Brief) -> Designed:
    """Return the design with the cheapest type of binder, unless the brief names one.

    A plant is not told to change binder on mass alone: until the types have prices, the design
    keeps the type in use and lists the others beside it.
    """
    usual = Designer(plant, brief)
    if len(plant.tested_binder_types) < 2 or BINDER_TYPE in brief.given:
        return usual.design()
    in_use = usual.space.held.get(BINDER_TYPE)
    designs: dict[str, Designed] = {}
    outcomes: dict[str, Mix | str] = {}
    for name in plant.tested_binder_types:
        try:
            made = Designer(
                plant, replace(brief, given={**brief.given, BINDER_TYPE: name})
            ).design()
        except StopewatchError as error:
            outcomes[name] = str(error)
        else:
            designs[name], outcomes[name] = replace(made, brief=brief), made.mix or made.reason
    if not designs:
        return usual.design()
    has_prices = any(name in plant.settings.price_per_t for name in outcomes)
    keeps_binder = plant.practice.is_plant and not has_prices

    def rank(name: str) -> tuple[float, ...]:
        made = designs[name]
        if not made.mix:
            return 2, -made.strongest.assured_mpa if made.strongest else 0
        outlay = made.mix.cost if has_prices else made.mix.binder_kg
        return made.needs_thicker, keeps_binder and name != in_use, outlay

    return replace(designs[min(designs, key=rank)], by_binder_type=outcomes)
