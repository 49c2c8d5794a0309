"""How every task is declared."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE

P = ParamSpec("P")
R = TypeVar("R")


def step(function: Callable[P, R], name: str | None = None) -> Task[P, R]:
    """Make a Prefect task that always runs, since the warehouse changes behind equal arguments."""
    name = name or function.__name__.replace("_", "-")
    return Task(function, name=name, cache_policy=NO_CACHE, persist_result=False)
