"""When to send a flow's event. The work is in the warehouse; an event only says to look."""

from dataclasses import dataclass

# How often to look for work that nobody signalled.
SWEEP_SECONDS = 15.0
FIRST_REPEAT_SECONDS = 15.0
LONGEST_REPEAT_SECONDS = 3600.0


@dataclass
class Wakeup:
    """Sends one event for a burst of work, and repeats it ever more slowly while work remains."""

    most_running: int
    # Prefect takes a moment to turn an event into a run that can be seen.
    gap_seconds: float = 1.0
    announced: frozenset[object] = frozenset()
    sent_at: float = float("-inf")
    repeat_seconds: float = FIRST_REPEAT_SECONDS

    def is_due(self, work: frozenset[object], now: float) -> bool:
        if not work:
            self.done()
        gap_seconds = self.gap_seconds if work - self.announced else self.repeat_seconds
        return bool(work) and now - self.sent_at >= gap_seconds

    def done(self) -> None:
        self.announced = frozenset()

    def has_room(self, work: frozenset[object], *, starting: int, running: int) -> bool:
        """A run that has yet to start will find all the work; one under way has what it knew of."""
        return not starting and running < (self.most_running if work - self.announced else 1)

    def sent(self, work: frozenset[object], now: float) -> None:
        longer = min(2 * self.repeat_seconds, LONGEST_REPEAT_SECONDS)
        self.repeat_seconds = FIRST_REPEAT_SECONDS if work - self.announced else longer
        self.announced, self.sent_at = work, now
