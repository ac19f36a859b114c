"""A simulated station network, for trying Verglas without data. It backs no claim about accuracy."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from verglas.icing.arrays import HOUR, MINUTE, Floats, as_times, instant
from verglas.icing.sun import clear_sky_radiation, sun_height

SIMULATED_EVENING = datetime(2026, 2, 10, 16, 0, tzinfo=UTC)
_STEP = 15 * MINUTE
_SPOTS = ("bridge", "cutting", "summit", "valley", "junction", "forest", "lakeside", "ramp")


def simulated_radiation(sun: Floats, cloud: Floats, openness: Floats) -> Floats:
    """What a road gains by radiation, in W/m², from the clear sky's ``sun`` and two shares of 1."""
    return 0.85 * openness * sun * (1 - 0.75 * cloud) - 65 * (1 - 0.85 * cloud)


def force_restore(
    top: Floats, deep: Floats, air: Floats, radiation: Floats, seconds: float, footing: Floats | float = 9
) -> tuple[Floats, Floats]:
    """A road's surface and deep temperatures, ``seconds`` later. ``footing`` joins the two, in W/m²K."""
    flux = radiation + 10 * (air - top) + footing * (deep - top)
    return top + flux * seconds / 1.1e5, deep + (top - deep) * seconds / 86_400


def simulated_network(
    stations: int = 16, days: int = 12, end: datetime = SIMULATED_EVENING, seed: int = 1
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A log and its stations table. Rain has passed over the east, and the sky clears as ``end`` nears.

    The road is a force-restore heat balance. Of four stations or more, one falls silent and one gets stuck.
    """
    random = np.random.default_rng(seed)
    times = instant(end) + _STEP * np.arange(-days * 96, 1)
    hours_left = (instant(end) - times) / HOUR
    latitude, longitude = random.uniform(57.6, 58.4, (stations, 1)), random.uniform(13, 15, (stations, 1))
    shade, chill = random.uniform(0.5, 1, (stations, 1)), random.normal(0, 1.2, (stations, 1))

    def wandering(hours: float) -> Floats:
        knots = np.arange(0, hours_left[0] + 2 * hours, hours)
        return np.interp(hours_left, knots, random.standard_normal(len(knots)) * (knots > 0))

    raining = (longitude > 13.9) & (hours_left > 3) & (hours_left < 8)
    cloud = np.maximum(np.clip(0.5 + 0.4 * wandering(9), 0, 1) * np.minimum(hours_left / 3, 1), raining)
    sun = clear_sky_radiation(sun_height(times, latitude, longitude))
    daily = 1.5 * np.cos(2 * np.pi * (times / HOUR - 13) / 24)
    air = 3.0 + chill + daily + 1.5 * wandering(30) + random.normal(0, 0.08, sun.shape)
    dew_point = air - np.where(raining, 0.3, random.uniform(1.5, 6, (stations, 1)) + 0.5 * daily)
    radiation = simulated_radiation(sun, cloud, shade)

    surface, film = np.empty(air.shape), np.empty(air.shape)
    top: Floats
    deep: Floats
    top, deep, water = air[:, 0], air[:, 0], np.zeros(stations)
    for step in range(len(times)):
        top, deep = force_restore(top, deep, air[:, step], radiation[:, step], 900)
        water = np.where(raining[:, step], 0.5, water * 0.96)
        surface[:, step], film[:, step] = top + random.normal(0, 0.05, stations), water
    if stations >= 4:
        surface[-1, hours_left < 2.5] = np.nan
        surface[-2, hours_left < 9] = surface[-2, hours_left < 9][0]

    names = pl.Series([f"S{number:02}" for number in range(1, stations + 1)])
    log = pl.DataFrame(
        {
            "station": names.gather(np.repeat(np.arange(stations), len(times))),
            "time": as_times(np.tile(times, stations), "time"),
            "surface_temp_c": surface.ravel().round(1),
            "air_temp_c": air.ravel().round(1),
            "dew_point_c": dew_point.ravel().round(1),
            "precipitation_mm_h": 0.8 * raining.ravel(),
            "surface_state": np.where(film.ravel() > 0.05, "wet", "dry"),
        },
        nan_to_null=True,
    )
    table = {
        "station": names,
        "name": [f"Simulated {_SPOTS[index % len(_SPOTS)]}" for index in range(stations)],
        "latitude": latitude.ravel().round(4),
        "longitude": longitude.ravel().round(4),
    }
    return log, pl.DataFrame(table)
