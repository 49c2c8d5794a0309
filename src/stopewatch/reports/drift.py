"""The monitoring report, and the frame around Evidently's page."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from stopewatch.domain.site import Site
from stopewatch.monitoring.watching.assessment import Assessment
from stopewatch.monitoring.watching.drift import ColumnDrift
from stopewatch.reports.control_chart import control_chart
from stopewatch.reports.page import MISSING, number, render


def drift_page(
    site: Site,
    found: Assessment,
    *,
    status: str,
    reasons: Sequence[str],
    alarms: Sequence[Mapping[str, Any]],
    notes: Sequence[str],
    charts: Mapping[int, Mapping[str, Any]],
    scored: tuple[pd.DataFrame, pd.DataFrame],
    accepted: Mapping[str, Any] | None,
    has_evidently: bool,
) -> str:
    """`charts` go by alarm, with 0 for the plain one; `scored` are the reference and the recent."""
    drift = found.drift
    columns = [
        {
            "title": column.title,
            "reference": _typical(column.reference),
            "recent": _typical(column.recent),
            "counts": f"{len(column.reference)} / {len(column.recent)}",
            "p_value": column.p_value,
            "verdict": drift.verdict(column),
        }
        for column in drift.columns
    ]
    sides = zip(("Reference", "Recent"), scored, strict=True)
    return render(
        "drift.html",
        site,
        status=status,
        reasons=reasons,
        alarms=alarms,
        notes=notes,
        charts={alarm_id: control_chart(picture) for alarm_id, picture in charts.items()},
        checks=found.checks,
        columns=columns,
        drift=drift,
        accepted=accepted,
        has_evidently=has_evidently,
        quality={name: quality(tests) for name, tests in sides if len(tests)},
    )


def quality(tests: pd.DataFrame) -> dict[str, float]:
    """Return how well some tests were predicted. Errors are signed as Evidently's."""
    error_mpa = tests["predicted_mpa"] - tests["ucs_mpa"]
    return {
        "count": len(tests),
        "rmse_mpa": float(np.sqrt((error_mpa**2).mean())),
        "mean_error_mpa": float(error_mpa.mean()),
        "coverage": float(tests["ucs_mpa"].between(tests["lower_mpa"], tests["upper_mpa"]).mean()),
    }


def framed_evidently(site: Site, html: str, drifted: Sequence[ColumnDrift]) -> str:
    """Add the site's name, its simulated label, and the columns that its table sorts last."""
    heading = render("evidently_heading.html", site, drifted=drifted)
    return html.replace("<body>", f"<body>{heading}", 1)


def _typical(values: pd.Series) -> str:
    if values.empty:
        return MISSING
    if pd.api.types.is_numeric_dtype(values):
        return f"{number(values.mean())} ± {number(values.std(), 2)}"
    shares = values.value_counts(normalize=True)
    return f"{shares.index[0]} ({shares.iloc[0]:.0%})"
