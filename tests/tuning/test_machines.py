"""The solver against LIBSVM. Both stop within 0.001 of optimal, so outputs agree to a few thousandths."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC, SVR

from verglas import modelfile
from verglas.errors import VerglasError
from verglas.tuning import RbfMachine, Setting, balanced_weights, fit_svc, fit_svr


@given(st.integers(-4, 7), st.integers(-7, 3), st.sampled_from([0.01, 0.1, 0.5]))
def test_regression_agrees_with_libsvm(waves, log2_c, log2_gamma, epsilon):
    features, targets = waves
    setting = Setting(2.0**log2_c, 2.0**log2_gamma, epsilon)
    peer = SVR(C=setting.c, gamma=setting.gamma, epsilon=epsilon).fit(features, targets)
    ours = fit_svr(features, targets, setting)
    assert ours.predict(features + 0.1) == pytest.approx(peer.predict(features + 0.1), abs=0.02)


@pytest.mark.parametrize("setting", [Setting(0.5, 0.1), Setting(100, 0.02), Setting(4, 3)])
def test_weighted_classifier_agrees_with_libsvm(blobs, setting):
    features, labels = blobs
    peer = SVC(C=setting.c, gamma=setting.gamma, class_weight="balanced", decision_function_shape="ovo")
    peer.fit(features, labels)
    ours = fit_svc(features, labels, setting, weights=balanced_weights(labels))
    assert ours.decide(features) == pytest.approx(peer.decision_function(features), abs=0.01)
    assert (ours.predict(features) == peer.predict(features)).mean() > 0.99


def test_more_free_rows_than_one_working_set_holds():
    random = np.random.default_rng(2)
    features, targets = random.normal(size=(2600, 8)), random.normal(size=2600)
    ours = fit_svr(features, targets, Setting(10, 2, 0.05))
    assert len(ours.support) > 2048
    assert np.abs(ours.predict(features) - targets).max() == pytest.approx(0.05, abs=0.002)


def test_equal_rows_with_different_targets_give_their_median():
    machine = fit_svr(np.zeros((5, 2)), [1, 2, 3, 9, 50], Setting(100, 1, 0))
    assert machine.predict([[0, 0]]) == pytest.approx([3], abs=0.001)


def test_targets_inside_the_tube_need_no_support_vector():
    machine = fit_svr([[0], [1], [2]], [5, 5.02, 5.04], Setting(1, 1))
    assert len(machine.support) == 0
    assert machine.predict([[7]]) == pytest.approx([5.02])


def test_outputs_worked_by_hand():
    machine = RbfMachine(0.5, np.array([[0.0, 0], [1, 1]]), np.array([[2.0], [-1]]), np.array([0.25]))
    assert machine.predict([[0, 0]]) == pytest.approx([2 - np.exp(-1) + 0.25])


def test_a_machine_survives_a_model_file(blobs, tmp_path):
    features, labels = blobs
    machine = fit_svc(features, labels.astype(object), Setting(1, 0.3))
    modelfile.ModelFile("test", 1, [], {}, {}, arrays=machine.to_arrays()).save(tmp_path / "m.verglas")
    with modelfile.opened(tmp_path / "m.verglas", "test", 1) as stored:
        restored = RbfMachine.from_arrays(stored.arrays)
    assert restored.predict(features).tolist() == machine.predict(features).tolist()


@pytest.mark.parametrize(
    ("features", "labels", "weights", "cause"),
    [
        ([[0], [np.nan]], [0, 1], None, "missing"),
        ([[0], [1]], [1, 1], None, "2 classes"),
        ([[0], [1], [2]], [0, 1], None, "same number of rows"),
        ([[0], [1]], [0, 1], [1, 0], "above zero"),
    ],
)
def test_refusals_name_the_cause(features, labels, weights, cause):
    with pytest.raises(VerglasError, match=cause):
        fit_svc(features, labels, Setting(1, 1), weights=weights)


@pytest.mark.parametrize("setting", [Setting(0.1, 0.5), Setting(50, 0.5)])
def test_duplicates_with_conflicting_labels_and_a_constant_column_agree_with_libsvm(setting):
    random = np.random.default_rng(3)
    features = np.column_stack([random.integers(0, 3, (150, 2)), np.full(150, 7)]).astype(float)
    targets = features[:, 0] + random.normal(0, 0.7, 150)
    options = {"C": setting.c, "gamma": setting.gamma}
    assert fit_svr(features, targets, setting).predict(features) == pytest.approx(
        SVR(**options).fit(features, targets).predict(features), abs=0.01
    )
    assert -fit_svc(features, targets > 1, setting).decide(features)[:, 0] == pytest.approx(
        SVC(**options).fit(features, targets > 1).decision_function(features), abs=0.01
    )


@pytest.mark.parametrize("values", [(0, 1), (1, -1), (np.nan, 1), (1, np.inf), (1, 1, -0.1)])
def test_a_meaningless_setting_is_refused(values):
    with pytest.raises(VerglasError, match="above zero"):
        Setting(*values)
