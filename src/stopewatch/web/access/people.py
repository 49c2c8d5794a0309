"""Signing in and out, and QA's management of accounts and API tokens."""

import re
import threading

from fastapi import APIRouter
from fastapi.responses import Response

from stopewatch.actions.operate import accounts
from stopewatch.domain.row import Row
from stopewatch.web.server import is_loopback
from stopewatch.web.visit import QA, Anyone, Viewer, Visit

router = APIRouter()

# Browsers read `//name` and `/\name` as another site.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
# Each check of a password takes 64 MB.
_checking = threading.Semaphore(2)


@router.get("/login")
def login_page(visit: Anyone) -> Response:
    return visit.redirect("/") if visit.may("viewer") else visit.page("login.html")


@router.post("/login")
def login(visit: Anyone) -> Response:
    account = _verified(visit, visit.form.text("name"), "The name or password is wrong.")
    if isinstance(account, int):
        return visit.page("login.html", account)
    visit.sign_in(account)
    asked = visit.form.text("next")
    home = "/lab" if account["role"] == "lab" else "/"
    return visit.redirect(asked if asked != "/" and _OWN_PATH.fullmatch(asked) else home)


@router.post("/logout")
def logout(visit: Anyone) -> Response:
    visit.sign_out()
    return visit.redirect("/login")


@router.get("/password")
def password_page(visit: Viewer) -> Response:
    return visit.page("password.html") if visit.account else visit.redirect("/accounts")


@router.post("/password")
def change_own_password(visit: Viewer) -> Response:
    if not visit.account:
        return visit.redirect("/accounts")
    name, password = visit.who(), _new_password(visit)
    if isinstance(status := _verified(visit, name, "The current password is wrong."), int):
        return visit.page("password.html", status)
    with visit.form.refusals():
        if visit.form.ok:
            accounts.change(visit.site, name, who=name, password=password)
            _sign_in_as(visit, name)
            return visit.redirect("/password", "Your password has been changed.")
    return visit.page("password.html")


@router.get("/accounts")
def accounts_page(visit: QA) -> Response:
    return _accounts_page(visit)


@router.post("/accounts")
def add_account(visit: QA) -> Response:
    form = visit.form
    name, password = form.text("name", required=True), _new_password(visit)
    with form.refusals():
        if form.ok and visit.is_open:
            accounts.add(visit.site, name, "qa", password, who=name)
            _sign_in_as(visit, name)
            return visit.redirect("/accounts", "You are signed in. From now on, everyone signs in.")
        if form.ok:
            accounts.add(visit.site, name, form.text("role"), password, who=visit.who())
            return visit.redirect("/accounts", f"{name} can now sign in.")
    return _accounts_page(visit)


@router.post("/accounts/change")
def change_account(visit: QA) -> Response:
    form = visit.form
    name, closed = form.text("name"), {"close": True, "reopen": False}.get(form.text("action"))
    password = _new_password(visit) if form.typed.get("new_password") else None
    with visit.deciding(lambda: _rights(accounts.directory(visit.site).accounts, name)):
        if form.ok:
            role = form.text("role") or None
            accounts.change(
                visit.site, name, who=visit.who(), role=role, password=password, closed=closed
            )
            if name == visit.who() and not closed:
                _sign_in_as(visit, name)
            still_qa = name != visit.who() or role in (None, "qa")
            return visit.redirect("/accounts" if still_qa else "/", f"{name} has been changed.")
    return _accounts_page(visit)


@router.post("/accounts/tokens")
def add_token(visit: QA) -> Response:
    form = visit.form
    name, who = form.text("name", required=True), visit.who()
    secret = ""
    with form.refusals():
        if form.ok:
            secret = accounts.add_token(visit.site, name, form.text("role"), who=who)
            form.typed.clear()
    # Shown in this response alone: a redirect would have to carry it in the cookie.
    response = _accounts_page(visit, secret)
    response.headers["Cache-Control"] = "no-store"
    return response


@router.post("/accounts/tokens/revoke")
def revoke_token(visit: QA) -> Response:
    name, who = visit.form.text("name"), visit.who()
    with visit.deciding(lambda: _rights(accounts.directory(visit.site).tokens, name)):
        if visit.form.ok:
            accounts.revoke_token(visit.site, name, who=who)
            return visit.redirect("/accounts", f"The token {name} no longer works.")
    return _accounts_page(visit)


def _accounts_page(visit: Visit, secret: str = "") -> Response:
    return visit.page(
        "accounts.html",
        directory=accounts.directory(visit.site),
        roles=accounts.ROLES,
        secret=secret,
        rights=_rights,
    )


def _rights(holders: list[Row], name: str) -> list[list[object]]:
    """Return what the account or token of this name may do, which a change to it rests on."""
    return [[r["made_at"], r["role"], r["closed"]] for r in holders if r["name"] == name]


def _verified(visit: Visit, name: str, wrong: str) -> Row | int:
    """Return the account that the form's `password` opens, or the status of the refusal."""
    throttle = visit.server.throttle
    source = accounts.name_key(name[: 2 * accounts.MAX_NAME_LENGTH]), _whence(visit)
    if wait_s := throttle.attempt(*source):
        visit.form.problem = f"Too many wrong passwords. Wait {wait_s} s, then try again."
        return 429
    with _checking:
        account = accounts.authenticate(visit.site, name, visit.form.typed.get("password", ""))
    if account is None:
        visit.form.problem = wrong
        return 401
    throttle.succeeded(*source)
    return account


def _whence(visit: Visit) -> str:
    """Return the client's address, or else its browser's id where a proxy hides the address."""
    request = visit.request
    address = request.client.host if request.client else ""
    behind_tls_proxy = visit.site.settings.web.https and request.url.scheme == "http"
    return request.session["csrf"] if is_loopback(address) or behind_tls_proxy else address


def _new_password(visit: Visit) -> str:
    password = visit.form.typed.get("new_password", "")
    if len(password) < accounts.MIN_PASSWORD_LENGTH:
        visit.form.errors["new_password"] = (
            f"Use {accounts.MIN_PASSWORD_LENGTH} characters or more."
        )
    elif password != visit.form.typed.get("repeated"):
        visit.form.errors["repeated"] = "The two passwords differ. Type both again."
    return password


def _sign_in_as(visit: Visit, name: str) -> None:
    if account := accounts.directory(visit.site).account(name):
        visit.sign_in(account)
