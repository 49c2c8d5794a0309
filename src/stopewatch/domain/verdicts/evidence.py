"""What a page rested on when it was made, and how the record has moved since."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from stopewatch.domain.row import Row
from stopewatch.domain.verdicts.samples import JudgedSample, SampleVerdict

# By sample key. It is stored as JSON with every signed page, so its form must not change.
Evidence = dict[str, Row]


@dataclass(frozen=True)
class LaterChanges:
    # A sentence for each sample on which the page can no longer be relied.
    sentences: list[str]
    # Samples with newer results that contradict nothing on it.
    n_newer: int


def evidence_of(samples: Iterable[JudgedSample]) -> Evidence:
    return {each.key: _of_sample(each) for each in samples}


def changes_since(then: Evidence, now: Evidence) -> LaterChanges:
    sentences = [
        f"{old['name']} no longer belongs here." for k, old in then.items() if k not in now
    ]
    n_newer = 0
    for key, new in now.items():
        if new == (old := then.get(key)):
            continue
        if change := _change(old, new) if old else _addition(new, then):
            sentences.append(f"{new['name']} {change}.")
        else:
            n_newer += 1
    return LaterChanges(sentences, n_newer)


def _of_sample(judged: JudgedSample) -> Row:
    sample = judged.sample
    results = [
        ("too soft" if specimen.ucs_mpa is None else f"{specimen.ucs_mpa:.6g} MPa")
        + f" at {specimen.age_days or each.planned_age_days:g} days"
        for each in sample.breaks
        for specimen in each.in_use
    ]
    return {
        "name": judged.name,
        "origin": sample.origin.value,
        "cast_date": str(sample.cast_date or "none"),
        "target": str(judged.target or "none"),
        "results": sorted(results),
        "verdict": str(judged.verdict or "none"),
        "shortfall": judged.shortfall,
        "is_accepted": judged.acceptance is not None,
        "is_settled": judged.is_settled,
        "awaiting_qa": len(judged.awaiting_qa),
    }


def _change(old: Row, new: Row) -> str:
    had, has = Counter[str](old["results"]), Counter[str](new["results"])
    if gone := had - has:
        come = has - had
        instead = f", and now has {', '.join(come)}" if come else ""
        return f"no longer has {', '.join(gone)}{instead}"
    for name, label in (("target", "target"), ("cast_date", "cast date"), ("origin", "origin")):
        if old[name] != new[name]:
            return f"had the {label} {old[name]}, and now has {new[name]}"
    if new["verdict"] == SampleVerdict.FAIL and new["shortfall"] != old["shortfall"]:
        return f"now fails: {new['shortfall']}"
    if old["is_accepted"] and new["shortfall"] and not new["is_accepted"]:
        return "is no longer accepted"
    if old["is_settled"] and not new["is_settled"]:
        return "has a row that awaits QA" if new["awaiting_qa"] else f"is now {new['verdict']}"
    return ""


def _addition(new: Row, then: Evidence) -> str:
    if new["verdict"] == SampleVerdict.FAIL:
        return f"has been added, and fails: {new['shortfall']}"
    had_passed = all(old["is_settled"] for old in then.values() if old["origin"] == "plant")
    if had_passed and new["origin"] == "plant" and not new["is_settled"]:
        return "has been added, and has not passed"
    return ""
