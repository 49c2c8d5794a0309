import json
import threading
from contextlib import suppress
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from stopewatch import warehouse
from stopewatch.actions.operate import notify
from stopewatch.domain.site import Site
from stopewatch.warehouse import notices

SECRET = "s3cr3t-token"


class Webhook(ThreadingHTTPServer):
    """Keeps what is posted. Paths in `down` answer 500, and `/slow` never finishes answering."""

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
    assert [path for path, *_ in webhook.received] == ["/lab", "/qa"]
    assert failures(site) == []
    assert SECRET not in f"{failure}{caplog.text}{capfd.readouterr()}"
    assert SECRET.encode() not in site.database.read_bytes()


def test_a_server_that_never_finishes_answering_does_not_hang_a_flow(tmp_path, webhook):
    site = site_alerting(tmp_path, webhook.url("slow"), alerts="timeout_seconds = 3")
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
