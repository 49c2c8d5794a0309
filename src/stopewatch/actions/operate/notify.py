"""Sending notices to email, Teams, Slack or a webhook through Apprise."""

import hashlib
import logging
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass, field
from functools import cache

from stopewatch import warehouse
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.system.locks import locked
from stopewatch.warehouse import Db, notices
from stopewatch.warehouse.storage.rows import Row

ADDRESS_FILE = "alert-urls.txt"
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


def addresses(site: Site) -> list[Address]:
    path = site.root / ADDRESS_FILE
    if not path.exists():
        return []
    lines = map(str.strip, path.read_text(encoding="utf-8-sig").splitlines())
    return [Address(n, url) for n, url in enumerate(lines, 1) if url and not url.startswith("#")]


def deliver(site: Site) -> None:
    """Send what is new and retry what failed. Never raises, and takes a bounded time."""
    try:
        if everyone := addresses(site):
            with locked(site.state / "notify.lock"):
                for address in everyone:
                    _deliver_to(site, address)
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
        message = ("promotion", "Test message", "Alerts from this site will reach you here.")
        problems = [(address, send(site, address, *message)) for address in everyone]
        if failed := [f"{address.label} {problem}" for address, problem in problems if problem]:
            raise StopewatchError(f"The address on {'; '.join(failed)}.")
    deliver(site)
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


def send(site: Site, address: Address, kind: str, title: str, body: str) -> str | None:
    """Send one message, and return what went wrong, if anything."""
    # Apprise gets a process of its own, because a thread stuck on a slow server cannot be
    # stopped. Its output is dropped, because its errors quote the address.
    command = [sys.executable, "-P", "-c", "from apprise.cli import main; main()"]
    options = ["--storage-mode=memory", "--input-format=text", "--notification-type"]
    heading = f"--title={site.settings.site.name}: {title}".replace("\0", "")
    try:
        result = subprocess.run(
            [*command, *options, _APPRISE_TYPES[kind], heading],
            input=(body or title).encode(),
            env=os.environ | {"APPRISE_URLS": address.url, "PYTHONUTF8": "1"},
            capture_output=True,
            timeout=site.settings.alerts.timeout_seconds,
        )
    except subprocess.TimeoutExpired:
        return "did not answer in time"
    return "is mistyped, cannot be reached or refused the message" if result.returncode else None


def _deliver_to(site: Site, address: Address) -> None:
    address_hash = _hash(address.url)
    with warehouse.transaction(site.database) as db:
        notices.address_news(db, address_hash, site.settings.alerts.send)
        waiting = notices.undelivered(db, address_hash)
    deadline = time.monotonic() + site.settings.alerts.timeout_seconds
    for notice in waiting:
        problem = send(site, address, notice["kind"], notice["title"], notice["body"])
        with warehouse.transaction(site.database) as db:
            notices.record_attempt(db, notice["notice_id"], address_hash, problem)
        if problem:
            log.warning("An alert will be retried: %s %s.", address.label, problem)
        if problem or time.monotonic() > deadline:
            break


@cache
def _hash(url: str) -> str:
    # Slow, because it goes into backups and an email address holds a password.
    return hashlib.scrypt(url.encode(), salt=b"stopewatch", n=2**14, r=8, p=1, dklen=12).hex()
