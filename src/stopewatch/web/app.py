"""The web app, put together."""

import hashlib
import importlib
import pkgutil
from collections.abc import Callable
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from starlette.exceptions import HTTPException
from starlette.middleware.sessions import SessionMiddleware

from stopewatch import web
from stopewatch.domain.errors import StopewatchError
from stopewatch.web.access.guard import HEADERS, Guard
from stopewatch.web.api.schemas import errors
from stopewatch.web.rendering import templates
from stopewatch.web.server import Server
from stopewatch.web.visit import Interrupted, Visit

# A route that takes a file sets its own limit.
MAX_BODY_BYTES = 1_000_000
FAULT = (
    "Stopewatch met a fault of its own, which is in the server's log; please tell site IT. "
    "Whatever you were sending can safely be sent again: it will not be stored twice."
)


def create_app(
    folder: Path | str,
    *,
    host: str = "127.0.0.1",
    tls: bool = False,
    wake: Callable[[], None] = lambda: None,
    healthy: Callable[[], bool] = lambda: True,
    prefect_url: str | None = None,
    retrain_now: Callable[[], None] | None = None,
    only: APIRouter | None = None,
) -> FastAPI:
    """Return the app for a site, with all its pages or `only` these.

    `wake` is called whenever work has been stored for the flows.
    """
    server = Server(folder, host, wake, prefect_url, retrain_now)
    app = FastAPI(
        title="Stopewatch",
        version=version("stopewatch"),
        # FastAPI's own documentation pages load their scripts from the internet.
        openapi_url=None,
        # A generated client names its functions after these.
        generate_unique_id_function=lambda route: route.name,
        max_body_size=MAX_BODY_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.server = server

    secret, settings = server.session_secret(), server.site.settings.web
    app.add_middleware(
        SessionMiddleware,
        secret_key=secret,
        # Browsers share cookies between ports, and one machine may serve two sites.
        session_cookie="stopewatch_" + hashlib.sha256(secret.encode()).hexdigest()[:8],
        max_age=round(settings.session_hours * 3600),
        https_only=tls or settings.https,
    )
    app.add_middleware(Guard, server=server)
    for kind in (HTTPException, RequestValidationError, StopewatchError):
        app.add_exception_handler(kind, _refuse)
    app.add_exception_handler(Exception, _apologise)

    styles = templates().get_template("app.css").render()

    @app.get("/app.css", include_in_schema=False)
    async def stylesheet() -> Response:
        return Response(styles, media_type="text/css", headers={"Cache-Control": "max-age=600"})

    @app.get("/healthz", include_in_schema=False)
    def health() -> Response:
        up = healthy()
        return JSONResponse({"status": "ok" if up else "not ready"}, 200 if up else 503)

    for router in [only] if only else routers():
        is_api = router.prefix.startswith("/api")
        app.include_router(
            router, include_in_schema=is_api, responses=errors(400, 401, 422, 500, 503)
        )
    return app


def routers() -> list[APIRouter]:
    """Return the `router` of every module in this package that has one."""
    found = pkgutil.walk_packages(web.__path__, f"{web.__name__}.")
    modules = [importlib.import_module(module.name) for module in found]
    return [module.router for module in modules if hasattr(module, "router")]


def _apologise(request: Request, error: Exception) -> Response:
    """Answer without the warehouse or the session, either of which may be what failed."""
    if request.url.path.startswith("/api/"):
        return JSONResponse({"error": FAULT}, 500, HEADERS)
    return PlainTextResponse(FAULT, 500, HEADERS)


def _refuse(request: Request, error: Exception) -> Response:
    status, message, headers = 400, str(error), None
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        status, message = 422, "; ".join(problems)
    if status < 400:
        return Response(status_code=status, headers=headers)
    if request.url.path.startswith("/api/"):
        return JSONResponse({"error": message, **getattr(error, "details", {})}, status, headers)
    if message == HTTPStatus.NOT_FOUND.phrase:
        message = "There is no such page. Check the address, or use the links above."
    try:
        visit = Visit.of(request)
    except StopewatchError as unreadable:
        return PlainTextResponse(str(unreadable), 503)
    if isinstance(error, Interrupted):
        if status == 401:
            kept = " What you typed is kept: sign in to go back to it." if error.back else ""
            visit.form.problem, visit.form.typed = message + kept, {"next": error.back or ""}
            return visit.page("login.html", status)
        return visit.page("interrupted.html", status, message=message, back=error.back)
    return visit.page("refused.html", status, message=message, code=status)
