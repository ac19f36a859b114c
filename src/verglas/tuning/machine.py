"""A fitted RBF machine as plain arrays: what a model file stores, and all that predicting needs."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

# Kernel values worked on at once: few enough to stay in the processor's cache.
_CHUNK_VALUES = 2**17


def squared_distances(left: Floats, right: Floats) -> Floats:
    """The squared distance from each row of ``left`` to each row of ``right``."""
    return _lifted(left) @ _lowered(right)


def _lifted(points: Floats) -> Floats:
    """Together with ``_lowered``, this makes |a|² + |b|² - 2ab one matrix product."""
    return np.column_stack([points, np.square(points).sum(axis=1), np.ones(len(points))])


def _lowered(points: Floats) -> Floats:
    return np.vstack([-2 * points.T, np.ones(len(points)), np.square(points).sum(axis=1)])


def kernel_product(features: Floats, support: Floats, weights: Floats, gamma: float) -> Floats:
    """``exp(-γ·distance²(features, support)) @ weights``, without ever holding the whole kernel."""
    return _product(features, -gamma * _lowered(support), weights)


def _product(features: Floats, exponents: Floats, weights: Floats) -> Floats:
    lifted = _lifted(features)
    product = np.empty((len(features), *weights.shape[1:]))
    rows = max(16, _CHUNK_VALUES // max(1, len(weights)))
    for start in range(0, len(features), rows):
        kernel = lifted[start : start + rows] @ exponents
        # Far below this, exp takes a slow path to say zero.
        np.maximum(kernel, -80, out=kernel)
        product[start : start + rows] = np.exp(kernel, out=kernel) @ weights
    return product


def count_votes(decisions: Floats, classes: int) -> NDArray[np.intp]:
    """Each class's wins, (rows, classes), from one-against-one decisions."""
    votes = np.zeros((len(decisions), classes), dtype=np.intp)
    for pair, (first, second) in enumerate(combinations(range(classes), 2)):
        first_wins = decisions[:, pair] > 0
        votes[:, first] += first_wins
        votes[:, second] += ~first_wins
    return votes


@dataclass(frozen=True, eq=False)
class RbfMachine:
    """``decide(x) = exp(-γ·distance²(x, support)) @ weights + intercepts``.

    A regression has one output and no ``classes``. A classifier has one output per pair of its sorted
    ``classes``, in the order (0, 1), (0, 2) … (1, 2) …, which is positive for the first of the pair.
    """

    gamma: float
    support: Floats
    weights: Floats
    intercepts: Floats
    classes: NDArray[Any] | None = None

    def __post_init__(self) -> None:
        outputs = 1 if self.classes is None else len(self.classes) * (len(self.classes) - 1) // 2
        shapes = (self.support.ndim, self.weights.shape, self.intercepts.shape)
        if shapes != (2, (len(self.support), outputs), (outputs,)):
            raise ValueError("the support vectors, weights and intercepts do not fit together")

    def decide(self, features: ArrayLike) -> Floats:
        """The raw outputs, (rows, outputs)."""
        points = np.asarray(features, dtype=np.float64)
        return _product(points, self._exponents, self.weights) + self.intercepts

    @cached_property
    def _exponents(self) -> Floats:
        return -self.gamma * _lowered(self.support)

    def predict(self, features: ArrayLike) -> NDArray[Any]:
        """The value, or the class with most votes (the first of equals), for each row."""
        decisions = self.decide(features)
        if self.classes is None:
            return decisions[:, 0]
        return self.classes[count_votes(decisions, len(self.classes)).argmax(axis=1)]

    def to_arrays(self, prefix: str = "svm_") -> dict[str, NDArray[Any]]:
        """The machine as ``ModelFile.arrays``."""
        parts = ((field.name, getattr(self, field.name)) for field in fields(self))
        return {prefix + name: np.asarray(value) for name, value in parts if value is not None}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], prefix: str = "svm_") -> Self:
        """The reverse of ``to_arrays``. Other arrays are ignored."""
        parts = (arrays[prefix + name].astype(np.float64) for name in ("support", "weights", "intercepts"))
        support, weights, intercepts = parts
        return cls(
            float(arrays[f"{prefix}gamma"]), support, weights, intercepts, arrays.get(f"{prefix}classes")
        )
