"""Ready-made sites, each with the blank workbooks that its lab fills in."""

from dataclasses import dataclass

from stopewatch.domain.materials import ANALYSED
from stopewatch.domain.vocabulary import FIELDS

_PARTS = "FA:OPC:PT ratio"


@dataclass(frozen=True)
class Starter:
    """`headers` make the results workbook; `derived` are inputs that the analyses give."""

    headers: tuple[str, ...]
    break_ages_days: tuple[float, ...]
    derived: tuple[str, ...] = ()

    @property
    def example_row(self) -> list[str]:
        return [{"Cast date": "2025-01-01", _PARTS: "1:1:6"}.get(h, "10") for h in self.headers]

    @property
    def workbooks(self) -> dict[str, tuple[str, ...]]:
        analyses = ("Material", "Analysed on", *_titles(*ANALYSED))
        return {"results.xlsx": self.headers} | (
            {"materials.xlsx": analyses} if self.derived else {}
        )


def _titles(*names: str) -> tuple[str, ...]:
    return tuple(FIELDS[name].title for name in names)


def _breaks(*ages_days: int) -> tuple[str, ...]:
    return tuple(f"UCS {age}d #{number} (MPa)" for age in ages_days for number in (1, 2, 3))


STARTERS = {
    # Routine quality control of a paste plant.
    "paste-plant": Starter(
        _titles("sample_id", "cast_date", "pour_id", "stope", "binder_lot", "operator")
        + _titles("binder_pct", "solids_pct", "slump_mm", "target_mpa")
        + _breaks(7, 28),
        (7, 28),
    ),
    # The WOA-XGBoost paper: phosphate tailings with cement and fly ash, by parts.
    "woa-xgboost": Starter(
        ("Sample", _PARTS, *_titles("solids_pct"), *_breaks(7, 14, 28)), (7, 14, 28)
    ),
    # The RFE-GWO-GB paper: incinerator fly ash, slag and gypsum, by masses and blended oxides.
    "rfe-gwo-gb": Starter(
        _titles("sample_id", "fly_ash_g", "slag_g", "gypsum_g", "tailings_g", "water_g")
        + _titles("age_days", "ucs_mpa"),
        (3, 7, 28),
        (
            "solids_pct",
            "cao_pct",
            "sio2_pct",
            "al2o3_pct",
            "fe2o3_pct",
            "so3_pct",
            "cl_pct",
            "alkali_pct",
        ),
    ),
}
