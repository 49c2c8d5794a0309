"""A command's own Prefect server, in real processes."""

import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import httpx
import psutil
import pytest
from support.serving import is_alive, until, without_prefect

SCRIPT = """
import logging, os, sys
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.service.prefect_api import prefect_api

logging.basicConfig(format="%(message)s")
try:
    with prefect_api(Site.open(sys.argv[1])):
        from prefect import flow, task

        @task
        def wait_for_word():
            print(os.environ["PREFECT_API_URL"], flush=True)
            if input() == "fail":
                raise StopewatchError("It failed.")

        flow(lambda: wait_for_word(), name="trial")()
except StopewatchError as error:
    sys.exit(str(error))
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "site.toml").touch()
    (tmp_path / "home").mkdir()
    started = []

    def start(**environment):
        started.append(
            subprocess.Popen(
                [sys.executable, "-c", SCRIPT, tmp_path],
                env=without_prefect() | {"HOME": str(tmp_path / "home")} | environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()


def test_commands_at_once_have_private_servers_that_leave_nothing_behind(start, tmp_path):
    # As a kill during Prefect's first migration leaves it.
    (tmp_path / ".state/prefect").mkdir(parents=True)
    (tmp_path / ".state/prefect/prefect.db").write_text("half written")
    succeeds, fails, killed = commands = [start(), start(), start()]
    for process in commands:
        api_url = process.stdout.readline().strip()
        assert api_url, process.stderr.read()
        assert httpx.post(f"{api_url}/flows/filter", trust_env=False).status_code == 401
    servers = [child for process in commands for child in psutil.Process(process.pid).children()]
    assert len(servers) == 3

    killed.kill()
    assert succeeds.communicate("go\n") == ("", "")
    assert fails.communicate("fail\n") == ("", "It failed.\n")
    until(lambda: not any(map(is_alive, servers)))
    assert list((tmp_path / "home").iterdir()) == []
    with closing(sqlite3.connect(tmp_path / ".state/prefect/prefect.db")) as db:
        for table in ("flow_run", "task_run"):
            states = {state for (state,) in db.execute(f"SELECT state_type FROM {table}")}
            assert states >= {"COMPLETED", "FAILED"}


def test_a_named_server_that_is_down_gets_one_line_without_its_password(start):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}/api"
        _, message = start(PREFECT_API_URL=f"http://me:hush@{address}").communicate()
    assert f"(http://{address}) does not answer" in message
    assert message.count("\n") == 1


def test_a_named_server_that_refuses_the_password_says_so(start, prefect_server):
    process = start(**prefect_server | {"PREFECT_API_AUTH_STRING": "me:wrong"})
    assert "401" in process.communicate()[1]
