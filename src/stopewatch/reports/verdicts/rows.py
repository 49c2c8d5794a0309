"""Verdicts as plain rows, for a spreadsheet, `--json` and the API."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from stopewatch.domain.row import Row
from stopewatch.domain.verdicts.fill import FillVerdict, JudgedFill
from stopewatch.domain.verdicts.rule import reaches
from stopewatch.domain.verdicts.samples import JudgedSample
from stopewatch.reports.verdicts import wording

if TYPE_CHECKING:
    import pandas as pd

_NUMBERS = ("target_mpa", "target_age_days", "ucs_mpa", "age_days", "reached_age_days")
COLUMNS = (
    *("sample_id", "pour_id", "stope", "target_mpa", "target_age_days", "ucs_mpa", "verdict"),
    *("age_days", "reached_age_days", "specimens_below", "accepted", "n_held", "origin"),
    *("pour_type", "cast_date", "sample_key", "note"),
)


def of_sample(judged: JudgedSample) -> Row:
    """`ucs_mpa` and `age_days` are of the test on which it passed or failed; too soft is 0."""
    sample, target, test = judged.sample, judged.target, judged.deciding
    reached = judged.measured.reached
    below = None
    if test and target:
        below = sum(not reaches(s.ucs_mpa or 0, target.mpa) for s in test.made.in_use)
    cells = (
        *(sample.sample_id, sample.pour_id, sample.stope),
        *(target and target.mpa, target and target.age_days, test and round(test.ucs_mpa, 9)),
        *(judged.verdict and judged.verdict.value, test and test.age_days),
        *(reached and reached.age_days, below, judged.acceptance is not None),
        *(len(judged.awaiting_qa), sample.origin.value, sample.pour_type, sample.cast_date),
        *(sample.key, wording.why(judged)),
    )
    return dict(zip(COLUMNS, cells, strict=True))


def table(samples: Iterable[JudgedSample]) -> "pd.DataFrame":
    import pandas as pd

    frame = pd.DataFrame(map(of_sample, samples), columns=list(COLUMNS))
    return frame.astype(dict.fromkeys(_NUMBERS, "float") | {"specimens_below": "Int64"})


def of_samples(fill: JudgedFill) -> Row:
    """`counts` are of the plant's own samples."""
    return {
        "counts": fill.counts,
        "pass_rate": fill.pass_rate,
        "accepted": len(fill.accepted),
        "without_target": len(fill.without_target),
        "other_origins": len(fill.beside),
    }


def of_fill(fill: JudgedFill) -> Row:
    return {
        "verdict": fill.verdict.value,
        "summary": wording.fill_summary(fill),
        **of_samples(fill),
        "first_cast": min(fill.cast_dates, default=None),
        "last_cast": fill.last_cast,
    }


def count_stopes(stopes: Iterable[JudgedFill]) -> dict[str, int]:
    found = Counter(stope.verdict for stope in stopes)
    return {verdict.value: found[verdict] for verdict in FillVerdict}


def of_alarm(alarm: Row) -> Row:
    return {key: alarm[key] for key in ("alarm_id", "title", "answer")}
