"""The `[compliance]` table of `site.toml`."""

from typing import Self

from pydantic import Field, model_validator

from stopewatch.domain.settings.section import Section


class Compliance(Section):
    """When a sample passes, and which failures need an answer."""

    mean_of_tests: int = Field(
        1,
        ge=1,
        le=30,
        description="How many consecutive tests of one stope and target must reach the target on "
        "average. With 1, every test must reach it alone.",
    )
    floor_pct: float = Field(
        100,
        gt=0,
        le=100,
        description="The least that any one test may be, in per cent of its target. It can be "
        "under 100 only where `mean_of_tests` is over 1.",
    )
    recent_days: int = Field(
        30,
        ge=1,
        le=3650,
        description="A failure that is imported more than this long after its test is history, "
        "and needs no answer. The overview's pass rate covers this many days.",
    )
    solids_density_t_m3: float = Field(
        2.8,
        ge=1,
        le=6,
        description="The density of the dry solids, by which the month's report turns a pour's "
        "volume into tonnes.",
    )

    @model_validator(mode="after")
    def _has_a_mean_above_its_floor(self) -> Self:
        if self.mean_of_tests == 1 and self.floor_pct < 100:
            raise ValueError("a floor under the target needs a moving mean of 2 or more tests")
        return self

    @property
    def rule(self) -> str:
        """The rule in words, for the pages that apply it."""
        if self.mean_of_tests == 1:
            return "Every test must reach its target."
        return (
            f"The mean of each test and the {self.mean_of_tests - 1} before it, in one stope and "
            f"at one target, must reach that target. No test may be under {self.floor_pct:g}% "
            "of it."
        )
