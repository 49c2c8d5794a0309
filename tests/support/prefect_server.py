"""One real Prefect server for each test process.

Import `prefect_server` into a test module and use it as a fixture. Flows called in this process
and commands run as subprocesses then find the server through the environment.
"""

import atexit
import tempfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest

from stopewatch.service.prefect_api import connected, temporary_server


@cache
def shared_server():
    """Start the server on first use; a fixture imported into two modules would start two."""
    stack = ExitStack()
    atexit.register(stack.close)
    home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="prefect-")))
    return stack.enter_context(temporary_server(home))


@pytest.fixture(scope="session")
def prefect_server():
    with connected(shared_server()):
        yield shared_server()
