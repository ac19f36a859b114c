"""From examples to a duration model."""

from concurrent.futures import Executor
from dataclasses import asdict

import numpy as np

from verglas.errors import VerglasError
from verglas.icing.duration.baseline import beats_median
from verglas.icing.duration.examples import MIN_ROWS, Examples
from verglas.icing.duration.methods import learn, method_named
from verglas.icing.duration.model import DurationModel
from verglas.progress import Progress, silent

# An input that was missing this often may be missing later: the interval has then seen what that costs.
_OFTEN_MISSING = 0.05


def fit(
    examples: Examples,
    method: str = "hybrid",
    *,
    seed: int = 0,
    progress: Progress = silent,
    executor: Executor | None = None,
) -> DurationModel:
    """Fit ``svr``, ``pso-svr``, ``rsm-svr`` or ``hybrid``. ``executor`` runs the swarm's trials."""
    minutes, missing = examples.minutes, np.isnan(examples.values)
    if len(minutes) < MIN_ROWS:
        raise VerglasError(f"{examples.source}: too few rows: {len(minutes)}, and {MIN_ROWS} are needed.")
    medians = examples.medians
    values = np.where(missing, medians, examples.values)
    lowest, highest = values.min(axis=0), values.max(axis=0)
    is_optional = (missing.mean(axis=0) >= _OFTEN_MISSING) | (lowest == highest)

    learnt = learn(
        values,
        minutes,
        examples.folds(),
        method_named(method),
        seed=seed,
        progress=progress,
        executor=executor,
    )
    return DurationModel(
        examples.inputs,
        lowest,
        highest,
        np.where(is_optional, medians, np.nan),
        learnt.regression,
        settings={"method": method, "seed": seed, **asdict(learnt.setting)},
        training={
            "target": examples.target,
            "rows": len(minutes),
            "split_by": examples.split_by,
            "seed": seed,
        },
        scores={
            "cv_mae": float(learnt.errors.mean()),
            "median_cv_mae": float(learnt.median_errors.mean()),
            "beats_median": beats_median(learnt.errors, learnt.median_errors),
            "history": list(learnt.history),
        },
    )
