import re
import socket
import stat

import pytest
from click.testing import CliRunner
from support.web import PASSWORD, Browser, text_of

from stopewatch import sheets
from stopewatch.actions.operate import accounts
from stopewatch.cli.app import app
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.web.access.throttle import LONGEST_WAIT_S, Throttle
from stopewatch.web.app import MAX_BODY_BYTES, create_app, routers

PUBLIC = {"/login", "/logout", "/healthz", "/app.css"}
# Anyone signed in may change their own password, and ask for advice.
VIEWERS_MAY_POST = ("/password", "/predict", "/design", "/trials", "/forecast")


def routes(method):
    """Every page that the app has, so that a new one cannot be left unguarded."""
    paths = {
        re.sub(r"{.*?}", "1", route.path)
        for router in routers()
        for route in router.routes
        if method in route.methods
    }
    return sorted(paths - PUBLIC)


def pages(method):
    return [path for path in routes(method) if not path.startswith("/api/")]


def test_a_stranger_reaches_nothing_but_the_sign_in_page(staffed):
    stranger = Browser(staffed)
    token = stranger.hidden("/login")
    assert len(pages("GET")) > 20
    for path in pages("GET"):
        assert stranger.get(path).url.path == "/login", path
    for path in pages("POST"):
        assert stranger.post(path, data=token).status_code == 401, path


def test_the_api_takes_a_token_and_never_the_cookie(staffed):
    qa = Browser(staffed, "qa")
    for method in ("GET", "POST"):
        for path in set(routes(method)) - set(pages(method)):
            assert qa.request(method, path, json={}).status_code == 401, path


@pytest.mark.parametrize("role", ["viewer", "lab"])
def test_a_role_can_change_only_what_is_its_own(staffed, role):
    browser = Browser(staffed, role)
    token = browser.hidden("/password")
    own = (*VIEWERS_MAY_POST, "/lab/") if role == "lab" else VIEWERS_MAY_POST
    for path in pages("POST"):
        refused = browser.post(path, data=token).status_code == 403
        assert refused != path.startswith(own), path
    assert "needs the QA role" in text_of(browser.get("/accounts"))


def test_no_form_is_taken_without_its_csrf_token_even_with_no_accounts(new_site):
    browser, other = Browser(new_site()), Browser(new_site())
    for token in ({}, {"csrf": "é"}, other.hidden("/accounts")):
        for path in [*pages("POST"), "/login", "/logout"]:
            assert browser.post(path, data=token).status_code == 403, path


def test_on_loopback_only_loopback_names_are_answered(new_site):
    browser = Browser(new_site())
    for host in ("localhost:8000", "127.0.0.1", "[::1]:8000"):
        assert browser.get("/healthz", headers={"Host": host}).status_code == 200
    for host in ("other.example", "localhost.other.example", "192.0.2.1", ""):
        assert browser.get("/healthz", headers={"Host": host}).status_code == 400


@pytest.mark.parametrize("setting", ["hosts = ['Fill.example']", "https = true"])
def test_hosts_or_https_need_an_account_at_the_start_and_while_serving(new_site, setting):
    browser = Browser(new_site())
    folder = new_site(more=f"[web]\n{setting}")
    with pytest.raises(StopewatchError, match="add-account"):
        create_app(folder)
    refused = browser.get("/lab")
    assert refused.status_code == 403 and "no account" in refused.text
    accounts.add(browser.site, "Quinn", "qa", PASSWORD, who="IT")
    assert browser.get("/lab").url.path == "/login"
    named = browser.get("/login", headers={"Host": "fill.example"})
    assert named.status_code == (200 if "hosts" in setting else 400)


@pytest.mark.parametrize(
    "trace", [{"X-Forwarded-For": "192.0.2.1"}, {"Origin": "https://fill.example"}]
)
def test_a_proxy_that_nobody_declared_needs_an_account_too(new_site, trace):
    browser = Browser(new_site())
    assert browser.get("/lab", headers={"Origin": "http://localhost:8000"}).status_code == 200
    assert browser.get("/lab", headers=trace).status_code == 403


