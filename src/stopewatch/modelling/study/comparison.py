"""Running a plan: RFE for each model and split, then every search."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from stopewatch.modelling.model import CURVE
from stopewatch.modelling.study.jobs import Job, JobOutcome, ReferenceJob, Selection, Tuning
from stopewatch.modelling.study.plan import StudyPlan
from stopewatch.modelling.study.presets import Arm
from stopewatch.modelling.study.splits import Split
from stopewatch.modelling.tuning.recipes import Recipe
from stopewatch.modelling.tuning.rfe import Stage
from stopewatch.modelling.tuning.tuner import Failed

# Takes a word on what the jobs are for, and returns their results, or Failed, in their order.
RunJobs = Callable[[str, Sequence[Job]], list[Any]]
Selections = Mapping[tuple[Split, str], list[Stage] | Failed]


@dataclass(frozen=True, eq=False)
class Entry:
    """One arm on one split. The reference row has no arm."""

    label: str
    arm: Arm | None
    split: Split
    outcome: JobOutcome

    @property
    def recipe(self) -> Recipe:
        return self.arm.recipe if self.arm else Recipe(CURVE)


@dataclass(frozen=True, eq=False)
class Comparison:
    entries: list[Entry]
    failed: list[Failed]


def select_inputs(arms: Sequence[Arm], splits: Sequence[Split], run_jobs: RunJobs) -> Selections:
    """Return RFE's stages by split and model. They serve all of that model's searches."""
    families = {arm.recipe.model: arm.family for arm in arms if arm.recipe.rfe}
    jobs = {
        (split, model): Selection(split, family)
        for split in splits
        for model, family in families.items()
    }
    return dict(zip(jobs, run_jobs("Selecting inputs", list(jobs.values())), strict=True))


def compare(
    plan: StudyPlan, splits: Sequence[Split], selections: Selections, run_jobs: RunJobs
) -> Comparison:
    # Slow and quick models take turns, so that the time left can be judged early.
    arms = sorted(plan.arms, key=lambda arm: arm.recipe.search)
    failed: dict[str, str] = {}
    jobs: list[tuple[str, Arm | None, Job]] = []
    for split in splits:
        jobs.append((CURVE, None, ReferenceJob(split)))
        for arm in arms:
            stages = selections[split, arm.recipe.model] if arm.recipe.rfe else []
            if isinstance(stages, Failed):
                failed[plan.label(arm)] = stages.reason
            else:
                jobs.append((plan.label(arm), arm, Tuning.of(split, arm, stages)))

    entries = []
    outcomes = run_jobs("Tuning", [job for *_, job in jobs])
    for (label, entered, job), outcome in zip(jobs, outcomes, strict=True):
        if isinstance(outcome, Failed):
            failed[label] = outcome.reason
        else:
            entries.append(Entry(label, entered, job.split, outcome))
    # A score over only the splits that happened to work would flatter the recipe.
    entries = [entry for entry in entries if entry.label not in failed]
    order = [*map(plan.label, plan.arms), CURVE]
    entries.sort(key=lambda entry: order.index(entry.label))
    return Comparison(entries, [Failed(*failure) for failure in failed.items()])
