"""From what was asked for to what a study will run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from stopewatch.domain.errors import StopewatchError
from stopewatch.modelling.learners.extras import require_extra
from stopewatch.modelling.learners.families import FAMILIES
from stopewatch.modelling.model import CURVE
from stopewatch.modelling.study.presets import PRESETS, Arm, Preset
from stopewatch.modelling.tuning.recipes import Recipe
from stopewatch.modelling.tuning.searches import SEARCHES

RANDOM_ROWS, HELD_OUT_SAMPLES = PROTOCOLS = ("random-rows", "held-out-samples")
RFE_MODES = {"both": (False, True), "on": (True,), "off": (False,)}

_EVERYTHING = Preset(
    tuple(
        Arm(Recipe(model, search, rfe), family, population=6, iterations=4)
        for model, family in FAMILIES.items()
        for search in SEARCHES
        for rfe in (False, True)
    ),
    test_share=0.2,
)


@dataclass(frozen=True)
class Request:
    """A study's options. Where one is empty, the preset or the default decides."""

    models: Sequence[str] = ()
    searches: Sequence[str] = ()
    protocols: Sequence[str] = ()
    rfe: str = "both"
    preset: str | None = None
    explain: str | None = None
    population: int | None = None
    iterations: int | None = None
    test_share: float | None = None
    splits: int = 5
    folds: int = 5
    seed: int = 0


@dataclass(frozen=True)
class StudyPlan:
    request: Request
    arms: tuple[Arm, ...]
    protocols: tuple[str, ...]
    test_share: float
    preset: Preset

    @property
    def to_explain(self) -> list[str]:
        """The labels from which the explained recipe is picked, by its error in tuning."""
        wanted = self.request.explain or self.preset.own_recipe
        named = [
            self.label(arm) for arm in self.arms if wanted in (arm.recipe.name, self.label(arm))
        ]
        return named if named or self.request.explain else list(map(self.label, self.arms))

    def label(self, arm: Arm) -> str:
        """Name an arm by its recipe and, in a sweep, its population."""
        swept = sum(other.recipe == arm.recipe for other in self.arms) > 1
        return f"{arm.recipe.name} ({arm.population})" if swept else arm.recipe.name


def make_plan(request: Request) -> StudyPlan:
    preset = _EVERYTHING
    if request.preset is not None:
        preset = PRESETS[_chosen("preset", [request.preset], PRESETS, or_all=False)[0]]
    models = _chosen("model", request.models, [*FAMILIES, CURVE])
    if not request.models and preset is _EVERYTHING:
        # A network takes as long as all the trees together many times over, so it runs on request.
        models.remove("cnn")
    searches = _chosen("search", request.searches, SEARCHES)
    rfe = RFE_MODES[_chosen("RFE mode", [request.rfe], RFE_MODES, or_all=False)[0]]
    arms = [
        _with_budget(arm, request)
        for arm in preset.arms
        if arm.recipe.model in models and arm.recipe.search in searches and arm.recipe.rfe in rfe
    ]
    if not arms:
        choices = ", ".join(dict.fromkeys(arm.recipe.name for arm in preset.arms))
        raise StopewatchError(
            f"The curve is only the reference. Add one of {', '.join(FAMILIES)} to --models."
            if preset is _EVERYTHING
            else f"Those options leave none of the preset's recipes: {choices}."
        )
    for extra in filter(None, {arm.family.extra for arm in arms}):
        require_extra(extra)
    distinct = {(arm.recipe, arm.population): arm for arm in arms}
    protocols = _chosen("protocol", request.protocols, PROTOCOLS)
    test_share = request.test_share or preset.test_share
    plan = StudyPlan(request, tuple(distinct.values()), tuple(protocols), test_share, preset)
    if not plan.to_explain:
        choices = ", ".join(dict.fromkeys(arm.recipe.name for arm in plan.arms))
        raise StopewatchError(
            f"This study does not tune {request.explain!r}, so it cannot explain it. "
            f"Give --explain one of: {choices}."
        )
    return plan


def _chosen(
    kind: str, names: Sequence[str], choices: Iterable[str], *, or_all: bool = True
) -> list[str]:
    choices = list(choices)
    allowed = [*choices, "all"] if or_all else choices
    for name in names:
        if name not in allowed:
            raise StopewatchError(
                f"There is no {kind} {name!r}. Choose from: {', '.join(allowed)}."
            )
    return [choice for choice in choices if choice in names or "all" in names or not names]


def _with_budget(arm: Arm, request: Request) -> Arm:
    if arm.recipe.search == "none":
        return replace(arm, population=1, iterations=0)
    iterations = arm.iterations if request.iterations is None else request.iterations
    return replace(arm, population=request.population or arm.population, iterations=iterations)
