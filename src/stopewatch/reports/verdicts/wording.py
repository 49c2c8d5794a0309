"""Verdicts as sentences, the same on every page, at the command line and in alerts."""

import math
from collections.abc import Sequence

from stopewatch.domain.record.cells import shown
from stopewatch.domain.record.entities import Specimen
from stopewatch.domain.record.states import BROKEN, BreakState
from stopewatch.domain.row import Row
from stopewatch.domain.verdicts.fill import FillVerdict, JudgedFill
from stopewatch.domain.verdicts.rule import BreakTest, reaches
from stopewatch.domain.verdicts.samples import JudgedSample, SampleVerdict
from stopewatch.domain.verdicts.what_if import rejected
from stopewatch.domain.vocabulary import title_of
from stopewatch.domain.words import counted, listed

STATEMENTS = {"answer": "Answered", "accept": "Accepted", "withdraw": "Acceptance withdrawn"}
_AS_COUNTED = {
    "fail": ("fails", "fail"),
    "unclear": ("is unclear", "are unclear"),
    "missed": ("is missed", "are missed"),
    "pending": ("is pending", "are pending"),
    "pass": ("passes", "pass"),
}


def mpa(ucs_mpa: float, limit_mpa: float = 0) -> str:
    """Give three figures, or as many as it takes for a weak test not to read as its limit."""
    figures = 3
    while not reaches(ucs_mpa, limit_mpa) and float(f"{ucs_mpa:.{figures}g}") >= limit_mpa:
        figures += 1
    return f"{ucs_mpa:#.{figures}g}".rstrip(".")


def result(test: BreakTest, judged: JudgedSample) -> str:
    strength = "too soft" if test.made.too_soft else f"{mpa(test.ucs_mpa, judged.required_mpa)} MPa"
    return f"{strength} at {test.age_days:.4g} days"


def why(judged: JudgedSample) -> str:
    """Say what a sample's verdict rests on, and what stands beside it."""
    return " ".join(filter(None, [_grounds(judged), *cautions(judged)]))


def line(judged: JudgedSample) -> str:
    """List a sample at the command line."""
    sample = judged.sample
    marks = [judged.verdict or "no target", *["accepted"] * bool(judged.acceptance)]
    marks += [f"{sample.origin}, not counted"] * (not sample.is_plant)
    where = f" in {sample.stope}" if sample.stope else ""
    return f"- {judged.name}{where} ({', '.join(marks)}): {why(judged)}"


def cautions(judged: JudgedSample) -> list[str]:
    """Return what a reader must know of a sample, whatever its verdict."""
    found = []
    if waiting := judged.awaiting_qa:
        results = [specimen for specimen in waiting if specimen.state in BROKEN]
        figures = f" ({_strengths(results)})" if results else ""
        could_fail = ", which could fail it" if judged.may_fail_on_review else ""
        found.append(
            f"{counted(len(waiting), 'row awaits', 'rows await')} QA{figures}{could_fail}."
        )
    for each in judged.sample.breaks:
        if each.too_soft and not any(test.made is each for test in judged.measured.failing):
            found.append(f"Too soft to test at {each.planned_age_days:g} days.")
        if gone := rejected(each):
            found.append(f"QA has rejected {_strengths(gone)} at {each.planned_age_days:g} days.")
    return found


def _strengths(specimens: Sequence[Specimen]) -> str:
    return listed(["too soft" if s.ucs_mpa is None else f"{s.ucs_mpa:g} MPa" for s in specimens], 6)


def _grounds(judged: JudgedSample) -> str:
    measured, target = judged.measured, judged.target
    if target is None:
        return "It has no target, so it cannot pass."
    if not judged.sample.breaks and not judged.sample.unplaced:
        return "QA has rejected all its results."
    own_rule = not (reaches(judged.required_mpa, target.mpa) and target.mpa >= judged.required_mpa)
    against = f"against a target of {target}"
    against += f" ({mpa(judged.required_mpa)} MPa by the site's rule)" if own_rule else ""
    reached = measured.reached and f" At strength from day {measured.reached.age_days:.4g}."
    if judged.verdict is SampleVerdict.FAIL:
        failing = " and ".join(result(test, judged) for test in measured.failing)
        return f"{failing[0].upper()}{failing[1:]}, {against}.{reached or ''}"
    if judged.deciding:
        return f"{result(judged.deciding, judged)}, {against}."
    if judged.verdict is SampleVerdict.UNCLEAR:
        whose = "" if judged.awaiting_qa else " on an earlier sample of its moving mean"
        return f"Whether it reaches {target} depends on QA's answer{whose}."
    return f"Its {target.age_days:g}-day break {_fate(judged, target.age_days)}.{reached or ''}"


