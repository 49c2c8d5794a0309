"""scikit-learn's regression trees: alone, bagged and boosted.

Its ensemble classes spend several times longer on checking and cloning than on fitting a lab's few
rows, so the trees are combined here.
"""

from abc import abstractmethod

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from stopewatch.modelling.arrays import Floats
from stopewatch.modelling.learners.forest import Forest, Tree
from stopewatch.modelling.learners.trainer import Trainer
from stopewatch.modelling.tuning.spaces import Params

_LIMITS = ("max_depth", "min_samples_split", "min_samples_leaf")


class _Trees(Trainer):
    # The share of the inputs that each split may choose from.
    input_share = 1.0

    def start(self, params: Params) -> None:
        self.params = params
        self.random = np.random.RandomState(self.seed)
        self.trees: list[DecisionTreeRegressor] = []
        self.total = np.zeros(len(self.held_out))

    def grow(self, rounds: int) -> Floats:
        with config_context(skip_parameter_validation=True):
            while len(self.trees) < rounds:
                self.trees.append(tree := self._next_tree())
                self.total += tree.tree_.predict(self.held_out)[:, 0]
        return self._weight() * self.total

    def gains(self) -> Floats:
        gains = [tree.tree_.compute_feature_importances(normalize=False) for tree in self.trees]
        return np.asarray(np.sum(gains, axis=0))

    def export(self) -> Forest:
        trees = [
            Tree(
                nodes.children_left,
                nodes.children_right,
                nodes.feature,
                nodes.threshold,
                nodes.missing_go_to_left,
                nodes.value.ravel(),
            )
            for nodes in (tree.tree_ for tree in self.trees)
        ]
        return Forest.of(trees, self._weight())

    @abstractmethod
    def _next_tree(self) -> DecisionTreeRegressor: ...

    def _weight(self) -> float:
        return 1 / len(self.trees)

    def _fit(self, y: Floats, weights: Floats | None = None) -> DecisionTreeRegressor:
        limits = {name: self.params[name] for name in _LIMITS}
        tree = DecisionTreeRegressor(
            random_state=self.random, max_features=self.input_share, **limits
        )
        # It is the input check that tells a tree which columns have gaps.
        return tree.fit(self.x, y, weights, check_input=np.isnan(self.x).any())


class DecisionTree(_Trees):
    def _next_tree(self) -> DecisionTreeRegressor:
        return self._fit(self.y)


class RandomForest(_Trees):
    def _next_tree(self) -> DecisionTreeRegressor:
        rows = len(self.y)
        draws = np.bincount(self.random.randint(rows, size=rows), minlength=rows)
        return self._fit(self.y, draws.astype(float))


class SamplingForest(RandomForest):
    """Each split sees a random third of the inputs, which is the usual share for regression."""

    input_share = 1 / 3


class ScikitBoosting(_Trees):
    """Slower than on LightGBM, but free to set `min_samples_split` apart from the leaf size."""

    def start(self, params: Params) -> None:
        super().start(params)
        self.residual = self.y.copy()

    def _next_tree(self) -> DecisionTreeRegressor:
        tree = self._fit(self.residual)
        self.residual -= self._weight() * tree.tree_.predict(self.x)[:, 0]
        return tree

    def _weight(self) -> float:
        return self.params["learning_rate"]
