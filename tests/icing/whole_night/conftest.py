from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from verglas import icing
from verglas.icing.simulation import SIMULATED_EVENING, simulated_network


@dataclass
class Network:
    whole_log: pl.DataFrame
    stations: pl.DataFrame
    at: datetime

    @property
    def weather(self):
        return self.whole_log.drop("surface_temp_c", "surface_state")

    def forecast(self, **given):
        given = {"weather": self.weather, "stations": self.stations, "at": self.at} | given
        return icing.forecast(given.pop("log", self.whole_log), **given)


@pytest.fixture(scope="session")
def network():
    """Three simulated stations, with 50 hours of readings after the issue time."""
    return Network(*simulated_network(3, days=14), SIMULATED_EVENING - timedelta(hours=50))


@pytest.fixture(scope="session")
def cold_front():
    """A log that ends at noon on a mild, dull day, and weather that turns to -5 °C in the night."""

    def make(state="dry", dew_point_depression=8.0, rain_at_h=(), **more):
        noon, hours = datetime(2026, 1, 12, 12, tzinfo=UTC), np.arange(-120, 31)
        air = np.interp(hours, [8, 14], [4.0, -5.0]) + 0.3 * np.sin(hours * np.pi / 12)
        weather = pl.DataFrame(
            {
                "time": [noon + timedelta(hours=int(hour)) for hour in hours],
                "air_temp_c": air.round(2),
                "dew_point_c": air.round(2) - dew_point_depression,
                "wind_speed_ms": 3 + np.cos(hours),
                "precipitation_mm_h": 0.6 * np.isin(hours, rain_at_h),
            }
        )
        log = weather.filter(pl.col("time") <= noon).with_columns(
            station=pl.lit("A"), surface_temp_c=pl.col("air_temp_c") - 0.5, **more
        )
        return (log.with_columns(surface_state=pl.lit(state)) if state else log), weather

    return make
