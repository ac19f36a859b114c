"""The response surface method: a quadratic least-squares surface for each pair of inputs."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from verglas.tuning.machine import Floats

Pairs = NDArray[np.intp]


def pairs_of(columns: Iterable[int]) -> Pairs:
    """Every pair of ``columns``, (pairs, 2). A lone column pairs with itself, which makes a parabola."""
    listed = list(columns)
    return np.array(list(combinations(listed, 2)) or [(listed[0], listed[0])], dtype=np.intp)


def _terms(first: Floats, second: Floats) -> Floats:
    return np.column_stack([np.ones(len(first)), first, second, first * second, first**2, second**2])


def fit_surfaces(inputs: Floats, targets: Floats, pairs: Pairs) -> Floats:
    """The coefficients of 1, a, b, ab, a² and b² for each pair (a, b), as (pairs, 6).

    The solver takes the smallest solution where there are many, as with a constant input.
    """
    return np.array([np.linalg.lstsq(_terms(*inputs.T[pair]), targets, rcond=1e-8)[0] for pair in pairs])


def surface_values(inputs: Floats, pairs: Pairs, coefficients: Floats) -> Floats:
    """Each surface's height at each row, as (rows, pairs)."""
    heights = np.empty((len(inputs), len(pairs)))
    for column, pair in enumerate(pairs):
        heights[:, column] = _terms(*inputs.T[pair]) @ coefficients[column]
    return heights
