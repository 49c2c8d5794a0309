"""What a header can be said to mean, such as `ucs_28d_kpa`, and the plain words for each."""

from stopewatch.domain.questions import Choice
from stopewatch.domain.settings import Settings
from stopewatch.domain.units import UNITS, Unit
from stopewatch.domain.vocabulary import AMOUNTS, FIELDS, MATERIALS, OWN_MATERIALS, SHARES, Field
from stopewatch.sheets.cells.ratios import parts_choices
from stopewatch.sheets.headers.lexicon import IGNORE, INPUT, OWN, OWN_INPUT, UNUSED
from stopewatch.sheets.headers.meaning import (
    BINDER,
    PARTS,
    RATIO,
    STRENGTH,
    Meaning,
    dimensions,
    parse_header,
)

MEAN, OWN_BINDER, OWN_FILLER = "ucs_mean", "own_binder", "own_filler"
CUBES, CYLINDERS = "cube_ucs", "cylinder_ucs"
OF_SOLIDS, OF_TAILINGS = "binder_of_solids", "binder_of_tailings"
WITH_AGES = ("ucs", CUBES, CYLINDERS, MEAN, "peak_load", "test_date")
NOT_A_COLUMN = {
    UNUSED: "Stored as text, not used",
    IGNORE: "Left out, not stored",
    INPUT: "Another property of the mix, for the model",
}
_STRENGTHS = {
    CUBES: "Strength of cubes",
    CYLINDERS: "Strength of cylinders",
    MEAN: "Mean strength of the specimens beside it",
}
_DOSES = {
    OF_SOLIDS: "Binder, as a share of all dry solids",
    OF_TAILINGS: "Binder, as a share of the tailings alone",
    "tailings_binder_ratio": "Tailings to binder ratio",
    **{choice.answers.headers[""]: choice.label for choice in parts_choices("")},
    OWN_BINDER: "Amount of another binder",
    OWN_FILLER: "Amount of another filler",
}
_GROUPS = {
    "result": "Result",
    "time": "Dates and ages",
    "identity": "Sample",
    "mix": "Mix",
    "material": "Materials' properties",
}
# The units that are offered first, after the quantity's own.
_USUAL_UNITS = {
    "MPa": ("kPa", "psi"),
    "kN": ("N", "lbf"),
    "%": ("fraction",),
    "mm": ("cm", "in"),
    "µm": ("mm",),
    "m³": ("yd³",),
}
_SLUGS = {"%": "pct", "days": "days", "hours": "hours", "weeks": "weeks"}


def slug(unit: Unit) -> str:
    return _SLUGS.get(unit.symbol) or unit.spellings.split("|")[0].replace("/", "_")


def unit_words(unit: Unit) -> str:
    return {"in": "inches", "fraction": "fractions of 1"}.get(unit.symbol, unit.symbol)


def _stem(field: Field) -> str:
    """`slump_mm` less its unit is `slump`."""
    unit = UNITS.get(field.unit)
    stem = field.name.removesuffix(f"_{slug(unit)}") if unit else field.name
    said = parse_header(stem)
    return stem if said and said.quantity == field.name else field.name


def stem_of(meaning: Meaning) -> str:
    """Return the quantity's part of a target, or nothing if the quantity is still open."""
    quantity = meaning.quantity
    if quantity == STRENGTH and meaning.statistic:
        return MEAN if meaning.statistic == "mean" else ""
    if quantity == STRENGTH and meaning.shape:
        return f"{meaning.shape}_ucs"
    if quantity == "binder_pct" or (quantity == RATIO and meaning.unit):
        return OF_TAILINGS if quantity == RATIO else OF_SOLIDS
    if quantity == RATIO and meaning.is_inverted:
        return "tailings_binder_ratio"
    if quantity == PARTS:
        return ":".join(meaning.parts)
    if quantity in FIELDS:
        return (
            "binder_water_ratio"
            if meaning.is_inverted
            else SHARES.get(quantity) or _stem(FIELDS[quantity])
        )
    is_settled = quantity in (*MATERIALS, *NOT_A_COLUMN) or quantity.startswith(OWN)
    return quantity.removeprefix(OWN) if is_settled else ""


def target(stem: str, unit: Unit | None = None, age_days: float | None = None) -> str:
    """Join a quantity, an age and a unit, leaving out what the quantity cannot have."""
    unit = unit if unit in units_of(stem) else None
    if stem in (OF_SOLIDS, OF_TAILINGS):
        return stem.replace("_of_", f"_{slug(unit or UNITS['%'])}_of_")
    has_age = age_days is not None and stem in WITH_AGES
    return "_".join(
        filter(None, [stem, f"{age_days:g}d" if has_age else "", slug(unit) if unit else ""])
    )


def units_of(stem: str) -> list[Unit]:
    if stem in (OF_SOLIDS, OF_TAILINGS):
        return [UNITS["%"], UNITS["fraction"]]
    said = parse_header(f"{stem}_1" if stem in (OWN_BINDER, OWN_FILLER) else stem)
    # A name that still has its unit in it, or that is the site's own, takes no other.
    if not said or said.unit or said.quantity in (RATIO, BINDER) or said.is_implied:
        return []
    units = [unit for unit in UNITS.values() if unit.dimension in dimensions(said.quantity)]
    return units + [UNITS["%"]] * (said.quantity in SHARES.values())


def unit_choices(header: str, quantity: str, words: str = "In") -> list[Choice]:
    """Offer the units in which labs usually write a quantity."""
    if quantity in MATERIALS:
        stem, symbols = quantity, ["kg/m³", "kg", "g", "parts", "%"]
    else:
        field = FIELDS[quantity]
        stem, symbols = _stem(field), [field.unit, *_USUAL_UNITS.get(field.unit, ())]
    units = [UNITS[symbol] for symbol in symbols if UNITS[symbol] in units_of(stem)]
    return [
        Choice.column(f"{words} {unit_words(unit)}", header, target(stem, unit)) for unit in units
    ]


def not_used(header: str) -> Choice:
    return Choice.column("Something else: store it as text", header, UNUSED)


def input_target(header: str) -> str:
    return OWN_INPUT if parse_header(header) else INPUT


def as_input(header: str) -> Choice:
    return Choice.column(NOT_A_COLUMN[INPUT], header, input_target(header))


def label_of_quantity(quantity: str) -> str:
    if quantity in MATERIALS:
        return FIELDS[f"{quantity}_kg"].label
    return FIELDS[quantity].label if quantity in FIELDS else "Binder"


def catalogue(settings: Settings) -> dict[str, dict[str, str]]:
    """Return everything that a column can be taken for: groups of stems, each with its words."""
    groups: dict[str, dict[str, str]] = {"": dict(NOT_A_COLUMN)} | {g: {} for g in _GROUPS.values()}
    for field in (FIELDS | settings.fields).values():
        material = AMOUNTS.get(field.name) or SHARES.get(field.name)
        if material in OWN_MATERIALS and field.name not in settings.fields:
            continue
        group = groups.setdefault(_GROUPS.get(field.role, "Other"), {})
        if field.name == "binder_pct":
            group |= _DOSES
        elif material:
            group.setdefault(material, field.label.removesuffix(" share"))
        else:
            group[_stem(field) if field.name in FIELDS else field.name] = field.label
        if field.name == STRENGTH:
            group |= _STRENGTHS
    return groups
