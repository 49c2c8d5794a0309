"""A real `stopewatch serve`: `with serving(folder) as served:`, then `served.url`."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

# Generous, since it only bounds a failure: no test asserts on time.
PATIENCE_SECONDS = 240


def until(condition, explain=lambda: ""):
    """Return the condition's first true value."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"It never happened.\n{explain()}"
        time.sleep(0.25)
    return value


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def without_prefect():
    """This process's environment, less the Prefect server that other tests share."""
    return {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}


@dataclass
class Served:
    folder: Path
    process: subprocess.Popen
    log_file: Path

    def log(self):
        return self.log_file.read_text()

    def until(self, condition):
        def checked():
            assert self.process.poll() is None, self.log()
            return condition()

        return until(checked, self.log)

    @property
    def url(self):
        return self.until(lambda: re.search(r"Serving .* at (https?://\S+)", self.log()))[1]

    def is_healthy(self):
        url = f"{self.url}/healthz"
        answer = httpx.get(url, timeout=PATIENCE_SECONDS, trust_env=False, verify=False)
        return answer.status_code == 200

    @property
    def prefect_environment(self):
        home = self.folder / ".state" / "prefect"
        return {
            "PREFECT_API_URL": (home / "address").read_text(),
            "PREFECT_API_AUTH_STRING": (home / "password").read_text(),
        }

    def prefect(self, path, body=None):
        return call_prefect(self.prefect_environment, path, body)

    def family(self):
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def kill_everything(self):
        """As a power cut would: no process sees another die."""
        family = self.family()
        for signal_number in (signal.SIGSTOP, signal.SIGKILL):
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(signal_number)
        self.process.wait()
        until(lambda: not any(map(is_alive, family)))

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE_SECONDS)


def call_prefect(environment, path, body=None):
    def answered():
        answer = httpx.post(
            environment["PREFECT_API_URL"] + path,
            json=body or {},
            auth=tuple(environment["PREFECT_API_AUTH_STRING"].split(":")),
            timeout=PATIENCE_SECONDS,
            trust_env=False,
        )
        # Prefect answers 503 while its SQLite file is locked, and its own client tries again.
        return answer if answer.status_code != 503 else None

    answer = until(answered)
    return answer.raise_for_status().json() if answer.content else None


@contextmanager
def serving(folder, *options, environment=None):
    """Serve a site on a free port, and wait until it is healthy."""
    command = [sys.executable, "-m", "stopewatch", "serve", "--site", folder, "--port", "0"]
    with tempfile.NamedTemporaryFile(suffix=".log") as log:
        process = subprocess.Popen(
            [*command, *options],
            env=without_prefect() | (environment or {}),
            stdout=log,
            stderr=log,
        )
        served = Served(Path(folder), process, Path(log.name))
        try:
            served.until(served.is_healthy)
            yield served
        finally:
            served.stop()
