"""One request for a page: who is asking, whether they may, and how to answer them.

A route takes `visit: Viewer`, `Lab` or `QA`. That checks the role and, for a POST, the CSRF token.
"""

import hashlib
import secrets
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Annotated, TypeVar
from urllib.parse import urlencode

from fastapi import Depends, HTTPException, Path, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from starlette.datastructures import FormData

from stopewatch.actions.operate import accounts
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.system.locks import locked
from stopewatch.web import navigation
from stopewatch.web.forms import Form
from stopewatch.web.rendering import digest, templates
from stopewatch.web.server import Server

PAGE_ROWS = 50
_LAST_PAGE = 10**6
CHANGED = (
    "This has changed since you opened the page, so nothing was done. "
    "Here is how it stands now: look again before you decide."
)
_Found = TypeVar("_Found")


class Interrupted(HTTPException):
    """A form that arrived after its session ended. `back` reopens it with what was typed."""

    def __init__(self, status_code: int, detail: str, back: str | None) -> None:
        super().__init__(status_code, detail)
        self.back = back


@dataclass
class Visit:
    request: Request
    server: Server
    site: Site
    account: Row | None
    # A site with no account is served on loopback only, where anyone may do anything.
    is_open: bool
    form: Form

    @classmethod
    def of(cls, request: Request) -> "Visit":
        server: Server = request.app.state.server
        site, session = server.site, request.session
        directory = accounts.directory(site)
        account = directory.account(session.get("account", ""))
        if account and (session["stamp"] != _stamp(account) or server.has_ended(session["csrf"])):
            account = None
            session.clear()
        session.setdefault("csrf", secrets.token_urlsafe(24))
        # Rewriting the cookie restarts its life, so that only an idle session ends.
        session["seen"] = int(time.time())
        form = Form(request.query_params)
        return cls(request, server, site, account, not directory.accounts, form)

    @property
    def posted(self) -> bool:
        return self.request.method == "POST"

    def may(self, role: str) -> bool:
        return self.is_open or bool(self.account and accounts.allows(self.account["role"], role))

    def who(self) -> str:
        """The name for the record: the account's, or else the one typed, which is remembered."""
        if self.account:
            return str(self.account["name"])
        name = self.form.text("who", required=True)[: accounts.MAX_NAME_LENGTH]
        self.request.session["who"] = name
        return name

    def on_record(self) -> dict[str, str]:
        """Read the fields of the `on_record` macro, as an action's keyword arguments."""
        return {"who": self.who(), "reason": self.form.text("reason", required=True)}

    def deciding(self, facts: Callable[[], object]) -> AbstractContextManager[None]:
        """Put the form at fault unless `facts` are still those that it gave to `forms.seen`.

        A page may stay open for days, while colleagues and the nightly flow change what it shows.
        """
        return self.deciding_on_each(lambda: [facts()])

    @contextmanager
    def deciding_on_each(self, facts: Callable[[], Iterable[object]]) -> Iterator[None]:
        """As `deciding`, for the rows ticked in a list where each has its own `forms.seen`."""
        form = self.form
        # Of two people who press at once, the second must be checked against the first's decision.
        with locked(self.site.state / "decisions.lock"), form.refusals():
            if not set(map(digest, facts())) <= set(form.ticked("seen")):
                form.problem = CHANGED
                # Refilled with the old page's choices, one more click would undo a colleague's.
                form.typed = {
                    n: t for n, t in form.typed.items() if n in ("scope", "reason", "who")
                }
            yield

    def sign_in(self, account: Row) -> None:
        self.request.session.clear()
        self.request.session.update(
            account=account["name"], stamp=_stamp(account), csrf=secrets.token_urlsafe(24)
        )

    def sign_out(self) -> None:
        if self.account:
            self.server.end(self.request.session["csrf"])
        self.request.session.clear()

    @property
    def page_number(self) -> int:
        given = self.request.query_params.get("page", "")
        return min(max(int(given[:9]), 1), _LAST_PAGE) if given.isdecimal() else 1

    @property
    def paging(self) -> dict[str, int]:
        """`limit` and `offset` for this page, with one row over to show that another follows."""
        return {"limit": PAGE_ROWS + 1, "offset": (self.page_number - 1) * PAGE_ROWS}

    def page_of(self, rows: list[_Found]) -> list[_Found]:
        """Cut from a whole list what a query given `paging` would have returned."""
        return rows[self.paging["offset"] :][: self.paging["limit"]]

    def link(self, **changes: object) -> str:
        """This page's address with some of its query changed."""
        return "?" + urlencode({**self.request.query_params, **changes})

    def page(self, template: str, status: int | None = None, **values: object) -> HTMLResponse:
        html = (
            templates()
            .get_template(template)
            .render(
                visit=self,
                site=self.site,
                form=self.form,
                menu=navigation.menu(self.request.url.path, self.may),
                flash=self.request.session.pop("flash", ""),
                page_rows=PAGE_ROWS,
                **values,
            )
        )
        return HTMLResponse(html, status or (200 if self.form.ok else 422))

    def redirect(self, path: str, flash: str = "") -> RedirectResponse:
        if flash:
            self.request.session["flash"] = flash
        return RedirectResponse(path, 303)


