"""The SVR with a squared loss, which learns more from few rows as long as none of them is wild."""

import numpy as np

from verglas.tuning.machine import Floats, RbfMachine, squared_distances
from verglas.tuning.space import Setting

MOST_ROWS = 600
"""Its time grows with the cube of the rows, and its lead shrinks."""
_GAMMA_FACTORS = 2.0 ** np.arange(-3, 3)
_PENALTIES = 2.0 ** np.arange(-3, 15)


def likeliest_setting(features: Floats, targets: Floats, gamma: float) -> Setting:
    """The C, and the γ near ``gamma``, of greatest marginal likelihood. ε is zero."""
    surprises = {}
    for near in gamma * _GAMMA_FACTORS:
        sizes, directions = np.linalg.eigh(_kernel(features, near))
        energies = np.square(directions.T @ targets)
        for penalty in _PENALTIES:
            variances = sizes + 1 / penalty
            misfit = len(targets) * np.log((energies / variances).sum() + 1e-12)
            surprises[Setting(float(penalty), float(near), 0.0)] = misfit + np.log(variances).sum()
    return min(surprises, key=surprises.__getitem__)


def fit_least_squares(features: Floats, targets: Floats, setting: Setting) -> RbfMachine:
    """Every row is a support vector."""
    system = _kernel(features, setting.gamma) + np.eye(len(targets)) / setting.c
    weights = np.linalg.solve(system, targets).astype(np.float64)
    return RbfMachine(setting.gamma, features, weights[:, None], weights.sum(keepdims=True))


def _kernel(features: Floats, gamma: float) -> Floats:
    """The added one stands for the intercept."""
    return np.exp(-gamma * squared_distances(features, features)) + 1
