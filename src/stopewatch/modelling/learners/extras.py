"""The optional extras, and what to say when one is missing."""

from importlib.util import find_spec

from stopewatch.domain.errors import StopewatchError

MODULES = {"cnn": ("jax", "optax"), "dask": ("distributed",)}


def has_extra(extra: str) -> bool:
    return all(find_spec(module) for module in MODULES[extra])


def require_extra(extra: str) -> None:
    if not has_extra(extra):
        raise StopewatchError(
            f"The {extra} extra is not installed. Run: pip install 'stopewatch[{extra}]'"
        )
