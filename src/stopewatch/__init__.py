"""Stopewatch keeps a mine's backfill strength model current."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stopewatch.modelling.regressor import StrengthRegressor

__all__ = ["StrengthRegressor"]

# Each library reads its switch at import, so these are set before any of them loads.
os.environ.update(
    DO_NOT_TRACK="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS="false",
    GX_ANALYTICS_ENABLED="false",
    EVIDENTLY_DISABLE_TELEMETRY="1",
)


def __getattr__(name: str) -> object:
    # Loaded on use, so that `stopewatch status` does not pay for scikit-learn.
    if name == "StrengthRegressor":
        from stopewatch.modelling.regressor import StrengthRegressor

        return StrengthRegressor
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
