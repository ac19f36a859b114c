"""RBF support vector machines, and the search for their settings by grid or particle swarm.

    folds = group_folds(groups)                          # or time_folds(times), block_folds(rows)
    problem = Problem.classification(features, labels, folds, weights=balanced_weights(labels))
    tuned = swarm_search(problem, seed=0)                # or grid_search(problem)
    machine = fit_svc(features, labels, tuned.setting, weights=balanced_weights(labels))
    machine.predict(other_features)

Scale the features first: nothing here does. Names load on first use, so that predicting with a stored
``RbfMachine`` needs NumPy alone.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from verglas.tuning.folds import block_folds, group_folds, time_folds
from verglas.tuning.machine import RbfMachine
from verglas.tuning.space import Setting, Space

if TYPE_CHECKING:
    from verglas.tuning.fitting import balanced_weights, fit_svc, fit_svr
    from verglas.tuning.problem import Problem, search_rows
    from verglas.tuning.search import Tuned, grid_search
    from verglas.tuning.swarm import swarm_search

__all__ = [
    "Problem",
    "RbfMachine",
    "Setting",
    "Space",
    "Tuned",
    "balanced_weights",
    "block_folds",
    "fit_svc",
    "fit_svr",
    "grid_search",
    "group_folds",
    "search_rows",
    "swarm_search",
    "time_folds",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"{__name__}.{module}") for module in ("fitting", "problem", "search", "swarm"))
    return next(getattr(module, name) for module in modules if hasattr(module, name))
