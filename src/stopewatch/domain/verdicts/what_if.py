"""A sample as it would stand after QA's possible answers, or as it stood on an earlier day."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta

from stopewatch.domain.record.entities import Break, Sample, Specimen
from stopewatch.domain.record.states import BROKEN, BreakState, Query, State, Status
from stopewatch.domain.verdicts.rule import Target, judged_from_days


def awaiting_qa(sample: Sample) -> list[Specimen]:
    """Return its held rows, and those in use that their workbook no longer has."""
    in_use = (specimen for each in sample.breaks for specimen in each.in_use)
    return [*sample.held, *(specimen for specimen in in_use if specimen.query is Query.VANISHED)]


def rejected(made: Break) -> list[Specimen]:
    """Return the results that QA took out of use. A correction turned down is not one."""
    gone = [s for s in made.specimens if s.status is Status.REJECTED and s.state in BROKEN]
    return [s for s in gone if all(s.lineage_id != kept.lineage_id for kept in made.in_use)]


def after_answers(sample: Sample, target: Target) -> Iterator[Sample]:
    """Yield the sample after the answers that could move its verdict furthest, up or down."""
    waiting = awaiting_qa(sample)
    if not waiting:
        return
    in_use = {s.lineage_id: s for each in sample.breaks for s in each.in_use}

    def margin_mpa(specimen: Specimen | None) -> float:
        counts = specimen is not None and specimen.state in BROKEN
        return (specimen.ucs_mpa or 0) - target.mpa if specimen and counts else 0

    def weakens(specimen: Specimen) -> bool:
        after = specimen if specimen.status is Status.HELD else None
        return margin_mpa(after) < margin_mpa(in_use.get(specimen.lineage_id))

    weakening = [specimen for specimen in waiting if weakens(specimen)]
    others = [specimen for specimen in waiting if not weakens(specimen)]
    for chosen in (waiting, weakening, others, *([specimen] for specimen in waiting)):
        if chosen:
            yield _changed(sample, chosen, target)

    # A row held by a check may be corrected to anything: 7.9 may have been 0.79. That matters from
    # the target age on, since no younger break can fail a sample.
    from_days = judged_from_days(sample, target)
    judged = [each.held for each in sample.breaks if each.planned_age_days >= from_days]
    suspect = [
        replace(specimen, state=State.TOO_SOFT, ucs_mpa=None)
        for held in (*judged, sample.unplaced)
        for specimen in held
        if specimen.query is Query.HELD and specimen.state in BROKEN
    ]
    if suspect:
        yield _changed(sample, suspect, target)


def _changed(sample: Sample, chosen: Sequence[Specimen], target: Target) -> Sample:
    """Release those of the chosen that are held, and reject the others."""
    lineages = {specimen.lineage_id for specimen in chosen}
    released = {s.value_id: s for s in chosen if s.status is Status.HELD}

    def answered(specimens: Sequence[Specimen]) -> tuple[Specimen, ...]:
        return tuple(
            replace(released[s.value_id], status=Status.ACCEPTED) if s.value_id in released else s
            for s in specimens
            if s.value_id in released or s.lineage_id not in lineages
        )

    breaks = [replace(each, specimens=answered(each.specimens)) for each in sample.breaks]
    if any(specimen.value_id in released for specimen in sample.unplaced):
        # A result with no age could be of any break, so it is tried as one at the target age.
        breaks.append(Break(target.age_days, BreakState.MADE, None, answered(sample.unplaced)))
    stated = {
        name: specimen.stated[name]
        for specimen in released.values()
        for name in ("target_mpa", "target_age_days")
        if specimen.stated.get(name)
    }
    breaks.sort(key=lambda each: each.planned_age_days)
    return replace(sample, breaks=tuple(breaks), **stated)


def as_it_stood(sample: Sample, day: date) -> Sample:
    """Leave out the specimens that were broken after that day. Their breaks are due again."""
    return replace(sample, breaks=tuple(_until(each, day, sample) for each in sample.breaks))


def _until(each: Break, day: date, sample: Sample) -> Break:
    kept = tuple(s for s in each.specimens if s.test_date is None or s.test_date <= day)
    if len(kept) == len(each.specimens):
        return each
    if any(specimen.state in BROKEN for specimen in kept):
        return replace(each, specimens=kept)
    return Break(each.planned_age_days, BreakState.DUE, day_of(sample, each.planned_age_days), kept)


def day_of(sample: Sample, age_days: float) -> date | None:
    """Return the day on which the sample is that old. A mistyped age may lie off the calendar."""
    try:
        return sample.cast_date and sample.cast_date + timedelta(days=round(age_days))
    except OverflowError:
        return None
