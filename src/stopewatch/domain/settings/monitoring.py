"""The `[monitoring]` table of `site.toml`."""

from pydantic import Field

from stopewatch.domain.settings.section import Section


class Monitoring(Section):
    """When to watch and when to raise an alarm."""

    limit_scale: float = Field(
        1.0,
        ge=0.7,
        le=2.0,
        description="Multiplies the control chart's limits: above 1 is quieter but slower.",
    )
    smallest_change_pct: float = Field(
        4.0, gt=0, le=50, description="A smaller change of strength raises no alarm."
    )
    window_samples: int = Field(
        20, ge=5, le=200, description="The latest samples, which are compared with the reference."
    )
    drift_significance: float = Field(
        0.02,
        gt=0,
        lt=0.5,
        description="The chance that any column of an unchanged plant shows drift on one night.",
    )
    silent_days: int = Field(
        14,
        ge=1,
        description="Days without a new result before a watch; longer where such gaps are usual.",
    )
