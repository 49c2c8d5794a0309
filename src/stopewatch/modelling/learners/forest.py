"""Fitted trees as plain arrays, so that they predict alike whichever library is installed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stopewatch.modelling.arrays import Floats, Ints

# Rows times trees walked at once: few enough to stay in the processor's cache.
_BLOCK = 2**15


class Tree(NamedTuple):
    """One entry per node, root first. A leaf has a negative `left`; x <= threshold goes left."""

    left: Ints
    right: Ints
    feature: Ints
    threshold: Floats
    missing_left: NDArray[np.bool_]
    value: Floats


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees whose leaves add up to the prediction. A leaf is its own child."""

    roots: Ints
    children: Ints
    feature: Ints
    threshold: Floats
    missing_left: NDArray[np.bool_]
    value: Floats

    @classmethod
    def of(cls, trees: Sequence[Tree], weight: float = 1.0) -> "Forest":
        sizes = [len(tree.left) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        nodes = Tree._make(np.concatenate(column) for column in zip(*trees, strict=True))
        leaf = nodes.left < 0
        children = np.column_stack([nodes.left, nodes.right]) + np.repeat(roots, sizes)[:, None]
        children[leaf] = np.flatnonzero(leaf)[:, None]
        return cls(
            roots,
            children.astype(np.int32),
            np.where(leaf, 0, nodes.feature).astype(np.int32),
            np.where(leaf, 0.0, nodes.threshold),
            nodes.missing_left.astype(bool),
            np.where(leaf, weight * nodes.value.astype(float), 0.0),
        )

    def predict(self, x: Floats) -> Floats:
        children, feature = self.children.astype(np.intp).ravel(), self.feature.astype(np.intp)
        depth, total = self._depth(), np.empty(len(x))
        rows = max(1, _BLOCK // len(self.roots))
        for start in range(0, len(x), rows):
            block = x[start : start + rows].astype(float, order="C")
            gaps = np.isnan(block).any()
            row_start = np.arange(len(block))[:, None] * block.shape[1]
            node = np.tile(self.roots, (len(block), 1))
            for _ in range(depth):
                cell = block.take(row_start + feature.take(node))
                right = cell > self.threshold.take(node)
                if gaps:
                    right |= np.isnan(cell) & ~self.missing_left.take(node)
                node = children.take(2 * node + right)
            total[start : start + rows] = self.value.take(node).sum(axis=1)
        return total

    def _depth(self) -> int:
        level = self.roots
        for depth in range(len(self.value)):
            level = self.children[level[self.children[level, 0] != level]].ravel()
            if not 0 < len(level) <= len(self.value):
                return depth
        raise ValueError("the nodes do not form trees")
