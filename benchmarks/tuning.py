"""The swarm beside scikit-learn's grid and halving searches, on simulated tables.

Every search gets the same folds and the same cores (NUMBA_NUM_THREADS lowers them), and every chosen
setting is scored again by scikit-learn.
"""

import subprocess
import sys
import time
import warnings
from unittest import mock

import numba
import numpy as np
from sklearn.datasets import make_classification
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, KFold, cross_val_score
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR

from benchmarks.measure import report, slow
from verglas import tuning
from verglas.icing.duration import simulated_films
from verglas.tuning import smo

CORES = numba.config.NUMBA_NUM_THREADS
GRID = {"C": 2.0 ** np.arange(-5, 16, 2), "gamma": 2.0 ** np.arange(-15, 4, 2)}
SEEDS = range(5)


def timed(job):
    """On one core, CPU time is the same as wall time on a quiet machine, and is right on a busy one too."""
    clock = time.process_time if CORES == 1 else time.perf_counter
    start = clock()
    result = job()
    return result, clock() - start


def race(name, machine, problem_of, features, targets, *, grid_options=None):
    """``grid_options`` are the machine's in ``GridSearchCV``, which does not run without them."""

    def rescored(**setting):
        return cross_val_score(machine(**setting), features, targets, cv=KFold(5), n_jobs=CORES).mean()

    def problem():
        return problem_of(features, targets, tuning.block_folds(len(targets)))

    problem().trial(tuning.Setting(1, 1))  # loads the compiled solver
    rescored()  # starts the peers' workers
    swarms = [timed(lambda seed=seed: tuning.swarm_search(problem(), seed=seed)) for seed in SEEDS]
    scores = np.array([rescored(C=found.setting.c, gamma=found.setting.gamma) for found, _ in swarms])
    seconds, slowest = np.mean([seconds for _, seconds in swarms]), max(seconds for _, seconds in swarms)
    spread = f"{scores.min():.4f} to {scores.max():.4f} over {len(SEEDS)} seeds"
    report(f"{name}: swarm", f"{seconds:.2f} s, {scores.mean():.4f}", spread)

    def beside(peer, setting, peer_seconds):
        score = rescored(**setting)
        verdict = (
            f"swarm {peer_seconds / seconds:.1f}x faster (slowest seed {peer_seconds / slowest:.1f}x), "
            f"as good in {(scores >= score - 1e-9).sum()} seeds"
        )
        report(f"{name}: {peer}", f"{peer_seconds:.2f} s, {score:.4f}", verdict)

    own, own_seconds = timed(lambda: tuning.grid_search(problem()).setting)
    beside("own grid", {"C": own.c, "gamma": own.gamma}, own_seconds)
    shared = {"cv": KFold(5), "n_jobs": CORES, "refit": False}
    peers = [HalvingGridSearchCV(machine(), GRID, random_state=0, **shared)]
    peers += [] if grid_options is None else [GridSearchCV(machine(**grid_options), GRID, **shared)]
    for peer in peers:
        with warnings.catch_warnings(action="ignore"):
            _, peer_seconds = timed(lambda peer=peer: peer.fit(features, targets))
        beside(type(peer).__name__, peer.best_params_, peer_seconds)


def classes():
    features, labels = make_classification(
        2000, 13, n_informative=8, n_classes=4, class_sep=1.5, random_state=21
    )
    return scale(features), labels


def films(seed=21, rows=1000):
    table = scale(simulated_films(rows, seed).to_numpy())
    return table[:, :-1], table[:, -1]


def svc(scratch):
    """A classifier's search, beside the halving search and the whole grid."""
    race("SVC, 2,000 x 13", SVC, tuning.Problem.classification, *classes(), grid_options={})


def svr(scratch):
    """A regression's search on three tables, beside the halving search."""
    for number, seed in enumerate((21, 2, 33), 1):
        race(f"SVR, 1,000 x 7, table {number}", SVR, tuning.Problem.regression, *films(seed))


@slow
def svr_grid(scratch):
    """Beside GridSearchCV: whole on few rows, and on 1,000 with its slowest fits cut short in its favour."""
    race("SVR, 200 x 7", SVR, tuning.Problem.regression, *films(rows=200), grid_options={})
    race("SVR, 1,000 x 7, cut", SVR, tuning.Problem.regression, *films(), grid_options={"max_iter": 100_000})


def libsvm_solve(kernel, rows, targets, low, high, epsilon, weights, tolerance, max_steps):
    """``smo.solve`` by LIBSVM, with the same kernel, tolerance and limit. It cannot take a start."""
    options = {"kernel": "precomputed", "C": (high - low).max(), "tol": tolerance, "max_iter": max_steps}
    machine = SVR(epsilon=epsilon, **options) if epsilon else SVC(**options)
    machine.fit(kernel[rows][:, rows], targets)
    return machine.dual_coef_[0] @ kernel[rows[machine.support_]] + machine.intercept_[0]


def solver(scratch):
    """What the solver alone is worth: the same swarm, with every other saving, on LIBSVM."""
    for name, problem_of, (features, targets) in (
        ("SVC", tuning.Problem.classification, classes()),
        ("SVR", tuning.Problem.regression, films()),
    ):
        problem = problem_of(features, targets, tuning.block_folds(len(targets)))
        problem.trial(tuning.Setting(1, 1))
        for label, solve in (("own solver", smo.solve), ("LIBSVM", libsvm_solve)):
            with mock.patch.object(smo, "solve", solve), warnings.catch_warnings(action="ignore"):
                tuned, seconds = timed(lambda problem=problem: tuning.swarm_search(problem))
            report(
                f"{name}: swarm on {label}", f"{seconds:.2f} s, {tuned.score:.4f}", f"{tuned.trials} settings"
            )


_LARGE = """
import time
from pathlib import Path
from sklearn.datasets import make_classification
from sklearn.preprocessing import scale
from verglas import tuning
x, y = make_classification(50_000, 13, n_informative=8, n_classes=4, class_sep=1.5, random_state=21)
x, start = scale(x), time.perf_counter()
tuned = tuning.swarm_search(tuning.Problem.classification(x, y, tuning.block_folds(len(y))))
tuning.fit_svc(x, y, tuned.setting)
peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
print(time.perf_counter() - start, int(peak.split()[1]) / 1024)
"""


def memory(scratch):
    """The peak memory of tuning and fitting on 50,000 rows."""
    printed = subprocess.run([sys.executable, "-c", _LARGE], capture_output=True, text=True, check=True)
    seconds, megabytes = map(float, printed.stdout.split())
    report("SVC, 50,000 x 13: swarm and final fit", f"{seconds:.0f} s, {megabytes:.0f} MB", "limit 2,000 MB")


SECTIONS = (svc, svr, svr_grid, solver, memory)
