"""Slowing down whoever keeps giving a wrong password."""

import math
import threading
import time
from collections.abc import Callable

# A whole lab may share one tablet, so an address is allowed more slips than a name.
FREE_TRIES = {"name": 4, "address": 20}
LONGEST_WAIT_S = 300
FORGOTTEN_AFTER_S = 3600


class Throttle:
    """After the free tries, each failure doubles the wait, for that name and for that address."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._failures: dict[tuple[str, str], tuple[int, float]] = {}

    def attempt(self, name: str, address: str) -> int:
        """Return the seconds still to wait; at 0 the attempt goes ahead.

        It counts as failed until `succeeded`, so guesses sent all at once gain nothing.
        """
        keys = [("name", name), ("address", address)]
        with self._lock:
            now = self._clock()
            self._failures = {
                key: (count, last)
                for key, (count, last) in self._failures.items()
                if now - last < FORGOTTEN_AFTER_S
            }
            wait_s = max(self._open_at(key) - now for key in keys)
            if wait_s > 0:
                return math.ceil(wait_s)
            for key in keys:
                self._failures[key] = (self._failures.get(key, (0, now))[0] + 1, now)
            return 0

    def succeeded(self, name: str, address: str) -> None:
        with self._lock:
            self._failures.pop(("name", name), None)
            # Knowing one password must not wipe out an address's guesses at others.
            count, last = self._failures.get(("address", address), (1, 0.0))
            self._failures["address", address] = (count - 1, last)

    def _open_at(self, key: tuple[str, str]) -> float:
        count, last = self._failures.get(key, (0, 0.0))
        over = count - FREE_TRIES[key[0]]
        return last + min(2.0 ** min(over, 20), LONGEST_WAIT_S) if over > 0 else -math.inf
