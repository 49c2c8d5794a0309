"""Recipe names: `[rfe-][SEARCH-]MODEL`."""

from dataclasses import dataclass

from stopewatch.domain.errors import StopewatchError
from stopewatch.modelling.learners.families import FAMILIES
from stopewatch.modelling.tuning.searches import SEARCHES


@dataclass(frozen=True)
class Recipe:
    model: str
    search: str = "none"
    rfe: bool = False

    @property
    def name(self) -> str:
        steps = ["rfe"] * self.rfe + [self.search] * (self.search != "none")
        return "-".join([*steps, self.model])


def parse(name: str) -> Recipe:
    *steps, model = name.split("-")
    rfe = steps[:1] == ["rfe"]
    search = "-".join(steps[rfe:]) if steps[rfe:] else "none"
    if model not in FAMILIES or search not in SEARCHES:
        raise StopewatchError(
            f"{name!r} is not a recipe. Write [rfe-][SEARCH-]MODEL, such as rfe-gwo-gb, where "
            f"SEARCH is one of {', '.join(SEARCHES)} and MODEL one of {', '.join(FAMILIES)}."
        )
    return Recipe(model, search, rfe)
