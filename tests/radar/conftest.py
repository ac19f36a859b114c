"""Small simulated logs and models."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from verglas import radar

START = datetime(2024, 1, 1, tzinfo=UTC)


def _spells(*spells, seed=1, vehicles=0.0):
    labels = [label for label, count in spells for _ in range(count)]
    times = pl.Series("time", [START + timedelta(minutes=minute) for minute in range(len(labels))])
    return radar.simulated_sweeps(labels, seed=seed, vehicles=vehicles).insert_column(0, times)


@pytest.fixture(scope="session")
def spells():
    """Make a simulated log, a sweep a minute, from pairs of a label and a count."""
    return _spells


@pytest.fixture(scope="session")
def training_log():
    return _spells(*[("dry", 120), ("water", 60), ("ice", 60)] * 2, seed=0, vehicles=0.03)


@pytest.fixture(scope="session")
def model(training_log):
    return radar.train(training_log)


@pytest.fixture(scope="session", params=["cosine", "bayes", "svm", "forest", "history"])
def any_model(request, training_log):
    return radar.train(training_log, similarity=request.param)


@pytest.fixture(scope="session")
def model_path(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("radar") / "site.verglas"
    model.save(path)
    return path
