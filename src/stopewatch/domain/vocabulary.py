"""Every known quantity, declared once: name, unit, role, limits and the names that labs use."""

from dataclasses import dataclass, replace
from typing import Literal

from stopewatch.domain.terms import COLUMN_TERMS

Role = Literal[
    "identity", "time", "result", "mix", "material", "condition", "fresh", "specification",
    "production", "other",
]  # fmt: skip
Kind = Literal["number", "text", "category", "date"]


@dataclass(frozen=True)
class Field:
    """One column. Outside `low` to `high` is impossible; outside the usual range is a warning."""

    name: str
    label: str
    role: Role
    kind: Kind = "number"
    unit: str = ""
    low: float | None = None
    high: float | None = None
    usual_low: float | None = None
    usual_high: float | None = None
    aliases: tuple[str, ...] = ()
    is_input: bool = False

    @property
    def title(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

    @property
    def names_a_group(self) -> bool:
        """Results are grouped by it, so two spellings of one name would split a group."""
        return self.kind == "category" or self.name in (
            "pour_id",
            "stope",
            "binder_lot",
            "operator",
        )


# A site gives these its own labels, for materials that have no name here.
_OWN_BINDERS, _OWN_FILLERS = (
    tuple(f"own_{kind}_{number}" for number in (1, 2, 3)) for kind in ("binder", "filler")
)
OWN_MATERIALS = (*_OWN_BINDERS, *_OWN_FILLERS)
BINDERS = (
    *("cement", "slag", "fly_ash", "gypsum", "lime", "silica_fume", "metakaolin"),
    *_OWN_BINDERS,
)
FILLERS = (
    *("tailings", "fine_aggregate", "coarse_aggregate", "recycled_aggregate", "waste_rock"),
    *("limestone_filler", *_OWN_FILLERS),
)
MATERIALS = (*BINDERS, *FILLERS, "superplasticizer", "water")

# Column name to the material whose dose it holds as a percentage, on whatever basis the lab uses.
# Cement's is the binder dose, whose basis must be known, and water's would be a moisture.
SHARES = {f"{m}_pct": m for m in MATERIALS if m not in ("cement", "water")}

# Name suffix to (unit, largest possible amount).
AMOUNT_UNITS = {
    "g": ("g", 1e7),
    "kg": ("kg", 1e7),
    "kg_m3": ("kg/m³", 4000),
    "parts": ("parts", 1e4),
}

OXIDE_LABELS = {
    "sio2_pct": "SiO₂",
    "cao_pct": "CaO",
    "al2o3_pct": "Al₂O₃",
    "fe2o3_pct": "Fe₂O₃",
    "so3_pct": "SO₃",
    "mgo_pct": "MgO",
    "cl_pct": "Cl",
    "k2o_pct": "K₂O",
    "na2o_pct": "Na₂O",
    "alkali_pct": "K₂O + Na₂O",
    "p2o5_pct": "P₂O₅",
    "f_pct": "F",
}


def _input(
    name: str, label: str, role: Role, unit: str, low: float, high: float, **usual: float
) -> Field:
    return Field(
        name, label, role, "number", unit, low, high,
        usual.get("usual_low"), usual.get("usual_high"), is_input=True,
    )  # fmt: skip


_FIELDS = (
    Field("sample_id", "Sample", "identity", "text"),
    Field("specimen_id", "Specimen", "identity", "text"),
    Field("pour_id", "Pour", "identity", "text"),
    Field("stope", "Stope", "identity", "text"),
    Field("binder_lot", "Binder lot", "identity", "text"),
    Field("pour_type", "Pour type", "identity", "category"),
    Field("origin", "Origin", "identity", "category"),
    Field("operator", "Operator", "identity", "text"),
    Field("cast_date", "Cast date", "time", "date"),
    Field("test_date", "Test date", "time", "date"),
    _input("age_days", "Age", "time", "days", 0, 3650, usual_low=1, usual_high=365),
    Field("planned_age_days", "Planned age", "time", unit="days", low=0, high=3650),
    Field("ucs_mpa", "Strength", "result", unit="MPa", low=0, high=200),
    Field("peak_load_kn", "Peak load", "result", unit="kN", low=0, high=10_000),
    Field("diameter_mm", "Specimen diameter", "result", unit="mm", low=10, high=500),
    Field("side_mm", "Cube side", "result", unit="mm", low=10, high=500),
    Field("area_mm2", "Loaded area", "result", unit="mm²", low=75, high=250_000),
    Field("height_mm", "Specimen height", "result", unit="mm", low=10, high=1000),
    *(
        _input(
            f"{material}_{suffix}", material.replace("_", " ").capitalize(), "mix", unit, 0, most
        )
        for material in MATERIALS
        for suffix, (unit, most) in AMOUNT_UNITS.items()
    ),
    *(
        _input(name, f"{material.replace('_', ' ').capitalize()} share", "mix", "%", 0, 100)
        for name, material in SHARES.items()
    ),
    _input("binder_tailings_ratio", "Binder to tailings ratio", "mix", "", 0, 3, usual_high=1),
    _input("binder_pct", "Binder in dry solids", "mix", "%", 0, 100),
    _input("solids_pct", "Solids by mass", "mix", "%", 20, 99, usual_low=45, usual_high=96),
    _input("water_binder_ratio", "Water to binder ratio", "mix", "", 0.1, 200),
    # Hardly any rock is free of silica, so a trace of it suggests a fraction typed as a percentage.
    _input("sio2_pct", OXIDE_LABELS["sio2_pct"], "material", "%", 0, 100, usual_low=0.1),
    *(
        _input(name, label, "material", "%", 0, 100)
        for name, label in OXIDE_LABELS.items()
        if name != "sio2_pct"
    ),
    *(
        _input(f"d{passing}_um", f"D{passing}", "material", "µm", 0, 100_000, usual_low=0.1)
        for passing in (10, 50, 90)
    ),
    _input("cu", "Uniformity coefficient", "material", "", 1, 1000),
    _input("cc", "Curvature coefficient", "material", "", 0, 1000),
    _input("cement_grade", "Cement grade", "material", "MPa", 10, 100),
    Field("material_source", "Material source", "material", "category", is_input=True),
    Field("binder_type", "Binder type", "material", "category", is_input=True),
    Field("binder_supplier", "Binder supplier", "material", "category", is_input=True),
    Field("specimen_shape", "Specimen shape", "condition", "category", is_input=True),
    _input("curing_temp_c", "Curing temperature", "condition", "°C", -50, 200),
    Field("slump_mm", "Slump", "fresh", unit="mm", low=0, high=305),
    Field("yield_stress_pa", "Yield stress", "fresh", unit="Pa", low=0, high=100_000),
    Field("target_mpa", "Target strength", "specification", unit="MPa", low=0, high=200),
    Field("target_age_days", "Target age", "specification", unit="days", low=0.01, high=3650),
    Field("volume_m3", "Volume placed", "production", unit="m³", low=0, high=1e6),
    Field("dry_tonnes", "Dry solids placed", "production", unit="t", low=0, high=2e6),
)

FIELDS: dict[str, Field] = {field.name: field for field in _FIELDS}
FIELDS |= {
    name: replace(FIELDS[name], aliases=tuple(terms.split("|")))
    for name, terms in COLUMN_TERMS.items()
}

# Column name to the material whose amount it holds.
AMOUNTS = {f"{material}_{suffix}": material for material in MATERIALS for suffix in AMOUNT_UNITS}

# What Stopewatch itself writes beside a value. A lab's column with such a header is renamed.
RESERVED = (
    *("state", "status", "finding", "value_id", "file_id", "sample_key", "stated_mean_mpa"),
    *("source_file", "source_sheet", "source_row", "source_column", "n_specimens", "spread_mpa"),
    *("predicted_mpa", "lower_mpa", "upper_mpa", "in_range", "model_id", "curve_mpa", "curve_sd"),
    *("set_aside", "on_arrival", "worked_out", "further_specimen"),
)
# A site cannot declare these either: the warehouse, monitoring or advice would overwrite them.
TAKEN = (
    *RESERVED,
    *("lineage_id", "query", "absent", "sample_ref", "extras", "attributes", "stored_at"),
    *(
        "workbook_id",
        "match_kind",
        "partner",
        "material",
        "analysed_on",
        "input",
        "ignore",
    ),
    *(
        "z",
        "error",
        "plant_time",
        "relative",
        "known_on",
        "gain",
        "fresh",
        "broken",
        "spread",
        "note",
    ),
    *("margin", "chance", "p_target", "assured_mpa"),
)


def title_of(name: str) -> str:
    """Return a column's label with its unit, or its own name where it is not a known one."""
    return FIELDS[name].title if name in FIELDS else name
