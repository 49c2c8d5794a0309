"""Small frames of values, and what validation finds in them."""

from datetime import date

import pandas as pd

from stopewatch import expectations
from stopewatch.domain.settings import parse_settings

COLUMNS = "[columns.binder_pct]\n[columns.solids_pct]\n[columns.age_days]\n[columns.ucs_mpa]\n"
SETTINGS = parse_settings(COLUMNS)
USUAL = {"binder_pct": 5.0, "solids_pct": 74.0, "age_days": 28.0, "ucs_mpa": 1.0}
day = pd.Timestamp


def values(*rows, usual=USUAL):
    """Each row is a sample of its own unless it names one."""
    return pd.DataFrame(
        {"sample_id": f"S{n}", "state": "measured", "source_sheet": "", "source_row": n + 2}
        | usual
        | row
        for n, row in enumerate(rows)
    )


def dates(cast, test):
    return {"cast_date": day(cast), "test_date": day(test)}


def found(frame, history=None, settings=SETTINGS):
    findings = expectations.validate(frame, settings, history, date(2025, 1, 1))
    return {(finding.position, finding.severity, finding.rule) for finding in findings}


def held(*arguments, **options):
    return {
        position for position, severity, _ in found(*arguments, **options) if severity == "hold"
    }
