"""The `[training]` table of `site.toml`."""

from pydantic import Field

from stopewatch.domain.settings.section import Section


class Training(Section):
    """What the nightly tournament runs, and how its winner ships."""

    recipes: tuple[str, ...] = Field(
        ("curve", "rfe-gwo-gb", "woa-xgboost", "rfe-woa-lightgbm", "blend"),
        min_length=1,
        description="The recipes that compete each night.",
    )
    population: int = Field(10, ge=3, description="Candidates in each step of a search.")
    iterations: int = Field(10, ge=1, description="Steps of a search after the first.")
    folds: int = Field(5, ge=2, description="Folds for held-out scores; a sample stays in one.")
    seed: int = Field(0, ge=0, description="The same data and seed give the same model.")
    require_approval: bool = Field(
        False, description="A new model serves only once QA has promoted it."
    )
