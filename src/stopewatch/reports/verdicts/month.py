"""The month's report: a page or two for the mine manager."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from stopewatch.domain.months import Month
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.domain.verdicts.evidence import evidence_of
from stopewatch.domain.verdicts.fill import JudgedFill
from stopewatch.domain.verdicts.rule import Target
from stopewatch.domain.verdicts.samples import JudgedSample, SampleVerdict, Statement, Statements
from stopewatch.domain.verdicts.scatter import StrengthScatter
from stopewatch.reports.page import render
from stopewatch.reports.verdicts import rows
from stopewatch.reports.verdicts.charts import against_target


class PouredRecipe(NamedTuple):
    """What a plant pours under one name. The dose drifts from batch to batch, so it is no part."""

    pour_type: str | None
    target: Target | None
    binder_type: str | None

    @classmethod
    def of(cls, judged: JudgedSample) -> "PouredRecipe":
        sample = judged.sample
        return cls(sample.pour_type, judged.target, sample.cells.get("binder_type"))

    def __str__(self) -> str:
        names = (self.pour_type, self.target or "no target", self.binder_type)
        text = ", ".join(str(name) for name in names if name)
        return text[0].upper() + text[1:]


@dataclass(frozen=True)
class BinderUse:
    """Totals over the samples that give them. A figure that none gives is None."""

    dry_tonnes: float | None
    binder_t: float | None
    cost: float | None
    # What a design at the site's confidence would have saved; negative if it takes more.
    saving_t: float | None
    saving_cost: float | None


@dataclass(frozen=True)
class BinderAccount:
    by_recipe: dict[PouredRecipe, BinderUse]
    total: BinderUse | None
    # What the totals leave out or assume.
    notes: list[str]


@dataclass(frozen=True)
class MonthReport:
    month: Month
    today: date
    # The samples cast in the month, and in the month before.
    fill: JudgedFill
    before: JudgedFill
    # Fill of earlier months whose failing break was made in this one.
    failed_from_earlier: list[JudgedSample]
    answers: Statements
    alarms: list[Row]
    binder: BinderAccount

    @property
    def recipes(self) -> dict[PouredRecipe, tuple[JudgedFill, StrengthScatter]]:
        found = JudgedFill(self.fill.counted).by(PouredRecipe.of)
        ordered = sorted(found, key=lambda r: (r.pour_type or "", r.target.mpa if r.target else 0))
        return {r: (found[r], StrengthScatter.of(found[r].samples)) for r in ordered}

    @property
    def shortfalls(self) -> dict[str, dict[str | None, JudgedFill]]:
        """The samples that the manager must hear of, under a heading and by stope."""
        own = self.fill.counted
        kinds = {
            "Failed": [each for each in own if each.verdict is SampleVerdict.FAIL],
            "Failed in this month, cast earlier": self.failed_from_earlier,
            "Missed": [each for each in own if each.verdict is SampleVerdict.MISSED],
            "Unclear": [each for each in own if each.verdict is SampleVerdict.UNCLEAR],
            "Below target, not counted": self.fill.failing_beside,
        }
        return {
            heading: JudgedFill(samples).by(lambda each: each.sample.stope)
            for heading, samples in kinds.items()
            if samples
        }

    def statements(self, fill: JudgedFill) -> list[tuple[str, Statement]]:
        """Return what was said of these samples' shortfalls, each remark once."""
        said = [("Answered", self.answers.get((each.key, each.shortfall))) for each in fill.samples]
        said += [("Accepted", each.acceptance) for each in fill.samples]
        return [(verb, statement) for verb, statement in dict.fromkeys(said) if statement]

    @property
    def data(self) -> Row:
        """As `report --json` and the API give it."""
        binder = self.binder
        recipes = [
            {
                "pour_type": recipe.pour_type,
                "binder_type": recipe.binder_type,
                "target_mpa": recipe.target and recipe.target.mpa,
                "target_age_days": recipe.target and recipe.target.age_days,
                **rows.of_samples(fill),
                **vars(scatter),
                "binder": vars(binder.by_recipe[recipe]) if binder.total else None,
            }
            for recipe, (fill, scatter) in self.recipes.items()
        ]
        return {
            "month": str(self.month),
            **rows.of_samples(self.fill),
            "recipes": recipes,
            "failed_from_earlier": [each.key for each in self.failed_from_earlier],
            "alarms": [rows.of_alarm(alarm) for alarm in self.alarms],
            "binder": binder.total and vars(binder.total),
            "notes": binder.notes,
        }

    @property
    def facts(self) -> list[object]:
        """What someone who signs it has seen."""
        return [evidence_of(self.fill.samples), self.data]

    @property
    def charts(self) -> list[str]:
        return against_target(self.fill.counted)

    def page(self, site: Site) -> str:
        return render("month_report.html", site, report=self)
