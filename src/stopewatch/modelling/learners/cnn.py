"""The 1-D convolutional network, trained with JAX and Adam.

JAX compiles anew for every shape, which takes longer than training on a lab's rows. So each layer
is padded to one of a few standard sizes with weights that are held at zero.
"""

import math
from functools import partial
from typing import Any

import jax
import numpy as np
import optax

from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.learners.network import Network, forward, standardise
from stopewatch.modelling.learners.trainer import Trainer
from stopewatch.modelling.tuning.spaces import Params

_BATCH_ROWS = 32
_ADAM = optax.scale_by_adam()


def _train_on_batch(
    weights: Any, moments: Any, live_taps: Any, rate: Any, x: Any, y: Any, share: Any, dropout: Any
) -> tuple[Any, Any]:
    def loss(weights: Any) -> Any:
        # A padded unit has no input and no output, so it gets no gradient. A padded tap would.
        masked = weights | {layer: weights[layer] * live_taps for layer in ("conv1", "conv2")}
        return share @ (forward(masked, x, dropout) - y) ** 2

    steps, moments = _ADAM.update(jax.grad(loss)(weights), moments)
    return jax.tree.map(lambda weight, step: weight - rate * step, weights, steps), moments


# On one thread, sums are added in the same order on every machine.
_step = jax.jit(
    _train_on_batch, donate_argnums=(0, 1), compiler_options={"xla_cpu_multi_thread_eigen": False}
)


class Cnn(Trainer):
    def start(self, params: Params) -> None:
        self.params, self.epochs = params, 0
        self.random = np.random.default_rng(self.seed)
        known = np.ma.masked_invalid(self.x.astype(float))
        self.mean, deviation = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        self.deviation = np.where(deviation > 0, deviation, 1)
        self.scaled = standardise(self.x, self.mean, self.deviation).astype(np.float32)

        taps = int(params["kernel_size"])
        all_taps = max(5, taps | 1)
        first_tap = (all_taps - 1) // 2 - (taps - 1) // 2
        self.live_taps = np.zeros((all_taps, 1, 1), np.float32)
        self.live_taps[first_tap : first_tap + taps] = 1

        def units(name: str, least: int) -> tuple[slice, int]:
            return slice(0, int(params[name])), _standard_size(params[name], least)

        # Each axis of each array, as the part in use and the padded length.
        tap, length = (slice(first_tap, first_tap + taps), all_taps), self.x.shape[1]
        first, second = units("filters1", 32), units("filters2", 32)
        dense = units("dense_units", 128)
        self.axes: dict[str, list[tuple[slice, int]]] = {
            "conv1": [tap, (slice(0, 1), 1), first],
            "conv1_bias": [first],
            "conv2": [tap, first, second],
            "conv2_bias": [second],
            "dense": [(slice(0, length), length), second, dense],
            "dense_bias": [dense],
            "output": [dense],
            "output_bias": [],
        }
        self.weights = {name: self._initial(name) for name in self.axes}
        zeros = partial(jax.tree.map, np.zeros_like, self.weights)
        self.moments = optax.ScaleByAdamState(np.int32(0), zeros(), zeros())

    def grow(self, rounds: int) -> Floats:
        rows, kept = len(self.y), 1 - self.params["dropout_rate"]
        batches = math.ceil(rows / self.params.get("batch_size", _BATCH_ROWS))
        size = _standard_size(math.ceil(rows / batches), _BATCH_ROWS)
        y, rate = self.y.astype(np.float32), np.float32(self.params["learning_rate"])
        for _ in range(self.epochs, rounds):
            for batch in np.array_split(self.random.permutation(rows), batches):
                padded = np.resize(batch, size)
                share = ((np.arange(size) < len(batch)) / len(batch)).astype(np.float32)
                draws = self.random.random((size, len(self.weights["output"])), np.float32)
                given = self.scaled[padded], y[padded], share, (draws < kept) / np.float32(kept)
                self.weights, self.moments = _step(
                    self.weights, self.moments, self.live_taps, rate, *given
                )
        self.epochs = rounds
        return self.export().predict(self.held_out)

    def export(self) -> Network:
        weights = {name: np.array(self.weights[name])[self._in_use(name)] for name in self.axes}
        return Network(self.mean, self.deviation, **weights)

    def _in_use(self, name: str) -> tuple[slice, ...]:
        return tuple(part for part, _ in self.axes[name])

    def _initial(self, name: str) -> Floats:
        """Zero for a bias, and LeCun's normal weights for the rest."""
        padded = np.zeros([length for _, length in self.axes[name]], np.float32)
        if not name.endswith("bias"):
            used = padded[self._in_use(name)]
            fan_in = used.size if name == "output" else used.size // used.shape[-1]
            used[...] = self.random.normal(0, fan_in**-0.5, used.shape)
        return padded


def _standard_size(size: float, least: int) -> int:
    return max(least, 1 << (int(size) - 1).bit_length())
