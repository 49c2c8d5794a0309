"""Which Prefect server a process talks to. Importing this module does not import Prefect."""

import logging
import os
import re
import secrets
import socket
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.service import children
from stopewatch.system.files import write_whole
from stopewatch.system.locks import locked

LOOPBACK = "127.0.0.1"
MAX_LOG_BYTES = 5_000_000


def prefect_home(site: Site) -> Path:
    home = site.state / "prefect"
    site.state.mkdir(exist_ok=True)
    home.mkdir(mode=0o700, exist_ok=True)
    return home


def password(home: Path) -> str:
    """Return the site's `user:password` for Prefect, which allows any web page to call it."""
    path = home / "password"
    with locked(home / "password.lock"):
        if not path.exists():
            write_whole(path, f"stopewatch:{secrets.token_urlsafe(24)}".encode())
            path.chmod(0o600)
    return path.read_text().strip()


def client_environment(home: Path, api_url: str) -> dict[str, str]:
    """Return the variables that point Prefect at a server of the site's own."""
    unproxied = ",".join(filter(None, [os.getenv("no_proxy") or os.getenv("NO_PROXY"), LOOPBACK]))
    return {
        "PREFECT_HOME": str(home),
        "PREFECT_API_URL": api_url,
        "PREFECT_API_AUTH_STRING": password(home),
        # The first request waits in the socket's queue while the server starts.
        "PREFECT_API_REQUEST_TIMEOUT": "300",
        "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": "false",
        "PREFECT_CLIENT_CSRF_SUPPORT_ENABLED": "false",
        "no_proxy": unproxied,
    }


@dataclass(frozen=True)
class PrefectServer:
    """A Prefect server on a socket that the parent opens, so its address is known at once."""

    home: Path
    listener: socket.socket
    temporary: bool

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.listener.getsockname()[1]}"

    @property
    def environment(self) -> dict[str, str]:
        return client_environment(self.home, f"{self.url}/api")

    @property
    def log(self) -> Path:
        return self.home / "server.log"

    def start(self) -> children.Child:
        # Settings meant for another Prefect server on this machine must not reach this one.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PREFECT_")}
        settings = {
            "API_AUTH_STRING": password(self.home),
            "DATABASE_CONNECTION_URL": "sqlite+aiosqlite:///prefect.db",
            "DATABASE_MIGRATE_ON_START": "false",
            "REGISTER_BLOCKS_ON_START": "false",
            "UI_STATIC_DIRECTORY": str(self.home / "ui"),
            "UI_API_URL": "/api",
            "UI_SHOW_PROMOTIONAL_CONTENT": "false",
            "SERVICES_TRIGGERS_ENABLED": str(not self.temporary),
            "SERVICES_EVENT_PERSISTER_ENABLED": str(not self.temporary),
            "SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
            "SERVICES_PAUSE_EXPIRATIONS_ENABLED": "false",
            "SERVICES_LATE_RUNS_LOOP_SECONDS": "60",
        }
        environment = inherited | {f"PREFECT_SERVER_{k}": v for k, v in settings.items()}
        too_long = self.log.exists() and self.log.stat().st_size > MAX_LOG_BYTES
        with self.log.open("wb" if too_long else "ab") as log:
            return children.start(
                "stopewatch.service.prefect_server",
                self.listener.fileno(),
                "temporary" if self.temporary else "lasting",
                folder=self.home,
                environment=environment | {"PREFECT_HOME": str(self.home)},
                log=log,
                descriptors=[self.listener.fileno()],
            )


@contextmanager
def temporary_server(home: Path) -> Iterator[dict[str, str]]:
    """Start a server without waiting for it, and give the variables with which to reach it."""
    # Closed here once the child has it, so that requests fail at once if the child dies.
    with socket.create_server((LOOPBACK, 0)) as listener:
        server = PrefectServer(home, listener, temporary=True)
        environment, child = server.environment, server.start()
    try:
        yield environment
    finally:
        children.stop(child)


