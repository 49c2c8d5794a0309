"""The 1-D convolutional network's arithmetic, for JAX to train and NumPy to serve."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from stopewatch.modelling.arrays import Floats

_BLOCK_ROWS = 1024


def forward(weights: Mapping[str, Any], x: Any, dropout: Any = 1.0) -> Any:
    """Two convolutions along the inputs, a dense layer, dropout and a linear output."""
    xp = x.__array_namespace__()
    rows, length = x.shape
    signal = x[:, :, None]
    for layer in ("conv1", "conv2"):
        taps, _, filters = weights[layer].shape
        padded = xp.pad(signal, ((0, 0), ((taps - 1) // 2, taps // 2), (0, 0)))
        windows = xp.concatenate([padded[:, tap : tap + length] for tap in range(taps)], axis=2)
        summed = windows.reshape(rows * length, -1) @ weights[layer].reshape(-1, filters)
        signal = xp.maximum(summed + weights[f"{layer}_bias"], 0).reshape(rows, length, filters)
    dense = weights["dense"].reshape(-1, weights["dense"].shape[-1])
    hidden = xp.maximum(signal.reshape(rows, -1) @ dense + weights["dense_bias"], 0)
    return (hidden * dropout) @ weights["output"] + weights["output_bias"]


def standardise(x: Floats, mean: Floats, deviation: Floats) -> Floats:
    """A missing input counts as the mean."""
    return np.nan_to_num((x - mean) / deviation)


@dataclass(frozen=True, eq=False)
class Network:
    mean: Floats
    deviation: Floats
    conv1: Floats
    conv1_bias: Floats
    conv2: Floats
    conv2_bias: Floats
    dense: Floats
    dense_bias: Floats
    output: Floats
    output_bias: Floats

    def predict(self, x: Floats) -> Floats:
        # In double precision, the order in which a BLAS library adds makes no visible difference.
        scaled = standardise(x.astype(float), self.mean, self.deviation)
        predicted = np.empty(len(x))
        for start in range(0, len(x), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            predicted[rows] = forward(vars(self), scaled[rows])
        return predicted
