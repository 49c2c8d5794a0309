"""The command line: parse, call, show. Commands import what they need only when they run."""

import importlib
import pkgutil

from stopewatch.cli.app import app


def main() -> None:
    register_commands()
    app(prog_name="stopewatch")


def register_commands() -> None:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