@contextmanager
def advertised(server: PrefectServer) -> Iterator[None]:
    """Let commands find this server, for as long as this process lives."""
    write_whole(server.home / "address", f"{server.url}/api".encode())
    with locked(server.home / "address.lock"):
        yield


@contextmanager
def prefect_api(site: Site) -> Iterator[None]:
    """Run flows on the site's own server, else on PREFECT_API_URL, else on a temporary one."""
    home = prefect_home(site)
    with ExitStack() as stack:
        if api_url := _advertised_url(home):
            stack.enter_context(connected(client_environment(home, api_url)))
        elif os.getenv("PREFECT_API_URL"):
            stack.enter_context(connected({"PREFECT_HOME": str(home)}))
            _check_named_server()
        else:
            stack.enter_context(connected(stack.enter_context(temporary_server(home))))
        import httpx

        try:
            yield
        except httpx.HTTPError as error:
            raise StopewatchError(
                f"Prefect's server stopped or failed ({type(error).__name__}). Check free space "
                f"and its log (for the site's own, {home / 'server.log'}), then run this again."
            ) from error


@contextmanager
def connected(environment: Mapping[str, str]) -> Iterator[None]:
    """Apply Prefect settings to this process; on leaving, send what is still queued."""
    before = {name: os.environ[name] for name in environment if name in os.environ}
    os.environ.update(environment)
    from prefect.context import refresh_global_settings_context
    from prefect.events.worker import EventsWorker
    from prefect.logging.configuration import ensure_logging_setup
    from prefect.logging.handlers import APILogWorker

    refresh_global_settings_context()
    ensure_logging_setup()
    # Prefect logs each failure with its traceback. That goes to its server; a user gets one line.
    for logger in map(logging.getLogger, ["prefect", "EventsWorker", "APILogWorker"]):
        logger.propagate, logger.handlers = False, [logging.NullHandler()]
    # Otherwise it also prints each batch of logs that a failing server does not take.
    logging.raiseExceptions = False
    try:
        yield
    finally:
        EventsWorker.drain_all(timeout=10)
        APILogWorker.drain_all(timeout=10)
        for name in environment:
            del os.environ[name]
        os.environ.update(before)


def named_server_page(home: Path) -> str:
    """Check the server in PREFECT_API_URL, and return where a browser finds it."""
    with connected({"PREFECT_HOME": str(home)}):
        from prefect.settings import get_current_settings

        _check_named_server()
        return _without_password(get_current_settings().ui_url or "")


def _check_named_server() -> None:
    """Refuse at once if the server in PREFECT_API_URL does not answer or does not let us in."""
    import httpx
    from prefect.client.orchestration import get_client
    from prefect.settings import (
        PREFECT_CLIENT_MAX_RETRIES,
        get_current_settings,
        temporary_settings,
    )

    timeout = httpx.Timeout(get_current_settings().api.request_timeout, connect=10)
    try:
        with (
            temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}),
            get_client({"timeout": timeout}, sync_client=True) as client,
        ):
            client.hello()
    except httpx.HTTPStatusError as error:
        problem = f"answered {error.response.status_code} {error.response.reason_phrase}"
    except (httpx.HTTPError, httpx.InvalidURL):
        problem = "does not answer"
    else:
        return
    address = _without_password(os.environ["PREFECT_API_URL"])
    raise StopewatchError(
        f"The Prefect server in PREFECT_API_URL ({address}) {problem}. Check that it is running, "
        "that the address ends in /api and that PREFECT_API_AUTH_STRING is right; or unset "
        "PREFECT_API_URL to run without it."
    )


def _without_password(url: str) -> str:
    return re.sub(r"(?<=//).*@", "", url)


def _advertised_url(home: Path) -> str | None:
    with suppress(BlockingIOError), locked(home / "address.lock", shared=True, wait=False):
        return None
    return (home / "address").read_text()
