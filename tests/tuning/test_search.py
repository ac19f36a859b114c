import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.svm import SVC, SVR

from verglas.tuning import (
    Problem,
    Setting,
    Space,
    block_folds,
    fit_svc,
    grid_search,
    search_rows,
    swarm_search,
)
from verglas.tuning.problem import MAX_ROWS
from verglas.tuning.swarm import mutate


@pytest.fixture(scope="module")
def regression(waves):
    return Problem.regression(*waves, block_folds(200))


def test_a_trial_is_scikit_learns_cross_validation(waves, regression):
    peer = cross_val_predict(SVR(C=4, gamma=0.25), *waves, cv=KFold(5))
    assert regression.held_out(Setting(4, 0.25)) == pytest.approx(peer, abs=0.05)
    assert regression.trial(Setting(4, 0.25)).score == pytest.approx(r2_score(waves[1], peer), abs=0.002)


def test_the_grid_finds_scikit_learns_best_score(blobs):
    grid = {"C": [0.5, 2, 8], "gamma": [2**-5, 2**-3, 2**-1]}
    peer = GridSearchCV(SVC(), grid, cv=KFold(5)).fit(*blobs)
    tuned = grid_search(Problem.classification(*blobs, block_folds(240)), Space((-1, 3), (-5, -1)))
    assert tuned.trials == 9
    assert tuned.score == pytest.approx(peer.best_score_, abs=1.01 / 240)


def test_of_equal_scores_the_smallest_c_wins():
    labels = np.arange(40) % 2
    tuned = grid_search(
        Problem.classification(labels[:, None], labels, block_folds(40)), Space((1, 7), (1, 3))
    )
    assert (tuned.score, tuned.setting.c) == (1, 2)


@pytest.mark.parametrize(("search", "least_margin"), [(grid_search, 0.5), (swarm_search, 0.9)])
def test_cleanly_separable_classes_get_margins_that_can_be_calibrated(search, least_margin):
    labels = np.arange(120) % 2
    features = np.random.default_rng(0).normal(2 * labels[:, None] - 1, 0.1, (120, 13))
    tuned = search(Problem.classification(features, labels, block_folds(120)))
    assert tuned.score == 1
    assert np.abs(fit_svc(features, labels, tuned.setting).decide(features)).min() > least_margin
    assert tuned.setting.c == 2**-5 or search is swarm_search


def test_the_shortfall_is_the_capped_hinge_loss(blobs):
    features, is_wet = blobs[0], blobs[1] == "wet"
    peer = cross_val_predict(SVC(gamma=0.25), features, is_wet, cv=KFold(5), method="decision_function")
    trial = Problem.classification(features, is_wet, block_folds(240)).trial(Setting(1, 0.25))
    assert trial.shortfall == pytest.approx(
        np.clip(1 - np.where(is_wet, peer, -peer), 0, 1).mean(), abs=0.005
    )


@pytest.mark.parametrize("seed", range(5))
def test_even_a_tiny_swarm_tries_the_grid_around_its_best(regression, seed):
    space = Space((1, 3), (-3, -1))
    tuned = swarm_search(regression, space, seed=seed, particles=2, iterations=1)
    assert tuned.score >= grid_search(regression, space).score - 0.001


@pytest.mark.parametrize("search", [grid_search, swarm_search])
def test_constant_features_score_as_the_commonest_class(search):
    labels = np.arange(40) % 4 == 0
    assert search(Problem.classification(np.ones((40, 3)), labels, block_folds(40))).score == pytest.approx(
        0.75
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_swarm_reaches_the_grids_score(regression, seed):
    steps = []
    tuned = swarm_search(regression, seed=seed, progress=lambda *step: steps.append(step))
    assert tuned.score >= grid_search(regression, Space((-1, 9), (-7, 1))).score - 0.002
    assert list(tuned.history) == sorted(tuned.history)
    assert tuned.history[-1] == tuned.score
    assert steps[-1] == ("Swarm search", 20, 20)


def test_the_result_does_not_depend_on_the_workers(regression):
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(5) as many:
        alone = swarm_search(regression, seed=3, executor=one)
        assert swarm_search(regression, seed=3, executor=many) == alone
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as elsewhere:
        assert swarm_search(regression, seed=3, executor=elsewhere) == alone
    assert swarm_search(regression, seed=4) != alone


def test_a_hopeless_setting_is_dropped_after_one_fold_and_a_near_one_is_not(regression):
    leader = regression.trial(Setting(4, 0.25))
    hopeless = regression.trial(Setting(0.03, 0.001), leader)
    assert not hopeless.losses[40:].any()
    assert hopeless.score < leader.score
    near = regression.trial(Setting(5, 0.25), leader)
    assert near.score == pytest.approx(regression.trial(Setting(5, 0.25)).score, abs=0.002)


def test_each_fold_uses_its_own_features(waves):
    folds, targets = block_folds(200), waves[1]
    # Each view gives the target away, except on the rows that it holds out.
    views = [np.where(folds == fold, 0, targets)[:, None] for fold in range(5)]
    assert Problem.regression(views, targets, folds).trial(Setting(4, 0.5)).score < 0.05


def test_a_class_that_one_fold_holds_entirely_is_never_predicted_there():
    labels = np.array([0] * 4 + [1, 2] * 8)
    problem = Problem.classification(labels[:, None], labels, block_folds(20))
    predicted = problem.held_out(Setting(8, 1))
    assert (predicted[:4] != 0).all()
    assert (predicted[4:] == labels[4:]).all()


def test_a_large_table_is_sampled_in_proportion():
    strata = np.arange(50_000) % 100 == 0
    rows = search_rows(50_000, strata)
    assert len(set(rows)) == MAX_ROWS
    assert strata[rows].sum() == pytest.approx(MAX_ROWS / 100, abs=1)


def test_mutation_moves_a_collapsed_swarm_even_at_a_negative_fitness():
    still = np.zeros((500, 2))
    weak, _ = mutate(still, still, np.full(500, -3.0), np.random.default_rng(0))
    strong, _ = mutate(still, still, np.full(500, 1.0), np.random.default_rng(0))
    assert weak.all()
    assert strong / weak == pytest.approx((1 - np.exp(-1)) / (1 - np.exp(-0.1)))
