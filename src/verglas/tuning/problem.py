"""What a search optimises: the cross-validated score of one setting, as a pure function."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from verglas.errors import VerglasError
from verglas.tuning import smo
from verglas.tuning.fitting import class_codes, finite, pair_duals, regression_dual, row_weights
from verglas.tuning.machine import Floats, count_votes, squared_distances
from verglas.tuning.space import Setting

MAX_ROWS = 3000
"""A search looks at no more rows than this, as it keeps the distances between all of them."""

_MAX_STEPS_PER_ROW = 100
# A setting is hopeless once its loss is this much above the leader's after one fold. The slack then narrows.
_SLACK = 0.15


@dataclass(frozen=True, eq=False)
class Trial:
    """One setting's cross-validation. A ``dropped`` trial stopped early, and its ``score`` is an estimate."""

    setting: Setting
    score: float
    losses: Floats
    dropped: bool


def search_rows(rows: int, strata: ArrayLike | None = None) -> NDArray[np.intp]:
    """All rows, or a fixed sample of ``MAX_ROWS`` in which each of the ``strata`` keeps its share."""
    if rows <= MAX_ROWS:
        return np.arange(rows)
    order = np.random.default_rng(0).permutation(rows)
    if strata is not None:
        order = order[np.argsort(np.asarray(strata)[order], kind="stable")]
    return np.sort(order[np.linspace(0, rows - 1, MAX_ROWS).astype(np.intp)])


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows, their folds and how to score them. Make one with ``classification`` or ``regression``.

    ``features`` is (rows, columns), or (folds, rows, columns) where they are learnt anew for each held-out
    fold. A problem is small to pickle, so its ``trial`` can run in another process.
    """

    features: Floats
    targets: NDArray[Any]
    folds: NDArray[np.intp]
    weights: Floats
    classes: int

    @classmethod
    def classification(
        cls, features: ArrayLike, labels: ArrayLike, folds: ArrayLike, *, weights: ArrayLike | None = None
    ) -> Self:
        """Score by accuracy over all held-out rows. ``weights`` count in both the fit and the score."""
        classes, codes = class_codes(labels)
        return cls._sampled(features, codes, folds, weights, len(classes))

    @classmethod
    def regression(
        cls, features: ArrayLike, targets: ArrayLike, folds: ArrayLike, *, weights: ArrayLike | None = None
    ) -> Self:
        """Score by R² over all held-out rows. ``weights`` count in both the fit and the score."""
        return cls._sampled(features, finite(targets, "targets"), folds, weights, 0)

    @classmethod
    def _sampled(
        cls,
        features: ArrayLike,
        targets: NDArray[Any],
        folds: ArrayLike,
        weights: ArrayLike | None,
        classes: int,
    ) -> Self:
        points = finite(features, "features")
        points = points[None] if points.ndim == 2 else points
        names, fold = np.unique(np.asarray(folds), return_inverse=True)
        checked = row_weights(weights, targets, points[0], fold)
        if len(names) < 2:
            raise VerglasError("Cross-validation needs at least 2 folds.")
        if points.ndim != 3 or len(points) not in (1, len(names)):
            raise VerglasError("Features must be (rows, columns), or (folds, rows, columns).")
        rows = search_rows(len(targets), fold * classes + targets if classes else fold)
        return cls(points[:, rows], targets[rows], fold[rows], checked[rows], classes)

    def trial(self, setting: Setting, leader: Trial | None = None) -> Trial:
        """Cross-validate ``setting`` fold by fold, and drop it once it has no hope against ``leader``."""
        count = self.folds.max() + 1
        losses = np.zeros(count)
        for fold in range(count):
            if fold < len(self.features):
                kernel = self._kernel(fold, setting.gamma)
            losses[fold] = self._losses(fold, self._held_out(kernel, fold, setting)).sum() / self._total_loss
            if leader and fold < count - 1:
                so_far, to_beat = losses.sum(), leader.losses[: fold + 1].sum()
                slack = _SLACK * (count - 1 - fold) / (count - 1) / (fold + 1)
                if so_far > to_beat * (1 + slack) + 1 / len(self.folds):
                    return Trial(
                        setting, leader.score - (so_far - to_beat) * count / (fold + 1), losses, True
                    )
        return Trial(setting, float(1 - losses.sum()), losses, False)

    def held_out(self, setting: Setting) -> NDArray[Any]:
        """Each row's prediction (a value, or a class's sorted place) by the machine that has not seen it."""
        predictions = np.empty_like(self.targets)
        for fold in range(self.folds.max() + 1):
            kernel = self._kernel(fold % len(self.features), setting.gamma)
            predictions[self.folds == fold] = self._held_out(kernel, fold, setting)
        return predictions

    def _kernel(self, view: int, gamma: float) -> smo.Singles:
        kernel = self._distances[view] * np.float32(-gamma)
        # Smaller values would make subnormal numbers, on which processors crawl.
        np.maximum(kernel, -30, out=kernel)
        return np.exp(kernel, out=kernel)

    def _held_out(self, kernel: smo.Singles, fold: int, setting: Setting) -> NDArray[Any]:
        tested = self.folds == fold
        rows, penalties = np.flatnonzero(~tested), setting.c * self.weights
        limit = _MAX_STEPS_PER_ROW * len(rows)
        if not self.classes:
            dual = regression_dual(self.targets, rows, penalties, setting.epsilon)
            return smo.solve(kernel, *dual, limit)[2][tested]
        present, codes = np.unique(self.targets[rows], return_inverse=True)
        all_codes = np.zeros_like(self.targets)
        all_codes[rows] = codes
        decisions = np.zeros((tested.sum(), len(present) * (len(present) - 1) // 2))
        for pair, dual in enumerate(pair_duals(all_codes, len(present), rows, penalties)):
            decisions[:, pair] = smo.solve(kernel, *dual, limit)[2][tested]
        return present[count_votes(decisions, len(present)).argmax(axis=1)]

    def _losses(self, fold: int, predictions: NDArray[Any]) -> Floats:
        tested = self.folds == fold
        errors = predictions - self.targets[tested]
        return self.weights[tested] * (errors != 0 if self.classes else errors**2)

    @cached_property
    def _total_loss(self) -> float:
        """The loss that scores zero: every label wrong, or the mean for every value."""
        if self.classes:
            return self.weights.sum()
        spread = self.targets - np.average(self.targets, weights=self.weights)
        return float((self.weights * spread**2).sum()) or 1.0

    @cached_property
    def _distances(self) -> list[smo.Singles]:
        centred = self.features - self.features.mean(axis=1, keepdims=True)
        return [squared_distances(view, view).astype(np.float32) for view in centred]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}