def _fate(judged: JudgedSample, age_days: float) -> str:
    planned = judged.sample.break_at(age_days)
    due_on = planned.due_on if planned else judged.due_on
    if judged.verdict is SampleVerdict.PENDING:
        return f"is due on {due_on}" if due_on else "is still to come"
    if planned is None or planned.state is BreakState.DUE:
        return f"was due on {due_on}, and has no result" if due_on else "is not on record"
    if planned.state is BreakState.MADE:
        return "is void, since its specimens disagree" if planned.in_use else "has no result in use"
    return f"was {planned.state}"


def tally(fill: JudgedFill) -> str:
    """Count the plant's samples by verdict, the worst first."""
    parts = [counted(n, *words) for name, words in _AS_COUNTED.items() if (n := fill.counts[name])]
    if fill.without_target:
        parts.append(counted(len(fill.without_target), "has no target", "have no target"))
    if not parts:
        return "There is no sample from the plant."
    if len(parts) == 1:
        count, verb = parts[0].split(" ", 1)
        return f"The one sample {verb}." if count == "1" else f"All {count} samples {verb}."
    return f"Of {counted(len(fill.counted), 'sample', 'samples')}, {', '.join(parts)}."


def fill_summary(fill: JudgedFill) -> str:
    """Give the tally, and whatever else bears on the fill's verdict."""
    return " ".join([tally(fill), *besides(fill)])


def besides(fill: JudgedFill) -> list[str]:
    found = []
    if fill.accepted:
        found.append(f"An engineer has accepted {listed([s.name for s in fill.accepted])}.")
    if waiting := sum(bool(each.awaiting_qa) for each in fill.counted):
        found.append(f"{counted(waiting, 'has', 'have')} rows that await QA.")
    if rejects := [each.name for each in fill.counted if each.has_weak_rejects]:
        found.append(f"QA has rejected weak results of {listed(rejects)}.")
    if strays := [each.name for each in fill.strays if not each.is_settled]:
        found.append(f"Not passed, and perhaps of this stope: {listed(strays)}.")
    if beside := [f"{each.name} ({each.sample.origin})" for each in fill.failing_beside]:
        found.append(f"Below target, but not counted: {listed(beside)}.")
    return found


def headline(fill: JudgedFill) -> str:
    if fill.verdict is FillVerdict.PASSED and fill.accepted:
        return "passed by acceptance"
    return fill.verdict.value


def worst_of(samples: Sequence[JudgedSample]) -> str:
    """Describe the weakest of some samples, and name the rest."""

    def share_of_required(each: JudgedSample) -> float:
        return min((t.ucs_mpa / each.required_mpa for t in each.measured.failing), default=1)

    weakest, *others = sorted(samples, key=share_of_required)
    also = f" Also {listed([each.name for each in others])}." if others else ""
    return f"{weakest.name}: {_grounds(weakest)}{also}"


def failures_title(stope: str | None, samples: Sequence[JudgedSample]) -> str:
    awaits = counted(len(samples), "failure awaits", "failures await") + " an answer"
    return f"Stope {stope} has failed, and {awaits}" if stope else f"Fill has failed, and {awaits}"


def is_noteworthy(judged: JudgedSample) -> bool:
    """A sample that simply passes, or is simply pending, needs no sentence of its own."""
    is_plain = judged.verdict in (SampleVerdict.PASS, SampleVerdict.PENDING)
    return not is_plain or bool(cautions(judged))


def rate(share: float | None) -> str:
    """Round down, so that one failure in three hundred does not read as 100%."""
    return "–" if share is None else f"{math.floor(round(100 * share, 6))}%"


def decision(old: Row, new: Row | None) -> str:
    """Describe QA's rejection of a result, or a change to it, to its target or to its stope."""

    def strength(cells: Row) -> str:
        figure = "too soft" if cells["ucs_mpa"] is None else f"{cells['ucs_mpa']:g} MPa"
        return figure + (f" at {cells['age_days']:g} days" if cells["age_days"] else "")

    if new is None:
        return f"Rejected: {strength(old)}"
    changes = [f"{strength(old)} to {strength(new)}"] if strength(old) != strength(new) else []
    changes += [
        f"{title_of(name)} {shown(old[name]) or 'none'} to {shown(new[name]) or 'none'}"
        for name in ("target_mpa", "target_age_days", "stope", "origin")
        if old[name] != new[name]
    ]
    return f"Changed: {'; '.join(changes)}"


FILTERS = {
    function.__name__: function
    for function in (besides, fill_summary, headline, listed, mpa, rate, tally, why, worst_of)
}
