import numpy as np
import pandas as pd
import polars as pl
import pvlib
import pytest

from verglas.icing.humidity import dew_point, frost_point
from verglas.icing.places import Places
from verglas.icing.sun import sun_height


@pytest.mark.parametrize(
    ("latitude", "longitude"), [(54.7, 25.3), (47.6, -122.3), (-45.0, 168.7), (69.6, 19.0)]
)
def test_sun_height_agrees_with_pvlib(latitude, longitude):
    times = pd.date_range("2010-01-01", "2040-01-01", periods=300, tz="UTC").as_unit("us")
    expected = pvlib.solarposition.get_solarposition(times, latitude, longitude)["elevation"]
    assert np.degrees(np.arcsin(sun_height(times.asi8, latitude, longitude))) == pytest.approx(
        expected, abs=0.1
    )


def test_dew_and_frost_points_agree_with_psychrometric_tables():
    assert dew_point(np.array([20.0, 0.0]), np.array([50.0, 100.0])) == pytest.approx([9.3, 0], abs=0.05)
    # 2.865 hPa saturates over water at -10 °C, and over ice at -8.9 °C.
    assert frost_point(np.array([-10.0, 5.0])) == pytest.approx([-8.9, 5], abs=0.05)


def test_neighbours_have_distance_and_bearing(make_log):
    log = pl.concat([make_log([1.0], station=name) for name in ("far", "here", "lost", "north", "west")])
    stations = pl.DataFrame(
        {
            "station": ["here", "north", "west", "far"],
            "latitude": [60.0, 60.5, 60, 50],
            "longitude": [10, 10, 8, 10],
        }
    )
    neighbours = Places.of(log, stations).neighbours
    assert neighbours.index[1].tolist() == [3, 4]
    # A degree of latitude is 111.2 km, and one of longitude half of that at 60°.
    assert neighbours.km[1] == pytest.approx([55.6, 111.2], abs=0.1)
    assert np.degrees(neighbours.bearing[1]) == pytest.approx([0, -90], abs=1)
    assert np.isinf(neighbours.km[[0, 2]]).all()
