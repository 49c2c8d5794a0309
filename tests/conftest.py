import json

import pytest
from click.testing import CliRunner
from hypothesis import settings
from support.prefect_server import prefect_server

from stopewatch.cli import register_commands
from stopewatch.cli.app import app

__all__ = ["prefect_server"]

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")
register_commands()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that `make quick` leaves out, by what they use."""
    for item in items:
        imported = {getattr(value, "__module__", None) for value in vars(item.module).values()}
        if "prefect_server" in item.fixturenames or "support.serving" in imported:
            item.add_marker(pytest.mark.server)


@pytest.fixture(scope="session")
def cli():
    """Run a command in this process: its JSON if it exits 0, else its message."""

    def run(*arguments, exits=0):
        result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
        assert result.exit_code == exits, result.output
        return json.loads(result.stdout) if exits == 0 else result.stderr

    return run
