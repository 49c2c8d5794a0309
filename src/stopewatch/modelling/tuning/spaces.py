"""The hyperparameters that a search may choose from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

Params = dict[str, float]


@dataclass(frozen=True)
class Range:
    """Values from `low` to `high` inclusive: whole numbers if both ends are."""

    low: float
    high: float
    default: float
    log: bool = False
    # Set where finer differences change nothing but hide that a candidate is a repeat.
    step: float | None = None

    def at(self, share: float) -> float:
        """Return the value that lies `share` (0 to 1) of the way along."""
        step = 1 if isinstance(self.low, int) and isinstance(self.high, int) else self.step
        # Half a step beyond each end gives the ends their fair chance of being rounded to.
        margin = step / 2 if step else 0
        low, high = self.low - margin, self.high + margin
        value = low * (high / low) ** share if self.log else low + (high - low) * share
        if step:
            value = round(self.low + step * round((value - self.low) / step), 12)
        return min(max(value, self.low), self.high)


Space = Mapping[str, Range]


def defaults(space: Space) -> Params:
    return {name: values.default for name, values in space.items()}


def decode(space: Space, position: Iterable[float]) -> Params:
    """Turn a point of the unit cube into hyperparameters."""
    return {name: space[name].at(float(at)) for name, at in zip(space, position, strict=True)}
