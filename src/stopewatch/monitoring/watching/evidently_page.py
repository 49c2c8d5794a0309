"""Evidently's own page, made with our drift test so that its verdicts are ours."""

import math
import re
import warnings

import pandas as pd
from evidently import DataDefinition, Dataset, Regression, Report
from evidently.core.report import Snapshot
from evidently.legacy.calculations.stattests.registry import StatTest, register_stattest
from evidently.legacy.core import ColumnType
from evidently.metrics import RMSE, MeanError
from evidently.presets import DataDriftPreset

from stopewatch.monitoring.watching.drift import ColumnDrift, Drift
from stopewatch.monitoring.watching.shift import FEWEST_RECENT, shift_p_value

_TEST = StatTest(
    name="stopewatch_shift",
    display_name="Shift p_value",
    allowed_feature_types=[ColumnType.Numerical, ColumnType.Categorical],
)
_QUALITY = {"ucs_mpa": "Measured (MPa)", "predicted_mpa": "Predicted (MPa)"}


def _test(
    reference: pd.Series, recent: pd.Series, _: ColumnType, threshold: float
) -> tuple[float, bool]:
    p_value = shift_p_value(reference, recent)
    return p_value, p_value < threshold


register_stattest(_TEST, _test)


def evidently_report(drift: Drift, reference: pd.DataFrame, recent: pd.DataFrame) -> Snapshot:
    """Report the tested columns; `reference` and `recent` hold one scored test per sample."""
    columns = _named(drift.tested)
    sides = [
        {name: _cells(getattr(column, side)) for name, column in columns.items()}
        for side in ("reference", "recent")
    ]
    # The threshold already allows for the number of columns, so one is enough for the dataset.
    one_column = math.floor(1000 / len(columns)) / 1000
    metrics = [
        DataDriftPreset(
            list(columns), drift_share=one_column, method=_TEST.name, threshold=drift.threshold
        )
    ]
    regression = None
    if min(len(reference), len(recent)) >= FEWEST_RECENT:
        for side, tests in zip(sides, (reference, recent), strict=True):
            side |= {title: tests[name].reset_index(drop=True) for name, title in _QUALITY.items()}
        regression = [Regression(target=_QUALITY["ucs_mpa"], prediction=_QUALITY["predicted_mpa"])]
        # The two figures of our own report. Evidently's regression preset would add a MAPE whose
        # mean is a percentage and whose deviation, printed beside it, is a fraction.
        metrics += [RMSE(error_distr=False), MeanError(error_plot=True, error_distr=True)]
    categories = [name for name, column in columns.items() if not column.is_number]
    definition = DataDefinition(
        numerical_columns=[name for name in sides[0] if name not in categories],
        categorical_columns=categories,
        regression=regression,
    )
    # Columns differ in length; Evidently drops the blanks that pad them, column by column.
    before, after = (Dataset.from_pandas(pd.DataFrame(side), definition) for side in sides)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return Report(metrics).run(current_data=after, reference_data=before)


def _named(columns: list[ColumnDrift]) -> dict[str, ColumnDrift]:
    named: dict[str, ColumnDrift] = {}
    for column in columns:
        name = _inert(column.title)
        while name in named or name in _QUALITY.values():
            name += "_"
        named[name] = column
    return named


def _cells(values: pd.Series) -> pd.Series:
    values = values.reset_index(drop=True)
    return values if pd.api.types.is_numeric_dtype(values) else values.map(_inert)


def _inert(text: str) -> str:
    """Evidently escapes nothing, so markup characters become their full-width look-alikes."""
    return re.sub(r"""[<>&"'`\\\[\]{}$]""", lambda found: chr(ord(found[0]) + 0xFEE0), text)
