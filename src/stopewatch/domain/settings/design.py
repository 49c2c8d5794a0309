"""The `[design]` table of `site.toml`."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, model_validator

from stopewatch.domain.settings.section import Section

# Below a half a mix is expected to fail; no lab has the tests to stand behind more than this.
LOWEST_CONFIDENCE, HIGHEST_CONFIDENCE = 0.5, 0.999


class Limit(Section):
    """The values of one mix column that the plant can batch and pump."""

    low: float | None = Field(None, description="No designed or trial mix has less.")
    high: float | None = Field(None, description="No designed or trial mix has more.")

    @property
    def sides(self) -> dict[Literal["low", "high"], float]:
        """The bounds that are set."""
        both: dict[Literal["low", "high"], float | None] = {"low": self.low, "high": self.high}
        return {side: value for side, value in both.items() if value is not None}

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError("low is above high")
        return self


class Design(Section):
    """Prices and limits for mix design, and how sure a forecast or a design must be."""

    confidence: float = Field(
        0.9,
        ge=LOWEST_CONFIDENCE,
        le=HIGHEST_CONFIDENCE,
        description="The chance of passing one test that a design must have, and from which a "
        "forecast calls the target likely.",
    )
    at_risk_below: float = Field(
        0.8, gt=0, lt=1, description="A pour with less chance than this of passing is at risk."
    )
    currency: str = Field("$", description="Shown beside costs.")
    price_per_t: dict[str, NonNegativeFloat] = Field(
        default_factory=dict,
        description="Price of a tonne of each material or `binder_type`, such as `{cement = 180, "
        "slag = 90}`. `binder` stands for every binder not named. With none, design minimises "
        "binder.",
    )
    co2_kg_per_t: dict[str, NonNegativeFloat] = Field(
        default_factory=dict, description="CO₂ emitted for a tonne of each material."
    )
    co2_price_per_t: float = Field(
        0, ge=0, description="Price of a tonne of CO₂, added to the cost that design minimises."
    )
    limits: dict[str, Limit] = Field(
        default_factory=dict,
        description="What the plant can make, such as `{solids_pct = {low = 70, high = 78}}`. "
        "With no `high` for solids, design keeps to those that the plant usually pumps.",
    )
    also_vary: tuple[str, ...] = Field(
        (), description="Inputs besides the mix that the plant controls, such as an admixture."
    )
    mix_in_use: dict[str, NonNegativeFloat] = Field(
        default_factory=dict,
        description="The mix that savings are measured against. By default, the plant's recipe for "
        "the nearest target.",
    )
    tailings_moisture_pct: float = Field(
        0, ge=0, lt=100, description="Water in the tailings as weighed, in per cent of wet mass."
    )
