"""Signals between the web app and the runner.

One touches a file and the other polls its time, so a signal waits for a process that is down.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from stopewatch.domain.site import Site


@dataclass(frozen=True)
class SignalFile:
    path: Path

    def touch(self) -> None:
        # A lost signal costs only a delay, so it must not fail the entry that was just stored.
        with suppress(OSError):
            self.path.parent.mkdir(exist_ok=True)
            self.path.touch()

    def touched_at(self) -> float:
        with suppress(OSError):
            return self.path.stat().st_mtime
        return 0.0


def wake(site: Site) -> SignalFile:
    """Touched when there is new work in the warehouse."""
    return SignalFile(site.state / "wake")


def retrain_request(site: Site) -> SignalFile:
    """Touched when QA asks for a retrain before the night."""
    return SignalFile(site.state / "retrain-request")


def heartbeat(site: Site) -> SignalFile:
    """Touched each time the runner hears from Prefect's server."""
    return SignalFile(site.state / "heartbeat")


def stored(site: Site) -> SignalFile:
    """Touched when the entry worker has stored results, which monitoring has yet to see."""
    return SignalFile(site.state / "stored")
