import email
import email.policy
import json
import socket
import threading
from contextlib import suppress
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller

from stopewatch import warehouse
from stopewatch.actions.operate import notify
from stopewatch.domain.site import Site
from stopewatch.system.clock import utc_now
from stopewatch.warehouse import notices

SECRET = "s3cr3t-token"


class Webhook(ThreadingHTTPServer):
    """Keeps what is posted. Paths in `down` answer 500, `/late` takes 5 s to answer, and `/slow`
    never finishes."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.received, self.down, self.closing = [], set(), threading.Event()

    def url(self, path):
        return f"json://user:{SECRET}@127.0.0.1:{self.server_port}/{path}"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with suppress(OSError):
            while self.path == "/slow" and not self.server.closing.wait(0.2):
                self.wfile.write(b"H")
            self.server.closing.wait(5 if self.path == "/late" else 0)
            if self.path not in self.server.down:
                self.server.received.append((self.path, message["title"], message["message"]))
            self.send_response(500 if self.path in self.server.down else 200)
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def webhook():
    with Webhook() as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.closing.set()
        server.shutdown()


class Mailbox:
    """An SMTP server's handler, which refuses the recipients in `unknown`."""

    def __init__(self):
        self.received, self.unknown = [], set()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.unknown:
            return "550 No such person"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.received += [(to, mail["Subject"], mail.get_content()) for to in envelope.rcpt_tos]
        return "250 OK"


@pytest.fixture
def mailbox():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = Controller(Mailbox(), "127.0.0.1", port, server_hostname="mail", ready_timeout=60)
    server.handler.url = f"mailto://127.0.0.1:{port}?from=fill@mine.example&format=text"
    server.start()
    yield server.handler
    server.stop()


def site_alerting(folder, *urls, alerts=""):
    (folder / "site.toml").write_text(f"[site]\nname = 'North'\n[alerts]\n{alerts}")
    (folder / "alert-urls.txt").write_text("\r\n".join(urls), encoding="utf-8-sig")
    return Site.open(folder)


def queue(site, kind="alarm", title="Strength is down", body="By 15%."):
    with warehouse.transaction(site.database) as db:
        notices.queue(db, kind, title, body)


def failures(site):
    with warehouse.reading(site.database) as db:
        return notify.failures(site, db)


def test_a_notice_arrives_once_and_as_it_was_written(tmp_path, webhook):
    site = site_alerting(tmp_path, "# QA", "", webhook.url("qa"))
    queue(site, title="--help $(x)", body="Lot «7» is 15% down.\\n")
    notify.deliver(site)
    notify.deliver(site)
    assert webhook.received == [("/qa", "North: --help $(x)", "Lot «7» is 15% down.\\n")]
    assert failures(site) == []


def test_a_failed_delivery_is_shown_and_retried_only_for_whoever_missed_it(
    tmp_path, webhook, caplog, capfd
):
    site = site_alerting(tmp_path, webhook.url("qa"), webhook.url("lab"))
    queue(site)
    webhook.down.add("/qa")
    notify.deliver(site)
    [failure] = failures(site)
    assert (failure["title"], failure["attempts"]) == ("Strength is down", 1)
    assert failure["address"] == "line 1 of alert-urls.txt (json)"

    webhook.down.clear()
    notify.deliver(site)
    assert len(failures(site)) == 1
    assert notify.deliver_on_request(site, test=False) == (2, [])
    assert [path for path, *_ in webhook.received] == ["/lab", "/qa"]
    assert failures(site) == []
    assert SECRET not in f"{failure}{caplog.text}{capfd.readouterr()}"
    assert SECRET.encode() not in site.database.read_bytes()


def test_a_refused_recipient_costs_the_others_no_mail_and_sends_them_none_twice(tmp_path, mailbox):
    qa, gone, copied, lost = (f"{name}@mine.example" for name in ("qa", "gone", "cc", "lost"))
    site = site_alerting(tmp_path, f"{mailbox.url}&to={gone},{qa}&cc={copied}&bcc={lost}")
    mailbox.unknown = {gone, lost}
    queue(site, title="First", body="Lot «7» is <b>15%</b> down.")
    queue(site, title="Second")
    notify.deliver(site)
    assert (qa, "North: First", "Lot «7» is <b>15%</b> down.\r\n") in mailbox.received
    assert ["some of its" in failure["problem"] for failure in failures(site)] == [True, True]

    mailbox.unknown = set()
    notify.deliver(site, at_once=True)
    assert sorted(mail[:2] for mail in mailbox.received) == sorted(
        (to, f"North: {title}") for to in (qa, gone, copied, lost) for title in ("First", "Second")
    )
    assert failures(site) == []


def test_a_server_has_all_of_timeout_seconds_to_answer(tmp_path, webhook):
    site = site_alerting(tmp_path, webhook.url("late"))
    queue(site)
    notify.deliver(site)
    assert (len(webhook.received), failures(site)) == (1, [])


def test_retries_back_off_until_the_address_takes_a_newer_notice(tmp_path, monkeypatch):
    site, start, tried = site_alerting(tmp_path, "json://127.0.0.1"), utc_now(), []
    minute, problem = 0, "is down"

    def send(site, address, notice):
        tried.append((minute, notice["title"]))
        return notify.Attempt([], problem)

    monkeypatch.setattr(notify, "send", send)
    for module in (notify, notices):
        monkeypatch.setattr(module, "utc_now", lambda: start + timedelta(minutes=minute))
    queue(site, title="Old")
    expected = [0, 2, 6, 14, 30, 62, 126, 254, 510, 870, 1230]
    for due in expected:
        for minute in (max(due - 1, 0), due):  # noqa: B007
            notify.deliver(site)
    assert tried == [(due, "Old") for due in expected]
    problem = None
    queue(site, title="New")
    notify.deliver(site)
    assert [title for _, title in tried[-2:]] == ["New", "Old"]


def test_a_server_that_never_finishes_answering_does_not_hang_a_flow(tmp_path, webhook):
    site = site_alerting(tmp_path, webhook.url("slow"), alerts="timeout_seconds = 1")
    queue(site)
    queue(site)
    notify.deliver(site)
    assert [failure["problem"] for failure in failures(site)] == ["did not answer in time"]


def test_unwanted_kinds_and_old_notices_are_not_sent(tmp_path, webhook):
    site = site_alerting(tmp_path, webhook.url("qa"), alerts="send = ['alarm']")
    queue(site, title="Last month")
    with warehouse.transaction(site.database) as db:
        db.execute("UPDATE notices SET made_at = made_at - ?", [timedelta(days=30)])
    queue(site, "held", "Rows held")
    queue(site, title="Today")
    notify.deliver(site)
    assert [title for _, title, _ in webhook.received] == ["North: Today"]


def test_an_unreadable_address_file_is_shown_and_fails_nothing(tmp_path):
    site = site_alerting(tmp_path)
    (tmp_path / "alert-urls.txt").write_text("# QA", encoding="utf-16")
    notify.deliver(site)
    assert "UTF-8" in failures(site)[0]["problem"]


def test_a_test_message_names_the_mistyped_line_but_not_its_text(tmp_path, webhook, cli):
    site_alerting(tmp_path, webhook.url("qa"), f"no scheme {SECRET}")
    message = cli("alerts", "--test", "--site", tmp_path, exits=1)
    assert "line 2" in message
    assert "line 1" not in message
    assert SECRET not in message
    assert [title for _, title, _ in webhook.received] == ["North: Test message"]
