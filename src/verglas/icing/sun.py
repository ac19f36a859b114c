"""Where the sun stands."""

import numpy as np

from verglas.icing.arrays import DAY, Floats, Integers

_NOON_1_JANUARY_2000 = 10957.5


def sun_height(times: Integers, latitude: Floats, longitude: Floats) -> Floats:
    """The sine of the sun's elevation, negative at night. Arguments broadcast; angles are in degrees.

    The Astronomical Almanac's low-precision formulas, without refraction: good to 0.1° from 1950 to 2050.
    """
    days = times / DAY - _NOON_1_JANUARY_2000
    anomaly = np.radians(357.528 + 0.9856003 * days)
    ecliptic = np.radians(280.460 + 0.9856474 * days + 1.915 * np.sin(anomaly) + 0.020 * np.sin(2 * anomaly))
    tilt = np.radians(23.439 - 4e-7 * days)
    declination = np.arcsin(np.sin(tilt) * np.sin(ecliptic))
    ascension = np.arctan2(np.cos(tilt) * np.sin(ecliptic), np.cos(ecliptic))
    hour_angle = np.radians(280.46062 + 360.98564737 * days + longitude) - ascension
    north = np.radians(latitude)
    return np.sin(north) * np.sin(declination) + np.cos(north) * np.cos(declination) * np.cos(hour_angle)


def clear_sky_radiation(height: Floats) -> Floats:
    """Global radiation in W/m² under a clear sky, from the sine of the sun's elevation (Haurwitz, 1945)."""
    return 1098 * np.maximum(height, 0) * np.exp(-0.059 / np.maximum(height, 1e-3))
