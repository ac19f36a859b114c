"""Extremely randomised trees on the strength and the shape of a reading."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from verglas.radar.compiled import Floats, Integers, Step, bound, kernel
from verglas.radar.history import SPANS
from verglas.radar.log import thinned
from verglas.radar.screen_fit import knee_of
from verglas.radar.similarity.base import Similarity, require, softmax

_TREES = 64
_MOST_PER_LABEL = 2500
_LEAST_SHARE = 0.005
_ROWS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Forest(Similarity):
    """The nodes of all trees, end to end.

    A node's row of ``branches`` holds its place in ``features``, then its children for "at most the
    threshold" and "above". A leaf's holds -1, then its row in ``shares``.
    """

    name = "forest"
    knee: Floats
    roots: Integers
    branches: NDArray[np.int32]
    thresholds: NDArray[np.float32]
    shares: NDArray[np.float32]

    @classmethod
    def fit(cls, inputs: Floats, codes: Integers, seed: int = 0) -> Self:
        from sklearn.ensemble import ExtraTreesClassifier

        rows = thinned(codes, _MOST_PER_LABEL)
        # The sign makes a channel that is always negative grow with the others, so that ratios show.
        knee = knee_of(inputs[rows]) * np.where(np.median(inputs[rows], axis=0) < 0, -1, 1)
        # Trailing means make near copies of a whole span of readings, so a leaf must hold more than that.
        leaf = np.clip(len(rows) // 50, 1, SPANS[-1]) if cls.remembers else np.clip(len(rows) // 200, 1, 10)
        forest = ExtraTreesClassifier(
            _TREES, min_samples_leaf=int(leaf), class_weight="balanced", random_state=seed % 2**32
        ).fit(features(knee, not cls.remembers, inputs[rows]), codes[rows])

        trees = [estimator.tree_ for estimator in forest.estimators_]
        roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
        branches = np.vstack(
            [
                np.c_[tree.feature, tree.children_left + root, tree.children_right + root]
                for tree, root in zip(trees, roots, strict=True)
            ]
        ).astype(np.int32)
        leaves = branches[:, 0] < 0
        branches[leaves] = -1
        branches[leaves, 1] = np.arange(leaves.sum())
        thresholds = np.concatenate([tree.threshold for tree in trees]).astype(np.float32)
        shares = np.vstack([tree.value[:, 0] for tree in trees])[leaves].astype(np.float32)
        return cls(knee, roots, branches, thresholds, shares)

    def shape(self) -> tuple[int, int]:
        nodes, (leaves, labels) = len(self.branches), self.shares.shape
        require(
            self.knee.ndim == 1 and self.branches.shape == (nodes, 3) and self.thresholds.shape == (nodes,)
        )
        inner = self.branches[:, 0] >= 0
        children, leaf_rows = self.branches[inner, 1:], self.branches[~inner, 1]
        require(self.branches[:, 0].max() < self.knee.size * (1 if self.remembers else 3))
        require(((children > np.flatnonzero(inner)[:, None]) & (children < nodes)).all())
        require(((leaf_rows >= 0) & (leaf_rows < leaves)).all())
        require(self.roots.ndim == 1 and self.roots.min() >= 0 and self.roots.max() < nodes)
        return self.knee.size, labels

    def scorer(self, inputs: Floats, scores: Floats) -> Step:
        return bound(_log_votes, *self.arrays().values(), not self.remembers, inputs, scores)

    def similarities(self, scores: Floats) -> Floats:
        return softmax(scores)


class HistoryForest(Forest):
    """A forest on strengths and their trailing means, for sensors whose single readings say too little."""

    name = "history"
    remembers = True


@kernel
def features(knee: Floats, with_shape: bool, inputs: Floats) -> NDArray[np.float32]:
    """Each input's compressed strength; for shape, that less the mean of all, and that less a neighbour's."""
    count = len(knee)
    apart = max(1, count // 20)
    out = np.empty((len(inputs), 3 * count if with_shape else count), np.float32)
    level = np.empty(count)
    for row in range(len(inputs)):
        for at in range(count):
            level[at] = out[row, at] = np.arcsinh(inputs[row, at] / knee[at])
        if with_shape:
            mean = level.mean()
            for at in range(count):
                out[row, count + at] = level[at] - mean
                out[row, 2 * count + at] = level[at] - level[at - apart]
    return out


@kernel
def _log_votes(
    knee: Floats,
    roots: Integers,
    branches: NDArray[np.int32],
    thresholds: NDArray[np.float32],
    shares: NDArray[np.float32],
    with_shape: bool,
    inputs: Floats,
    scores: Floats,
) -> None:
    scores[:] = 0.0
    for begin in range(0, len(inputs), _ROWS_AT_ONCE):
        table = features(knee, with_shape, inputs[begin : begin + _ROWS_AT_ONCE])
        for root in roots:  # One tree stays in the cache for many rows.
            for row in range(len(table)):
                node = root
                while branches[node, 0] >= 0:
                    node = branches[node, 1 + (table[row, branches[node, 0]] > thresholds[node])]
                for label in range(scores.shape[1]):
                    scores[begin + row, label] += shares[branches[node, 1], label]
    for row in range(len(scores)):
        for label in range(scores.shape[1]):
            scores[row, label] = np.log(scores[row, label] / len(roots) + _LEAST_SHARE)
