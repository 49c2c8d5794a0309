"""The `[validation]` table of `site.toml`."""

from pydantic import Field

from stopewatch.domain.record.strengths import Combine
from stopewatch.domain.settings.section import Section


class Validation(Section):
    """What is held, what earns a warning, and how specimens combine."""

    combine: Combine = Field(
        "mean",
        description="How the specimens of one sample and age make one test: `mean`, or `jgj70` "
        "(the median if one extreme is over 15% from it, void if both are).",
    )
    age_tolerance_days: float = Field(
        1,
        ge=0,
        description="An age is held if its two dates lie outside its break, "
        "and further from it than this.",
    )
    solids_tolerance_pct: float = Field(
        2, ge=0, description="Solids further than this many points from the masses' are held."
    )
    oxides_high_pct: float = Field(105, gt=100, description="A higher total of oxides is held.")
    oxides_low_pct: float = Field(
        90, ge=0, le=100, description="A full analysis with a lower total earns a warning."
    )
    slip_factor: float = Field(
        15,
        gt=1,
        description="A strength this many times the site's median, which its mix cannot explain, "
        "is held as a unit slip.",
    )
    replicate_spread_pct: float = Field(
        20, gt=0, description="A specimen further from the median of its test earns a warning."
    )
    strength_fall_pct: float = Field(
        15, gt=0, description="A test this far below its sample's earlier best earns a warning."
    )
