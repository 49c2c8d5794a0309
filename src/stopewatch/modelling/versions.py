"""The versions of everything that decides what a fit gives."""

import platform
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version

_LIBRARIES = (
    "stopewatch", "numpy", "scipy", "pandas", "scikit-learn", "xgboost", "xgboost-cpu",
    "lightgbm", "shap", "optuna", "jax",
)  # fmt: skip


@cache
def library_versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found
