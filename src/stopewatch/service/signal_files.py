"""Signals between the web app and the runner: a file's time, which needs nobody to be listening."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from stopewatch.domain.site import Site


@dataclass(frozen=True)
class SignalFile:
    path: Path

    def give(self) -> None:
        # A lost sign costs only a delay, so it must not fail the entry that was just stored.
        with suppress(OSError):
            self.path.touch()

    def last_given(self) -> float:
        with suppress(OSError):
            return self.path.stat().st_mtime
        return 0.0


def wake(site: Site) -> SignalFile:
    """Given when there is new work in the warehouse."""
    return SignalFile(site.state / "wake")


def retrain_request(site: Site) -> SignalFile:
    """Given when QA asks for a retrain before the night."""
    return SignalFile(site.state / "retrain-request")


def heartbeat(site: Site) -> SignalFile:
    """Given each time the runner hears from Prefect's server."""
    return SignalFile(site.state / "heartbeat")
