"""Sending notices to email, Teams, Slack or a webhook through Apprise."""

import hashlib
import json
import logging
import re
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from typing import NamedTuple

from stopewatch import warehouse
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.system.clock import utc_now
from stopewatch.system.locks import locked
from stopewatch.warehouse import Db, notices

ADDRESS_FILE = "alert-urls.txt"
# The wait doubles with each failure: a server that answers late may have delivered the message.
FIRST_RETRY, LONGEST_RETRY = timedelta(minutes=2), timedelta(hours=6)
_APPRISE_TYPES = {"alarm": "failure", "failure": "failure", "held": "warning", "promotion": "info"}
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Address:
    line: int
    url: str = field(repr=False)

    @property
    def label(self) -> str:
        """Name the address without giving any of it away."""
        scheme = re.match(r"(\w+)://", self.url)
        return f"line {self.line} of {ADDRESS_FILE}" + (f" ({scheme[1]})" if scheme else "")


class Attempt(NamedTuple):
    reached: list[str]
    problem: str | None


def addresses(site: Site) -> list[Address]:
    path = site.root / ADDRESS_FILE
    if not path.exists():
        return []
    lines = map(str.strip, path.read_text(encoding="utf-8-sig").splitlines())
    return [Address(n, url) for n, url in enumerate(lines, 1) if url and not url.startswith("#")]


def deliver(site: Site, *, at_once: bool = False) -> None:
    """Send what is new, and retry what is due. Never raises, and takes a bounded time."""
    try:
        if everyone := addresses(site):
            with locked(site.state / "notify.lock"):
                for address in everyone:
                    _deliver_to(site, address, at_once=at_once)
    except (StopewatchError, OSError, UnicodeError) as error:
        log.warning("Alerts were not sent and will be retried: %s", error)


def deliver_on_request(site: Site, *, test: bool) -> tuple[int, list[Row]]:
    """Deliver now, after a test if asked. Return how many addresses there are, and `failures`."""
    everyone = addresses(site)
    if not everyone:
        raise StopewatchError(
            f"There is nobody to alert. Put Apprise URLs in {site.root / ADDRESS_FILE}, "
            "one to a line."
        )
    if test:
        body = "Alerts from this site will reach you here."
        notice = {"kind": "promotion", "title": "Test message", "body": body}
        problems = [(address, send(site, address, notice).problem) for address in everyone]
        if failed := [f"{address.label} {problem}" for address, problem in problems if problem]:
            raise StopewatchError(f"The address on {'; '.join(failed)}.")
    deliver(site, at_once=True)
    with warehouse.reading(site.database) as db:
        return len(everyone), failures(site, db)


def failures(site: Site, db: Db) -> list[Row]:
    """Return the failed deliveries: `title`, `made_at`, `address`, `attempts` and `problem`."""
    try:
        everyone = addresses(site)
    except (OSError, UnicodeError):
        problem = "cannot be read; check its permissions, and save it as UTF-8"
        unread = {"title": "Every alert", "made_at": None, "attempts": 0}
        return [unread | {"address": ADDRESS_FILE, "problem": problem}]
    return [
        notice | {"address": address.label}
        for address in everyone
        for notice in notices.undelivered(db, _hash(address.url))
        if notice["attempts"]
    ]


def send(site: Site, address: Address, notice: Row) -> Attempt:
    """Send a notice to those at the address whom it has not `reached` already."""
    reached = notice.get("reached", [])
    message = {
        "notify_type": _APPRISE_TYPES[notice["kind"]],
        "title": f"{site.settings.site.name}: {notice['title']}",
        "body": notice["body"] or notice["title"],
    }
    job = {"url": address.url, "reached": reached, "message": message}
    # Apprise gets a process of its own, because a thread stuck on a slow server cannot be
    # stopped. Its errors are dropped, because they quote the address.
    result = subprocess.run(
        [sys.executable, "-P", "-m", f"{__package__}.apprise_process"],
        input=json.dumps(job | {"timeout_seconds": site.settings.alerts.timeout_seconds}),
        capture_output=True,
        text=True,
    )
    reached = sorted({*reached, *re.findall(r"(?m)^[0-9a-f]{12}$", result.stdout)})
    if result.returncode == 0:
        return Attempt(reached, None)
    if result.returncode == -signal.SIGALRM:
        return Attempt(reached, "did not answer in time")
    if reached:
        return Attempt(reached, "reached some of its recipients, but not all")
    return Attempt(reached, "is mistyped, cannot be reached or refused the message")


def _deliver_to(site: Site, address: Address, *, at_once: bool) -> None:
    address_hash = _hash(address.url)
    with warehouse.transaction(site.database) as db:
        notices.address_news(db, address_hash, site.settings.alerts.send)
        waiting = notices.undelivered(db, address_hash)
    deadline = time.monotonic() + site.settings.alerts.timeout_seconds
    for notice in waiting:
        if not at_once and not _has_waited(notice):
            continue
        reached, problem = send(site, address, notice)
        with warehouse.transaction(site.database) as db:
            notices.record_attempt(db, notice["notice_id"], address_hash, reached, problem)
        if problem:
            log.warning("An alert will be retried: %s %s.", address.label, problem)
        if (problem and not reached) or time.monotonic() > deadline:
            break
        # The address works again, so what it missed need wait no longer.
        at_once = at_once or not problem


def _has_waited(notice: Row) -> bool:
    if not notice["attempts"]:
        return True
    wait = min(FIRST_RETRY * 2 ** min(notice["attempts"] - 1, 20), LONGEST_RETRY)
    # Either way round, so that a clock which was put back delays nothing.
    return bool(abs(utc_now() - notice["attempted_at"]) >= wait)


@cache
def _hash(url: str) -> str:
    # Slow, because it goes into backups and an email address holds a password.
    return hashlib.scrypt(url.encode(), salt=b"stopewatch", n=2**14, r=8, p=1, dklen=12).hex()
