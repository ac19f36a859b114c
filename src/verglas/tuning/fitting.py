"""Fitting an RBF classifier or regression at one setting, in memory that grows only with the rows."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from verglas.errors import VerglasError
from verglas.progress import Progress, silent
from verglas.tuning import smo
from verglas.tuning.machine import Floats, RbfMachine, kernel_product, squared_distances
from verglas.tuning.space import Setting

_TOLERANCE = 1e-3  # LIBSVM's default
# A fit that needs more work than this stops short of its optimum, instead of running for hours.
_SMALL_ROWS = 2000
_MAX_STEPS_PER_ROW = 2000
_MAX_UPDATES_PER_ROW = 100


class Dual(NamedTuple):
    """One output's optimisation problem, in the terms of ``smo``."""

    rows: smo.Rows
    targets: Floats
    low: Floats
    high: Floats
    epsilon: float


def pair_duals(codes: NDArray[Any], classes: int, rows: smo.Rows, penalties: Floats) -> Iterator[Dual]:
    """The one-against-one problems among ``rows``, in ``RbfMachine``'s order of pairs."""
    for first, second in combinations(range(classes), 2):
        pair = rows[(codes[rows] == first) | (codes[rows] == second)]
        signs = np.where(codes[pair] == first, 1.0, -1.0)
        limits = signs * penalties[pair]
        yield Dual(pair, signs, np.minimum(limits, 0), np.maximum(limits, 0), 0.0)


def regression_dual(targets: Floats, rows: smo.Rows, penalties: Floats, epsilon: float) -> Dual:
    """The ε-insensitive problem among ``rows``."""
    return Dual(rows, targets[rows], -penalties[rows], penalties[rows], float(epsilon))


def balanced_weights(labels: ArrayLike) -> Floats:
    """Row weights, 1 on average, that give each class the same total. Accuracy becomes balanced accuracy."""
    _, codes, sizes = np.unique(np.asarray(labels), return_inverse=True, return_counts=True)
    return (len(codes) / len(sizes) / sizes)[codes]


def finite(values: ArrayLike, name: str) -> Floats:
    """``values`` as floats, or a refusal."""
    array = np.asarray(values, dtype=np.float64)
    if not array.size or not np.isfinite(array).all():
        raise VerglasError(f"The {name} are empty, or hold missing or infinite values. Fill or drop those.")
    return array


def row_weights(weights: ArrayLike | None, *columns: NDArray[Any]) -> Floats:
    """Positive weights, 1 by default, for columns that must be of one length."""
    checked = np.ones(len(columns[0])) if weights is None else finite(weights, "weights")
    if any(len(column) != len(checked) for column in columns):
        raise VerglasError("Features, targets, folds and weights must have the same number of rows.")
    if checked.min() <= 0:
        raise VerglasError("Weights must be above zero. Drop the rows that should not count.")
    return checked


def class_codes(labels: ArrayLike) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted classes, as an array that can be stored, and each row's place among them."""
    classes, codes = np.unique(np.asarray(labels), return_inverse=True)
    if len(classes) < 2:
        raise VerglasError(f"A classifier needs examples of 2 classes, and there are {len(classes)}.")
    return np.array(classes.tolist()), codes


def fit_svc(
    features: ArrayLike,
    labels: ArrayLike,
    setting: Setting,
    *,
    weights: ArrayLike | None = None,
    progress: Progress = silent,
) -> RbfMachine:
    """Fit a one-against-one classifier. ``weights`` multiply each row's penalty C."""
    points, (classes, codes) = finite(features, "features"), class_codes(labels)
    penalties = setting.c * row_weights(weights, points, codes)
    duals = list(pair_duals(codes, len(classes), np.arange(len(codes)), penalties))
    return _fit(points, duals, setting.gamma, classes, progress)


def fit_svr(
    features: ArrayLike,
    targets: ArrayLike,
    setting: Setting,
    *,
    weights: ArrayLike | None = None,
    progress: Progress = silent,
) -> RbfMachine:
    """Fit an ε-insensitive regression. C and ε are in the targets' unit, so scale the targets too."""
    points, values = finite(features, "features"), finite(targets, "targets")
    penalties = setting.c * row_weights(weights, points, values)
    dual = regression_dual(values, np.arange(len(values)), penalties, setting.epsilon)
    return _fit(points, [dual], setting.gamma, None, progress)


def _fit(
    points: Floats, duals: list[Dual], gamma: float, classes: NDArray[Any] | None, progress: Progress
) -> RbfMachine:
    weights, intercepts = np.zeros((len(points), len(duals))), np.zeros(len(duals))
    for output, dual in enumerate(duals):
        weights[dual.rows, output], intercepts[output] = _solve(points[dual.rows], dual, gamma, progress)
    used = weights.any(axis=1)
    return RbfMachine(float(gamma), points[used], weights[used], intercepts, classes)


def _solve(points: Floats, dual: Dual, gamma: float, progress: Progress) -> tuple[Floats, float]:
    """As ``smo.solve``, but working out each round's part of the kernel afresh."""
    _, targets, low, high, epsilon = dual
    weights, residuals = np.zeros(len(points)), targets.copy()
    steps = updates = rounds = 0
    while True:
        active, gap, intercept = smo.working_set(residuals, weights, low, high, epsilon)
        effort = max(steps / _MAX_STEPS_PER_ROW, updates / _MAX_UPDATES_PER_ROW)
        if gap < _TOLERANCE or effort >= max(len(points), _SMALL_ROWS):
            return weights, intercept
        block = np.exp(-gamma * squared_distances(points[active], points[active])).astype(np.float32)
        moved, slopes = weights[active], residuals[active] - intercept
        steps += smo.descend(block, slopes, moved, low[active], high[active], epsilon, gap, _TOLERANCE)
        change = moved - weights[active]
        weights[active] = moved
        residuals -= kernel_product(points, points[active[change != 0]], change[change != 0], gamma)
        updates, rounds = updates + int(np.count_nonzero(change)), rounds + 1
        progress("Fitting, round", rounds, None)