def test_another_address_is_refused_until_an_account_exists(new_site):
    folder = new_site()
    with pytest.raises(StopewatchError, match="no account"):
        create_app(folder, host="0.0.0.0")
    accounts.add(Site.open(folder), "Quinn", "qa", PASSWORD, who="IT")
    browser = Browser(folder, host="0.0.0.0")
    for host, status in [("192.0.2.1:80", 200), (socket.gethostname(), 200), ("a.example", 400)]:
        assert browser.get("/login", headers={"Host": host}).status_code == status


def test_the_first_account_is_made_in_the_browser_and_closes_the_site(new_site):
    browser, other = Browser(new_site()), Browser(new_site())
    fields = {"name": "Quinn", "role": "viewer", "new_password": PASSWORD, "scope": "new"}
    assert "passwords differ" in text_of(browser.send_form("/accounts", repeated="x", **fields))
    assert other.get("/lab").url.path == "/lab"

    assert "Add an account" in text_of(browser.send_form("/accounts", repeated=PASSWORD, **fields))
    assert other.get("/lab").url.path == "/login"


def test_secrets_are_stored_hashed_or_for_the_owner_alone(staffed):
    qa = Browser(staffed, "qa")
    page = qa.send_form("/accounts/tokens", "/accounts", name="LIMS", role="lab")
    [token] = re.findall(r"sw_[\w-]{40,}", page.text)
    assert token not in qa.get("/accounts").text
    everything = b"".join(path.read_bytes() for path in staffed.rglob("*") if path.is_file())
    assert PASSWORD.encode() not in everything and token.encode() not in everything
    assert accounts.directory(qa.site).account("quinn ")["password_hash"].startswith("$argon2id$")
    assert stat.S_IMODE((qa.site.state / "session-secret").stat().st_mode) == 0o600


@pytest.mark.parametrize("change", [{"closed": True}, {"password": "another long one"}])
def test_closing_an_account_or_changing_its_password_signs_it_out(staffed, change):
    lab = Browser(staffed, "lab")
    assert lab.get("/lab").url.path == "/lab"
    accounts.change(lab.site, "Lee", who="IT", **change)
    assert lab.get("/lab").url.path == "/login"


def test_reopening_an_account_signs_no_old_browser_back_in(staffed):
    lab = Browser(staffed, "lab")
    accounts.change(lab.site, "Lee", who="IT", closed=True)
    accounts.change(lab.site, "Lee", who="IT", closed=False)
    assert lab.get("/lab").url.path == "/login"
    assert Browser(staffed, "lab").get("/lab").url.path == "/lab"


def test_a_revoked_tokens_name_can_be_used_again_and_its_secret_cannot(staffed):
    site = Site.open(staffed)
    old = accounts.add_token(site, "LIMS", "lab", who="IT")
    with pytest.raises(StopewatchError, match="already a token"):
        accounts.add_token(site, "lims", "lab", who="IT")
    accounts.revoke_token(site, "LIMS", who="IT")
    new = accounts.add_token(site, "LIMS", "lab", who="IT")
    assert accounts.directory(site).token(new) and not accounts.directory(site).token(old)
    accounts.revoke_token(site, "LIMS", who="IT")
    assert not accounts.directory(site).token(new)


def test_a_copy_of_the_cookie_is_useless_after_signing_out(staffed):
    lab, copy = Browser(staffed, "lab"), Browser(staffed)
    copy.cookies = dict(lab.cookies)
    assert copy.get("/lab").url.path == "/lab"
    lab.send_form("/logout", "/lab")
    assert lab.get("/lab").url.path == copy.get("/lab").url.path == "/login"


def test_qa_changes_a_role_at_once_but_cannot_remove_the_last_qa(staffed):
    qa, lab = Browser(staffed, "qa"), Browser(staffed, "lab")
    refused = qa.send_form("/accounts/change", "/accounts", name="Quinn", action="close")
    assert "only QA account" in text_of(refused)
    qa.send_form("/accounts/change", "/accounts", name="Lee", role="viewer")
    assert lab.get("/lab/register").status_code == 403
    assert "Quinn Change account Lee Role: Viewer." in text_of(qa.get("/audit"))


