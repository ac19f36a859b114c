"""What a search optimises: the cross-validated score of one setting, as a pure function."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from verglas.errors import VerglasError
from verglas.tuning import smo
from verglas.tuning.fitting import class_codes, finite, pair_duals, regression_dual, row_weights
from verglas.tuning.machine import Floats, count_votes, squared_distances
from verglas.tuning.space import Setting
from verglas.workers import SentOnce

MAX_ROWS = 3000
"""A search looks at no more rows than this, as it keeps the distances between all of them."""

# Ranking settings needs less precision than the final fit: this moves R² by about 0.0001.
_TOLERANCE = 0.02
# A setting that needs more steps than this is scored where it stands. Those are the ones with a huge C.
_MAX_STEPS_PER_ROW, _SMALL_ROWS = 60, 800
# Smaller kernel values would lead to subnormal numbers, on which processors crawl.
_LARGEST_EXPONENT = 40
# A setting is hopeless once it is this far behind the leader, row for row, on the folds so far.
_STANDARD_ERRORS = 1.2

Solution = list[Floats]
"""For each output, the weight of each training row as a share of its penalty."""


@dataclass(frozen=True, eq=False)
class Trial:
    """One setting's cross-validation, with each row's loss.

    A trial that was dropped early has no ``solutions``, and its ``score`` is an estimate below the leader's.
    ``shortfall`` is how far a classifier's held-out decisions fall short of the margin, from 0 to 1.
    """

    setting: Setting
    score: float
    losses: Floats
    solutions: tuple[Solution, ...] = ()
    shortfall: float = 0.0


def _are_near(one: Setting, other: Setting) -> bool:
    """Whether one's solution is a better start for the other than zero is."""
    return 1 / 4 <= one.c / other.c <= 4 and 1 / 2 <= one.gamma / other.gamma <= 2


def search_rows(rows: int, strata: ArrayLike | None = None) -> NDArray[np.intp]:
    """All rows, or a fixed sample of ``MAX_ROWS`` in which each of the ``strata`` keeps its share."""
    if rows <= MAX_ROWS:
        return np.arange(rows)
    order = np.random.default_rng(0).permutation(rows)
    if strata is not None:
        order = order[np.argsort(np.asarray(strata)[order], kind="stable")]
    return np.sort(order[np.linspace(0, rows - 1, MAX_ROWS).astype(np.intp)])


@dataclass(frozen=True, eq=False)
class Problem(SentOnce):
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
        sampled_folds = np.unique(fold[rows], return_inverse=True)[1]
        views = points[np.unique(fold[rows])] if len(points) > 1 else points
        return cls(views[:, rows], targets[rows], sampled_folds, checked[rows], classes)

    def trial(self, setting: Setting, leader: Trial | None = None) -> Trial:
        """Cross-validate ``setting`` fold by fold, and drop it once it has no hope against ``leader``."""
        losses, seen, solutions = np.zeros(len(self.folds)), np.zeros(len(self.folds), dtype=bool), []
        starts = leader.solutions if leader and _are_near(setting, leader.setting) else ()
        shortfall = 0.0
        for tested, decisions, solution in self._fold_by_fold(setting, starts):
            errors = self._answers(decisions) - self.targets[tested]
            losses[tested] = (
                self.weights[tested] * (errors != 0 if self.classes else errors**2) / self._total_loss
            )
            seen |= tested
            solutions.append(solution)
            if leader and not seen.all():
                behind = (losses - leader.losses)[seen]
                # The standard error of the sum. One wild row alone never drops a setting.
                if behind.sum() > _STANDARD_ERRORS * np.linalg.norm(behind):
                    return Trial(setting, float(leader.score - behind.sum() / seen.mean()), losses)
            shortfall += self._shortfall(decisions, tested) if self.classes else 0
        return Trial(setting, float(1 - losses.sum()), losses, tuple(solutions), shortfall)

    def held_out(self, setting: Setting) -> NDArray[Any]:
        """Each row's prediction (a value, or a class's sorted place) by the machine that has not seen it."""
        held_out = np.empty_like(self.targets)
        for tested, decisions, _ in self._fold_by_fold(setting, ()):
            held_out[tested] = self._answers(decisions)
        return held_out

    def usual_setting(self) -> Setting:
        """Where people start by hand: C = 1, and a γ that suits the spread of the features."""
        return Setting(1.0, 1 / (float(self.features[0].var(axis=0).sum()) or 1.0))

    def _fold_by_fold(
        self, setting: Setting, starts: tuple[Solution, ...]
    ) -> Iterator[tuple[NDArray[np.bool_], Floats, Solution]]:
        penalties = setting.c * self.weights
        for fold in range(self.folds.max() + 1):
            if fold < len(self.features):
                kernel = self._kernel(fold, setting.gamma)
            tested = self.folds == fold
            rows = np.flatnonzero(~tested)
            max_steps = _MAX_STEPS_PER_ROW * max(len(rows), _SMALL_ROWS)
            if self.classes:
                duals = list(pair_duals(self.targets, self.classes, rows, penalties))
            else:
                duals = [regression_dual(self.targets, rows, penalties, setting.epsilon)]
            decisions, solution = np.empty((tested.sum(), len(duals))), []
            for output, dual in enumerate(duals):
                # A start comes from the same fold, so it has never seen the rows that are held out.
                weights = (starts[fold][output] if starts else 0) * penalties[dual.rows]
                decisions[:, output] = smo.solve(kernel, *dual, weights, _TOLERANCE, max_steps)[tested]
                solution.append(weights / penalties[dual.rows])
            yield tested, decisions, solution

    def _answers(self, decisions: Floats) -> NDArray[Any]:
        return count_votes(decisions, self.classes).argmax(axis=1) if self.classes else decisions[:, 0]

    def _shortfall(self, decisions: Floats, tested: NDArray[np.bool_]) -> float:
        """The ``tested`` rows' part of the mean hinge loss, capped at 1, in their own class's pairs."""
        first, second = np.array(list(combinations(range(self.classes), 2))).T
        own = self.targets[tested, None]
        sides = (own == first) * 1.0 - (own == second)
        short = (np.abs(sides) * np.clip(1 - sides * decisions, 0, 1)).sum(axis=1) / (self.classes - 1)
        return float(self.weights[tested] @ short / self._total_loss)

    def _kernel(self, view: int, gamma: float) -> smo.Singles:
        kernel = self._distances[view] * np.float32(-gamma)
        if gamma * self._farthest > _LARGEST_EXPONENT:
            np.maximum(kernel, -_LARGEST_EXPONENT, out=kernel)
        return np.exp(kernel, out=kernel)

    @cached_property
    def _farthest(self) -> float:
        return max(float(distances.max()) for distances in self._distances)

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
