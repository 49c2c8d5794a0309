"""What the lab's forms ask before they store something that looks like a slip or a repeat."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date

from stopewatch.domain.bench.samples import age_of, cells_of, due_breaks, ended, is_of, results_of
from stopewatch.domain.record.breaks import break_for
from stopewatch.domain.record.entities import Break, Sample
from stopewatch.domain.record.names import plain_id
from stopewatch.domain.record.states import BROKEN, Origin, State, Status
from stopewatch.domain.row import Row

# An id that comes round again sooner than this is more likely a slip than a new year's numbering.
ID_REUSED_AFTER_DAYS = 180


@dataclass(frozen=True)
class BenchQuestion:
    """What looks wrong with an entry. Each answer has a label, and the rows that it would store."""

    text: str
    answers: dict[str, tuple[str, list[Row]]]
    # An earlier entry or sample that the person may want to look at.
    file_id: int | None = None
    sample_key: str | None = None


def about_results(
    sample: Sample,
    rows: list[Row],
    cells: Row,
    usual_ages_days: Collection[float],
    opened_for_days: float | None,
) -> BenchQuestion | None:
    """`rows` are one test's, and `cells` are those of them that name the sample."""
    age = age_of(rows[0]) or 0
    own = sample.break_taking(age)
    strengths = [row.get("ucs_mpa") for row in rows if row.get("state") != State.LOST]
    # Typed again on a later day, a set has another age. One equal figure there is mere chance.
    for each in sample.breaks:
        if each.repeats(strengths) and (each is own or len(set(strengths)) > 1):
            return _repeated(each, rows)
    if own and results_of(own):
        return _already_made(own, rows)

    ids = {plain_id(row["specimen_id"]) for row in rows if "specimen_id" in row}
    doubts = [
        f"Specimen {s.specimen_id} is of the {each.planned_age_days:g}-day break."
        for each in sample.breaks
        for s in each.specimens
        if each is not own and s.specimen_id and plain_id(s.specimen_id) in ids
        if s.status is not Status.REJECTED
    ][:1]
    if own is None and (due_breaks(sample) or break_for(age, usual_ages_days) is None):
        return _far_from_plan(sample, rows, cells, doubts)
    if own and opened_for_days not in (None, own.planned_age_days):
        doubts.append(f"This form was opened for the {opened_for_days:g}-day break.")
    if not doubts:
        return None
    text = f"{' '.join(doubts)} But these results are at {age:g} days. Check the test date and ids."
    return BenchQuestion(text, {"right": (f"They are right: store them at {age:g} days", rows)})


def about_age(rows: list[Row], usual_ages_days: Collection[float]) -> BenchQuestion | None:
    """For a sample that was never registered, the site's usual ages stand in for its plan."""
    age = age_of(rows[0]) or 0
    if break_for(age, usual_ages_days) is not None:
        return None
    text = f"These results are at {age:g} days, far from any age at which this site breaks."
    return BenchQuestion(text, {"extra": (f"That is right: store them at {age:g} days", rows)})


def about_id(
    cells: Row, rows: list[Row], stored: Sequence[Sample], unchecked: Sequence[Row]
) -> BenchQuestion | None:
    """A new sample must be new: one id on one cast date has one mix, one pour and one stope."""
    namesakes = [*(cells_of(s) | {"key": s.key} for s in stored), *unchecked]
    for other in namesakes:
        if is_of(other, cells):
            text = (
                f"Sample {other['sample_id']} is already in, so nothing was saved. See what it "
                "has, and add any further break there. QA can correct its mix."
            )
            return BenchQuestion(text, {}, other.get("file_id"), other.get("key"))
    for other in namesakes:
        cast = other.get("cast_date", date.min)
        is_near = abs((cells.get("cast_date", cast) - cast).days) < ID_REUSED_AFTER_DAYS
        if is_near and other.get("origin", Origin.PLANT) == cells.get("origin", Origin.PLANT):
            text = f"A sample {other['sample_id']} was cast on {cast}. Check the id and the date."
            answers = {"another": ("This is another sample with the same id", rows)}
            return BenchQuestion(text, answers, other.get("file_id"), other.get("key"))
    return None


def both(first: BenchQuestion | None, second: BenchQuestion | None) -> BenchQuestion | None:
    """Say both doubts at once. The first one's answers settle them."""
    if first and second and first.answers:
        return replace(first, text=f"{first.text} {second.text}")
    return first or second


def as_further(rows: list[Row], label: str) -> dict[str, tuple[str, list[Row]]]:
    return {"further": (label, [row | {"further_specimen": True} for row in rows])}


def _repeated(each: Break, rows: list[Row]) -> BenchQuestion:
    had = results_of(each)
    text = f"These results are already in, for the {each.planned_age_days:g}-day break."
    text += " They were not stored again." if had else " QA rejected them."
    further = as_further(rows, "They are further specimens, with equal results")
    file_id = max(s.file_id for s in each.specimens if s.state in BROKEN)
    return BenchQuestion(text, {} if _reuses_an_id(each, rows) else further, file_id)


def _already_made(each: Break, rows: list[Row]) -> BenchQuestion:
    had = results_of(each)
    figures = ", ".join("too soft" if s.ucs_mpa is None else f"{s.ucs_mpa:.3g} MPa" for s in had)
    text = f"The {each.planned_age_days:g}-day break has already been entered: {figures}."
    if _reuses_an_id(each, rows):
        answers = {"correct": ("These correct the specimens of the same ids: QA confirms it", rows)}
    else:
        text += (
            " If that was a slip, ask QA to correct it. If this is another break, mend its date."
        )
        answers = as_further(rows, "These are further specimens of that break")
    return BenchQuestion(text, answers, had[-1].file_id)


def _reuses_an_id(each: Break, rows: list[Row]) -> bool:
    """Return whether some row bears the id of a specimen that already has a result."""
    taken = {plain_id(s.specimen_id) for s in results_of(each) if s.specimen_id}
    return any(plain_id(row.get("specimen_id", "")) in taken for row in rows)


def _far_from_plan(sample: Sample, rows: list[Row], cells: Row, doubts: list[str]) -> BenchQuestion:
    age = age_of(rows[0])
    ages = ", ".join(f"{each.planned_age_days:g}" for each in sample.breaks)
    text = f"These results are at {age:g} days, far from any planned break ({ages} days)."
    own = [row | {"planned_age_days": age} for row in rows]
    answers = {"extra": (f"It is an extra test at {age:g} days: the plan stays as it is", own)}
    for each in due_breaks(sample):
        label = f"It used the specimens of the {each.planned_age_days:g}-day break: cancel that"
        cancelled = ended(cells, each.planned_age_days, State.CANCELLED)
        answers[f"instead-of-{each.planned_age_days:g}"] = (label, [*own, cancelled])
    return BenchQuestion(" ".join([text, *doubts, "Check the date."]), answers)
