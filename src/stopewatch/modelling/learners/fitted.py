"""A fitted model that needs only NumPy to load and predict, and is stored without a pickle."""

import io
import zipfile
import zlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stopewatch.domain.errors import StopewatchError
from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.learners.forest import Forest
from stopewatch.modelling.learners.network import Network

_KINDS: dict[str, type[Forest | Network]] = {"Forest": Forest, "Network": Network}


@dataclass(frozen=True, eq=False)
class Scaling:
    """How inputs and strength are presented to a library."""

    fill: Floats
    centre_mpa: float
    scale_mpa: float

    @classmethod
    def of(cls, x: Floats, y_mpa: Floats) -> "Scaling":
        # Training teaches a model what a gap means only in a column that has gaps. There the
        # median is NaN, and the gap stays; elsewhere a library would read a gap as zero.
        # Boosters ignore gains below a fixed size, so weak fill is scaled up like any other.
        return cls(np.median(x, axis=0), float(np.mean(y_mpa)), float(np.std(y_mpa)) or 1.0)

    def inputs(self, x: Floats) -> Floats:
        """Single precision, in which the libraries place their thresholds."""
        return np.ascontiguousarray(np.where(np.isnan(x), self.fill, x), dtype=np.float32)

    def target(self, y_mpa: Floats) -> Floats:
        return (y_mpa - self.centre_mpa) / self.scale_mpa

    def strength_mpa(self, target: Floats) -> Floats:
        return np.asarray(self.centre_mpa + self.scale_mpa * target.astype(float))


@dataclass(frozen=True, eq=False)
class Learner:
    inputs: tuple[str, ...]
    scaling: Scaling
    fitted: Forest | Network

    def predict(self, x: pd.DataFrame) -> Floats:
        """Find the inputs by name: other columns, and their order, make no difference."""
        matrix = self.scaling.inputs(x[list(self.inputs)].to_numpy(dtype=float))
        return self.scaling.strength_mpa(self.fitted.predict(matrix))

    def to_bytes(self) -> bytes:
        out = io.BytesIO()
        kind = type(self.fitted).__name__
        arrays = vars(self.scaling) | vars(self.fitted)
        np.savez_compressed(out, allow_pickle=False, kind=kind, inputs=self.inputs, **arrays)
        return out.getvalue()


def load_learner(content: bytes) -> Learner:
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as stored:
            arrays = dict(stored)
        kind, inputs = _KINDS[str(arrays.pop("kind"))], tuple(arrays.pop("inputs").tolist())
        centre_mpa, scale_mpa = float(arrays.pop("centre_mpa")), float(arrays.pop("scale_mpa"))
        scaling = Scaling(arrays.pop("fill"), centre_mpa, scale_mpa)
        return Learner(inputs, scaling, kind(**arrays))
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise StopewatchError(
            f"The stored model is damaged ({error}). Retrain, or restore a backup."
        ) from None
