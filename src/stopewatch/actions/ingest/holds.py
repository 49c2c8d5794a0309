"""What QA is asked about a row that is at odds with the record."""

from collections.abc import Mapping, Sequence

import pandas as pd

from stopewatch.domain.record.cells import Changes, changes_between, describe_changes, shown
from stopewatch.domain.record.matching.reconcile import MatchKind
from stopewatch.domain.record.states import BROKEN, State
from stopewatch.domain.settings import Settings
from stopewatch.expectations import Finding

CORRECTION, SAMPLE_DIFFERS, POSSIBLE_REPEAT = "correction", "sample differs", "possible repeat"


def for_corrections(
    rows: pd.DataFrame,
    partners: pd.DataFrame,
    facts: Sequence[str],
    of_samples: Mapping[int, Changes],
    settings: Settings,
) -> list[Finding]:
    """`of_samples` says how some of the rows differ from their sample."""
    changed = rows["match_kind"] == MatchKind.CORRECTION
    findings = []
    for position, old, new in zip(
        rows.index[changed].tolist(),
        partners[changed].to_dict("records"),
        rows.loc[changed, [*facts, "state"]].to_dict("records"),
        strict=True,
    ):
        if of_sample := of_samples.get(position, {}):
            findings.append(_sample_differs(position, new["sample_id"], of_sample, settings))
        given = {name: cell for name, cell in new.items() if pd.notna(cell)}
        own = {n: c for n, c in changes_between(old, given).items() if n not in of_sample}
        # A result that takes the place of its planned break changes nothing but its sample.
        has_result = old["state"] in (*BROKEN, State.ANALYSIS)
        if own and (has_result or not of_sample):
            findings.append(_correction(position, old["value_id"], own, settings))
        elif not of_sample:
            findings.append(_possible_repeat(position, old["value_id"], new["ucs_mpa"]))
    return findings


def _correction(position: int, value_id: float, changes: Changes, settings: Settings) -> Finding:
    column = "ucs_mpa" if "ucs_mpa" in changes else next(iter(changes))
    return Finding(
        position, "hold", CORRECTION, column, changes[column][1],
        f"It changes value {value_id:.0f}: {describe_changes(changes, settings)}.",
        "Release it to confirm the change, reject it to keep the record as it is, or keep both if "
        "it is a further specimen.",
    )  # fmt: skip


def _sample_differs(position: int, sample_id: str, changes: Changes, settings: Settings) -> Finding:
    column = next(iter(changes))
    return Finding(
        position, "hold", SAMPLE_DIFFERS, column, changes[column][1],
        f"It changes sample {sample_id}: {describe_changes(changes, settings)}.",
        "Release it to change the whole sample. If the sample is right as it is, correct this row "
        "to agree with it; if the row is of another sample, correct its id.",
    )  # fmt: skip


def _possible_repeat(position: int, value_id: float, ucs_mpa: float) -> Finding:
    return Finding(
        position, "hold", POSSIBLE_REPEAT, "ucs_mpa", shown(ucs_mpa),
        f"Value {value_id:.0f} has the same result in the same break, and may be this specimen.",
        "Reject it if it is that one again, or keep both if it is a further specimen.",
    )  # fmt: skip
