"""The command line: parse, call, show. Commands import what they need only when they run."""

import atexit
import gc
import importlib
import os
import pkgutil
import sys

from stopewatch.cli.app import app


def main() -> None:
    # The matrices are small, and BLAS threads that spin on a busy machine cost many times the work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A short command is mostly imports, which free nothing. Collecting them as they load, and
    # again on the way out, would take a fifth of its time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    register_commands()
    try:
        app(prog_name="stopewatch")
    except Exception as error:
        if os.getenv("STOPEWATCH_TRACEBACK"):
            raise
        sys.exit(
            f"Error: Stopewatch met a fault of its own: {error!r}. The unfinished step stored "
            "nothing. To report it, run the command again with STOPEWATCH_TRACEBACK=1."
        )


def register_commands() -> None:
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        importlib.import_module(module.name)
