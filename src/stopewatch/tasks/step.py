"""How every task is declared, and how it tells of its work."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from prefect import Task, get_run_logger
from prefect.cache_policies import NO_CACHE

from stopewatch.system.progress import progress

P = ParamSpec("P")
R = TypeVar("R")


def step(name: str, doing: str | None = None) -> Callable[[Callable[P, R]], Task[P, R]]:
    """Make a task that always runs, since the warehouse changes behind equal arguments.

    `doing` is shown in the terminal while the task runs.
    """

    def declare(function: Callable[P, R]) -> Task[P, R]:
        @wraps(function)
        def shown(*args: P.args, **kwargs: P.kwargs) -> R:
            if doing:
                progress.info(doing)
            return function(*args, **kwargs)

        return Task(
            shown, name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False
        )

    return declare


def log(sentence: str) -> None:
    """Write a line to the run's log in Prefect."""
    get_run_logger().info("%s", sentence)
