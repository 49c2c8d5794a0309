"""What one running web app knows: its site, its secret, and the service around it."""

import ipaddress
import os
import secrets
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from stopewatch.actions.operate import accounts
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import SETTINGS_FILE, Site
from stopewatch.system.files import write_whole
from stopewatch.system.locks import locked
from stopewatch.web.access.throttle import Throttle


class Server:
    def __init__(
        self,
        folder: Path | str,
        host: str,
        wake: Callable[[], None],
        prefect_url: str | None,
        retrain_now: Callable[[], None] | None,
    ) -> None:
        self.host = host
        self.wake = wake
        self.prefect_url = prefect_url
        self.retrain_now = retrain_now
        self.throttle = Throttle()
        self._site = Site.open(folder)
        self._saved_ns = 0
        self._ended = self._site.state / "signed-out"
        if refusal := self.missing_account():
            raise StopewatchError(refusal)

    @property
    def site(self) -> Site:
        """The site as `site.toml` now has it. A slip in that file must not stop the lab."""
        with suppress(StopewatchError, OSError):
            saved_ns = (self._site.root / SETTINGS_FILE).stat().st_mtime_ns
            if saved_ns != self._saved_ns:
                self._site = Site.open(self._site.root)
                self._saved_ns = saved_ns
        return self._site

    def missing_account(self, *, proxied: bool = False) -> str | None:
        """Say why nothing may be served, if other machines can reach a site that has no account."""
        site = self.site
        if not is_loopback(self.host):
            way_in = f"Serving on {self.host}"
        elif site.settings.web.hosts or site.settings.web.https:
            # A proxy need not say that it is one, so its requests can look like this machine's.
            way_in = "Setting `hosts` or `https` under [web] in site.toml"
        elif proxied:
            way_in = "A proxy"
        else:
            return None
        if accounts.any_exist(site):
            return None
        return (
            f"{way_in} would let anyone on the network in, because this site has no account. "
            "Make one with `stopewatch add-account NAME --role qa`."
        )

    def answers_to(self, name: str) -> bool:
        """Refuse names that a hostile web page could have pointed at this machine."""
        if name in map(str.lower, self.site.settings.web.hosts) or is_loopback(name):
            return True
        machine = socket.gethostname().lower()
        own = (self.host.lower(), machine, machine.partition(".")[0])
        return not is_loopback(self.host) and (name in own or _address(name) is not None)

    def end(self, session_id: str) -> None:
        """Remember a sign-out for as long as a copy of its cookie could still be shown."""
        write_whole(self._ended / session_id, b"")
        remove_older_than(self._ended, 3600 * self._site.settings.web.session_hours)

    def has_ended(self, session_id: str) -> bool:
        return (self._ended / session_id).exists()

    def session_secret(self) -> str:
        path = self._site.state / "session-secret"
        with locked(path.with_suffix(".lock")):
            if not path.exists() or not path.stat().st_size:
                with open(path, "w", opener=lambda p, flags: os.open(p, flags, 0o600)) as file:
                    file.write(secrets.token_urlsafe(32))
            return path.read_text()


def remove_older_than(folder: Path, age_s: float) -> None:
    for path in folder.iterdir():
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > age_s:
                path.unlink()


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