def download(content: bytes, name: str) -> Response:
    """Send a file to be saved. Only code names it."""
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type="application/octet-stream", headers=headers)


def _needs(role: str | None) -> Callable[[Request], AsyncIterator[Visit]]:
    async def admit(request: Request) -> AsyncIterator[Visit]:
        visit = await run_in_threadpool(Visit.of, request)
        if role and not visit.may(role):
            raise await _refusal(visit, role)
        if not visit.posted:
            yield visit
            return
        # The body is read only now, so that a stranger cannot make us store an upload.
        async with request.form(max_files=1) as sent:
            _check_csrf(request, sent)
            visit.form = Form(sent)
            yield visit

    return admit


async def _refusal(visit: Visit, role: str) -> HTTPException:
    if visit.account:
        has, needed = accounts.ROLES[visit.account["role"]], accounts.ROLES[role]
        return HTTPException(
            403, f"This needs the {needed} role, and yours is {has}. Your QA lead can change that."
        )
    url = visit.request.url
    if visit.posted:
        back = None
        if visit.request.headers.get(
            "content-type"
        ) == "application/x-www-form-urlencoded" and _reopens(visit.request):
            back = _refilled(visit.request, await visit.request.form())
        return Interrupted(401, "You are signed out, so nothing was saved.", back)
    back = f"{url.path}?{url.query}" if url.query else url.path
    return HTTPException(303, headers={"Location": "/login?" + urlencode({"next": back})})


def _check_csrf(request: Request, sent: FormData) -> None:
    token = str(sent.get("csrf", "")).encode()
    if not secrets.compare_digest(token, request.session["csrf"].encode()):
        said = "That form had expired or came from another site, so nothing was saved."
        raise Interrupted(403, said, _refilled(request, sent) if _reopens(request) else None)


def _reopens(request: Request) -> bool:
    """A route that both shows and takes its form, as the lab's do, fills it in from its address."""
    return "GET" in request.scope["route"].methods


def _refilled(request: Request, sent: FormData) -> str:
    """Return the form's address with what was typed. The person must still press Save there."""
    typed = [(name, text) for name, text in sent.multi_items() if isinstance(text, str)]
    asked = [(name, text) for name, text in request.query_params.items() if name not in sent]
    return f"{request.url.path}?{urlencode([p for p in asked + typed if p[0] != 'csrf'])}"


def _stamp(account: Row) -> str:
    """Changes with the password and on reopening, which ends every session from before."""
    since = f"{account['password_hash']}{account['reopened_at'] or ''}"
    return hashlib.sha256(since.encode()).hexdigest()[:16]


def found(row: _Found | None, what: str) -> _Found:
    if row is None:
        raise HTTPException(404, f"There is no such {what}. Check the address.")
    return row


RecordId = Annotated[int, Path(ge=1, lt=2**31)]
Anyone = Annotated[Visit, Depends(_needs(None))]
Viewer = Annotated[Visit, Depends(_needs("viewer"))]
Lab = Annotated[Visit, Depends(_needs("lab"))]
QA = Annotated[Visit, Depends(_needs("qa"))]
