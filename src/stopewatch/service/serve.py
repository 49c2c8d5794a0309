"""`serve`: the web app in this process, with Prefect's server and the flows in children."""

import logging
import os
import shutil
import signal
import socket
import time
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn
from fastapi import FastAPI

from stopewatch import warehouse
from stopewatch.actions.setup.new_site import holds_a_site
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.service import children, prefect_api, signal_files
from stopewatch.service.supervisor import Supervised
from stopewatch.service.tls import Tls
from stopewatch.system.locks import locked
from stopewatch.web.app import create_app
from stopewatch.web.server import is_loopback
from stopewatch.web.setup.first_run import first_run_app

SILENCE_SECONDS = 30
log = logging.getLogger(__name__)


def serve(folder: Path, *, host: str, port: int, prefect_port: int, tls: Tls | None = None) -> None:
    """Run the site until SIGINT or SIGTERM. Where there is none yet, serve its set-up first."""
    logging.getLogger("stopewatch.service").setLevel(logging.INFO)
    # Uvicorn raises the signal again once it has stopped; the children must still be stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    processes: list[Supervised] = []
    with ExitStack() as stack:
        # One socket serves set-up and then the site, so that the browser waits through the change.
        listen = cache(lambda: stack.enter_context(_listen(host, port, "--host and --port")))
        if not holds_a_site(folder):
            _set_up(folder, listen(), host, tls)
        site = Site.open(folder)
        home = prefect_api.prefect_home(site)
        try:
            stack.enter_context(locked(site.state / "serve.lock", wait=False))
        except BlockingIOError:
            raise StopewatchError(
                f"{site.root} is already being served. Stop that first."
            ) from None
        # A damaged or newer warehouse is refused here, once, and not by every process in turn.
        with warehouse.reading(site.database):
            pass
        server = None
        if os.getenv("PREFECT_API_URL"):
            environment = {"PREFECT_HOME": str(home)}
            prefect_url = prefect_api.named_server_page(home)
        else:
            listener = stack.enter_context(
                _listen(prefect_api.LOOPBACK, prefect_port, "--prefect-port")
            )
            server = prefect_api.PrefectServer(home, listener, temporary=False)
            environment, prefect_url = server.environment, server.url
        app = create_app(
            site.root,
            host=host,
            tls=tls is not None,
            wake=signal_files.wake(site).touch,
            retrain_now=signal_files.retrain_request(site).touch,
            healthy=partial(_all_up, site, processes),
            prefect_url=prefect_url,
        )
        web = listen()

        if server:
            name = f"Prefect's server (log: {server.log})"
            processes.append(stack.enter_context(Supervised(name, server.start).kept_alive()))
            stack.enter_context(prefect_api.advertised(server))
        start_runner = partial(_start_runner, site, environment, shared=server is None)
        start_worker = partial(_start_entry_worker, site, environment)
        for name, start in (("The entry worker", start_worker), ("The flow runner", start_runner)):
            processes.append(stack.enter_context(Supervised(name, start).kept_alive()))
        stack.callback(log.info, "Stopping.")

        log.info(
            "Serving %s at %s (Ctrl+C stops it)", site.settings.site.name, _url(host, web, tls)
        )
        log.info("Drop folder: %s", site.inbox)
        password = f" (password in {home / 'password'})" if server else ""
        log.info("Prefect: %s%s", prefect_url, password)
        uvicorn.Server(_web_config(app, tls)).run([web])


def _set_up(folder: Path, listener: socket.socket, host: str, tls: Tls | None) -> None:
    """Serve the set-up pages until they have made a site."""
    if not is_loopback(host):
        raise StopewatchError(
            f"{folder.resolve()} holds no site, and set-up has no password. Set it up from this "
            "machine, without --host, and make an account there before letting others in."
        )

    def on_made(site: Site) -> None:
        signal_files.retrain_request(site).touch()
        server.should_exit = True

    with TemporaryDirectory() as scratch:
        app = first_run_app(folder, Path(scratch), on_made, host=host, tls=tls is not None)
        server = uvicorn.Server(_web_config(app, tls))
        log.info("Serving a new site's set-up at %s (Ctrl+C stops it)", _url(host, listener, tls))
        # Uvicorn closes the socket that it is given.
        server.run([listener.dup()])


def _web_config(app: FastAPI, tls: Tls | None) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=3,
        ssl_certfile=tls.certificate if tls else None,
        ssl_keyfile=tls.key if tls else None,
    )


def _start_runner(site: Site, environment: Mapping[str, str], *, shared: bool) -> children.Child:
    # Prefect's runner makes a folder in /tmp that a second site's user could not write to.
    scratch = site.state / "tmp"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(exist_ok=True)
    quiet = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING"}
    return children.start(
        "stopewatch.service.runner",
        site.root,
        "shared" if shared else "own",
        folder=scratch,
        environment={**quiet, **os.environ, **environment, "TMPDIR": str(scratch)},
    )


def _start_entry_worker(site: Site, environment: Mapping[str, str]) -> children.Child:
    return children.start(
        "stopewatch.service.entry_worker",
        site.root,
        folder=site.state,
        environment={**os.environ, **environment},
    )


def _all_up(site: Site, processes: list[Supervised]) -> bool:
    """Say whether each child lives, and the runner has heard from Prefect since they started."""
    heard = signal_files.heartbeat(site).touched_at()
    starts = [process.alive_since() for process in processes]
    return time.time() - heard < SILENCE_SECONDS and all(s and s < heard for s in starts)


def _listen(host: str, port: int, options: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise StopewatchError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose with {options}."
        ) from None


def _url(host: str, listener: socket.socket, tls: Tls | None) -> str:
    name = socket.gethostname() if host in ("0.0.0.0", "::") else host
    scheme = "https" if tls else "http"
    return f"{scheme}://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"
