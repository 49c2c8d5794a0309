"""Keeping child processes alive."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from stopewatch.service import children

LONGEST_PAUSE_SECONDS = 60.0
log = logging.getLogger(__name__)


class Supervised:
    def __init__(self, name: str, start: Callable[[], children.Child]) -> None:
        self.name, self._start = name, start
        self._child, self._started_at = start(), time.time()
        self._stopping = threading.Event()

    def alive_since(self) -> float | None:
        return self._started_at if self._child.poll() is None else None

    @contextmanager
    def kept_alive(self) -> Iterator["Supervised"]:
        watcher = threading.Thread(target=self._watch, daemon=True)
        watcher.start()
        try:
            yield self
        finally:
            self._stopping.set()
            watcher.join()
            children.stop(self._child)

    def _watch(self) -> None:
        pause_seconds = 0.5
        while not self._stopping.wait(0.5):
            if self._child.poll() is None:
                continue
            children.stop(self._child)
            ran_well = time.time() - self._started_at > 2 * LONGEST_PAUSE_SECONDS
            pause_seconds = 1 if ran_well else min(2 * pause_seconds, LONGEST_PAUSE_SECONDS)
            if code := self._child.returncode:
                log.warning("%s stopped (%s). Starting it again.", self.name, code)
            else:
                pause_seconds = 0.5
            while not self._stopping.wait(pause_seconds):
                try:
                    self._started_at = time.time()
                    self._child = self._start()
                    break
                except OSError as error:
                    log.warning("%s could not start: %s", self.name, error)