def test_changing_ones_password_needs_the_current_one(staffed):
    lab, new = Browser(staffed, "lab"), {"new_password": "x" * 10, "repeated": "x" * 10}
    assert lab.send_form("/password", password="a guess", **new).status_code == 401
    assert "has been changed" in text_of(lab.send_form("/password", password=PASSWORD, **new))
    assert accounts.authenticate(lab.site, "Lee", "x" * 10)


@pytest.mark.parametrize(
    ("asked", "given"),
    [("/results?q=S1", "/results?q=S1"), ("//a.example", "/lab"), ("/\\a.example", "/lab")],
)
def test_signing_in_leads_only_to_this_sites_pages(staffed, asked, given):
    browser = Browser(staffed)
    data = browser.hidden("/login") | {"name": "Lee", "password": PASSWORD, "next": asked}
    assert browser.post("/login", data=data, follow_redirects=False).headers["location"] == given


def test_after_repeated_failures_even_the_right_password_must_wait(staffed):
    browser = Browser(staffed)
    browser.app.state.server.throttle = Throttle(clock=lambda: 0.0)
    tries = [browser.send_form("/login", name="LEE", password="wrong") for _ in range(6)]
    assert [response.status_code for response in tries] == [401] * 5 + [429]
    assert browser.send_form("/login", name="Lee", password=PASSWORD).status_code == 429
    assert browser.send_form("/login", name="Vic", password=PASSWORD).status_code == 200


def test_the_wait_doubles_to_a_limit_and_trying_many_names_does_not_escape_it():
    now, waits = [0.0], []
    throttle = Throttle(clock=lambda: now[0])
    while len(waits) < 10:
        if wait_s := throttle.attempt("lee", f"tablet at {now[0]}"):
            waits.append(wait_s)
            now[0] += wait_s
    assert waits == [2, 4, 8, 16, 32, 64, 128, 256, LONGEST_WAIT_S, LONGEST_WAIT_S]
    assert any(throttle.attempt(f"name {n}", "one tablet") for n in range(30))


def test_bodies_past_their_limit_are_refused(new_site):
    browser = Browser(new_site())
    large = b"x" * (MAX_BODY_BYTES + 1)
    assert browser.send_form("/accounts", files={"file": ("a.csv", large)}).status_code == 413
    too_large = {"file": ("a.csv", b"x" * (sheets.MAX_BYTES + MAX_BODY_BYTES))}
    refused = browser.send_form("/lab/upload", files=too_large, who="Lee")
    assert refused.status_code == 422 and "50 MB" in text_of(refused)


def test_no_report_path_leaves_the_reports_folder(new_site):
    folder = new_site()
    (folder / "reports").mkdir()
    (folder / "reports" / "inside.html").write_text("inside")
    (folder / "outside.html").write_text("outside")
    (folder / "reports" / "link.html").symlink_to(folder / "outside.html")
    browser = Browser(folder)
    assert browser.get("/reports/files/inside.html").text == "inside"
    for name in (
        "..%2Foutside.html",
        f"{folder}/outside.html",
        "link.html",
        "%00.html",
        "x" * 5000,
    ):
        assert browser.get(f"/reports/files/{name}").status_code == 404, name


def test_accounts_and_tokens_can_be_managed_from_the_command_line(new_site, cli):
    folder = new_site()

    def add(*arguments, password=PASSWORD):
        command = ["add-account", *arguments, "--site", str(folder)]
        return CliRunner().invoke(app, command, input=f"{password}\n")

    assert "first account" in add("Lee", "--role", "lab").stderr
    assert "10 characters" in add("Quinn", "--role", "qa", password="short").stderr
    assert add("Quinn", "--role", "qa").exit_code == add("Lee", "--role", "lab").exit_code == 0
    assert "already an account" in add("LEE", "--role", "lab").stderr
    assert accounts.authenticate(Site.open(folder), "Lee", PASSWORD)

    cli("change-account", "Lee", "--close", "--site", folder)
    token = cli("add-token", "LIMS", "--site", folder)["token"]
    assert accounts.directory(Site.open(folder)).token(token)
    cli("revoke-token", "LIMS", "--site", folder)
    listed = cli("accounts", "--site", folder)
    assert {row["name"]: row["closed"] for row in listed["accounts"] + listed["tokens"]} == {
        "Quinn": False,
        "Lee": True,
        "LIMS": True,
    }
