"""Each library's training, behind one interface that adds a few trees or epochs at a time."""

from abc import ABC, abstractmethod

from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.learners.forest import Forest
from stopewatch.modelling.learners.network import Network
from stopewatch.modelling.tuning.spaces import Params

# Thresholds tried per input. On a lab's few rows a split's cost lies in its bins, and the usual 255
# are finer than a mix is batched.
BINS = 64


class Trainer(ABC):
    """Prepares one training set once, then fits one candidate after another on one thread."""

    def __init__(self, x: Floats, y: Floats, held_out: Floats, seed: int) -> None:
        self.x, self.y, self.held_out, self.seed = x, y, held_out, seed % 2**31

    @abstractmethod
    def start(self, params: Params) -> None:
        """Forget the last candidate and begin this one."""

    @abstractmethod
    def grow(self, rounds: int) -> Floats:
        """Train until there are `rounds` trees or epochs in all, and predict the held-out rows."""

    @abstractmethod
    def export(self) -> Forest | Network:
        """Return the model as it stands."""

    def gains(self) -> Floats | None:
        """Return how far each input's splits cut the error, if the model keeps such a count."""
        return None
