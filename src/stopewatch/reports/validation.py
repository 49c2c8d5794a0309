"""The validation report: what became of each file, and each finding with its remedy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from stopewatch.domain.site import Site
from stopewatch.domain.words import counted
from stopewatch.reports.page import render

OPEN_ROWS = 15
# A browser copes with this many rows for each rule; the `findings` command gives them all.
MOST_ROWS = 500

_Row = Mapping[str, Any]


@dataclass(frozen=True)
class _RuleFindings:
    rule: str
    severity: str
    remedy: str
    rows: list[_Row]


def needs_qa(counts: Mapping[str, int]) -> bool:
    return any(counts[key] for key in ("held", "pending_held", "vanished", "too_soft"))


def summary(counts: Mapping[str, int]) -> str:
    def many(key: str, one: str, several: str) -> str:
        return counted(counts[key], one, several) if counts.get(key) else ""

    changes = many("corrections", "correction", "corrections")
    due_held = many("pending_held", "held", "held")
    parts = [
        f"{counts['accepted']:,} accepted",
        f"{counts['held']:,} held" + (changes and f" ({changes})"),
        many("duplicates", "duplicate", "duplicates"),
        many("pending", "break pending", "breaks pending") + (due_held and f" ({due_held})"),
        many("too_soft", "too soft to test", "too soft to test"),
        many("not_made", "break lost or cancelled", "breaks lost or cancelled"),
        many("vanished", "vanished", "vanished"),
        many("warnings", "with a warning", "with warnings"),
    ]
    return ", ".join(filter(None, parts)) + "."


def page(
    site: Site,
    files: Sequence[_Row],
    findings: Mapping[int, Sequence[_Row]],
    totals: Mapping[str, int],
) -> str:
    by_file = {file_id: _by_rule(rows) for file_id, rows in findings.items()}
    return render(
        "validation.html",
        site,
        files=files,
        rules=by_file,
        totals=totals,
        needs_qa=needs_qa(totals),
        summary=summary,
        open_rows=OPEN_ROWS,
        most_rows=MOST_ROWS,
    )


def _by_rule(findings: Sequence[_Row]) -> list[_RuleFindings]:
    groups: dict[tuple[str, str, str], list[_Row]] = {}
    for finding in findings:
        key = finding["rule"], finding["severity"], finding["remedy"]
        groups.setdefault(key, []).append(finding)
    rules = [_RuleFindings(*key, rows) for key, rows in groups.items()]
    # What waits for QA comes first; then the rare, which a common warning would bury.
    urgent = ("too soft to test", "vanished")
    return sorted(rules, key=lambda r: (r.severity, r.rule not in urgent, len(r.rows)))
