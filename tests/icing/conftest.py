"""Small logs for the icing tests."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from verglas.icing.simulation import simulated_network

MIDNIGHT = datetime(2026, 1, 15, tzinfo=UTC)


@pytest.fixture(scope="session")
def make_log():
    """One station's readings, the last of them at midnight on 15 January 2026. Scalars fill their column."""

    def make(surface, *, station="A", step_min=15, end=MIDNIGHT, **columns):
        times = [end - timedelta(minutes=step_min * back) for back in reversed(range(len(surface)))]
        values = {"surface_temp_c": np.array(surface, dtype=float)} | columns
        return pl.DataFrame({"station": station, "time": times, **values}, nan_to_null=True, strict=False)

    return make


@pytest.fixture(scope="session")
def network():
    """A simulated log of 8 stations, and their table."""
    return simulated_network(stations=8, days=16)
