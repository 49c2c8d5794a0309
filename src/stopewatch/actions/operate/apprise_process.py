"""Sends one message through Apprise; `notify.send` runs this as a process of its own.

It reads the message as JSON, prints a hash of each recipient that takes it, and exits 0 if all did.
"""

import hashlib
import json
import signal
import sys
from collections.abc import Collection
from typing import Any

import apprise


def main(url: str, reached: list[str], timeout_seconds: float, message: dict[str, str]) -> bool:
    asset = apprise.AppriseAsset(async_mode=False, service_timeout=0)
    services = list(apprise.Apprise(url, asset=asset))
    # A socket's timeout starts again with every byte; this signal ends the process regardless.
    signal.setitimer(signal.ITIMER_REAL, timeout_seconds)
    sent = []
    for position, service in enumerate(services):
        service.socket_connect_timeout = service.socket_read_timeout = 2 * timeout_seconds
        _track_recipients(service, position, reached)
        if not service.is_delivered("everyone"):
            sent.append(bool(apprise.Apprise(service).notify(**message, body_format="text")))
            if sent[-1]:
                service.mark_delivered("everyone")
    return bool(services) and all(sent)


def _track_recipients(service: Any, position: int, reached: Collection[str]) -> None:
    """Apprise asks these two methods about each recipient, but remembers only within one call."""

    def name(recipient: object) -> str:
        return hashlib.sha256(repr((position, recipient)).encode()).hexdigest()[:12]

    service.is_delivered = lambda recipient, per_message=False: name(recipient) in reached
    service.mark_delivered = lambda recipient, per_message=False: print(name(recipient), flush=True)
    if service.protocol == "mailto":
        # One refused copy would count against the whole mail, so each person is sent their own.
        copied = (service.cc | service.bcc) - {address for _, address in service.targets}
        service.targets += [(service.names.get(address, False), address) for address in copied]
        service.cc, service.bcc = set(), set()


if __name__ == "__main__":
    sys.exit(not main(**json.load(sys.stdin)))
