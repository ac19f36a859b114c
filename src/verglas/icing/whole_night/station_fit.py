"""How one station differs from the standard road: its shade, exchange with the air, and daily habits.

The last ten days' departures from the free heat balance are regressed on the effects that such differences
would have. A prior from many stations keeps a short history from being over-read.
"""

from dataclasses import dataclass

import numpy as np

from verglas.icing.arrays import Floats, Mask, mean
from verglas.icing.whole_night.exposure import Exposure
from verglas.icing.whole_night.hours import HOURS, PAST, lagging, window_mean

_SHADE_HOURS = (7, 9, 11, 13, 15, 17)
_PERSISTENCE = 0.8
_NOISE_C = 0.45
_MEMORY_H = 300


def warming(flux_wm2: Floats) -> Floats:
    """Roughly the °C by which a flux warms a road: a quick part in the top layer, and a slow one below."""
    return 0.022 * lagging(flux_wm2, 1.0) + 0.028 * lagging(flux_wm2, 6.0)


def effects(exposure: Exposure, free_c: Floats) -> Floats:
    """By (row, effect, hour), each of about 1 °C. A stored prior depends on their order."""
    forcing, clear_sky = exposure.forcing, exposure.clear_sky_wm2
    air, sun = forcing.air_temp_c, forcing.radiation_wm2
    quick, slow, deep = lagging(air, 2.0), lagging(air, 10.0), lagging(air, 48.0)
    above_air, wind = free_c - air, np.sqrt(forcing.wind_speed_ms) - 1.6
    dryness = np.sqrt(air - forcing.dew_point_c)
    anomaly, rise = air - window_mean(air, 8, 8), np.gradient(air, axis=1)
    angle = (exposure.solar_hour * (2 * np.pi / 24)).astype(np.float32)
    parts = [
        np.ones_like(air),
        air - quick,
        quick - slow,
        (slow - deep) / 2,
        (deep - mean(deep[PAST])[:, None]) / 2,
        rise,
        above_air / 2,
        lagging(above_air, 4.0) / 2,
        lagging(wind * above_air, 1.0) / 2,
        lagging(wind, 2.0),
        lagging(dryness, 2.0) - 1,
        2 * lagging(exposure.dullness, 2.0) - 1,
        lagging(exposure.precipitating, 2.0),
        lagging(exposure.precipitating, 8.0),
        lagging(above_air, 24.0) / 2,
        lagging(sun, 30.0) / 60,
        np.tanh(free_c / 2),
        np.tanh(air / 2),
        np.clip(air, -12, 0) / 4,
        wind * anomaly / 2,
        warming(clear_sky * wind) / 4,
        warming(clear_sky) / 4,
        warming(clear_sky * (dryness - 1.5)) / 4,
        warming(clear_sky * np.tanh(rise)) / 4,
        warming(clear_sky * np.tanh(anomaly / 3)) / 4,
        *(warming(sun * np.maximum(1 - np.abs(exposure.solar_hour - hour) / 2, 0)) for hour in _SHADE_HOURS),
        *(wave(turns * angle) for turns in (1, 2) for wave in (np.cos, np.sin)),
    ]
    return np.stack(parts, axis=1)


@dataclass(frozen=True)
class Evidence:
    """The normal equations of each row's history."""

    precision: Floats
    pull: Floats

    @classmethod
    def of(cls, exposure: Exposure, effects: Floats, departure_c: Floats) -> "Evidence":
        """Errors last for hours, so each hour counts only by what the hour before does not foretell."""
        departure = np.where(exposure.air_known, departure_c, np.nan)[PAST]
        news = departure[:, 1:] - _PERSISTENCE * departure[:, :-1]
        # Passing cloud makes sunny hours noisy, and one wild reading must not bend the fit.
        noise = _NOISE_C * (1 + exposure.clear_sky_wm2[PAST][:, 1:] / 400) + np.abs(news) / 8
        weight = np.nan_to_num(np.exp(HOURS[PAST][1:] / _MEMORY_H / 2) / noise)
        past = effects[PAST]
        weighted = (past[..., 1:] - _PERSISTENCE * past[..., :-1]) * weight[:, None]
        pull = weighted @ (np.nan_to_num(news) * weight)[..., None]
        return cls(weighted @ weighted.transpose(0, 2, 1), pull[..., 0])


@dataclass(frozen=True)
class Prior:
    """How large each effect is at a usual station, and how stations vary."""

    centre: Floats
    covariance: Floats

    def sizes(self, evidence: Evidence, sky_given: Mask) -> Floats:
        """The likeliest size of each effect, by (row, effect).

        The centre mostly makes up for estimated cloud, so under a given sky the physics starts uncorrected.
        """
        precision = np.linalg.inv(self.covariance)
        pull = evidence.pull + np.outer(~sky_given, precision @ self.centre)
        return np.linalg.solve(evidence.precision + precision, pull[..., None])[..., 0]

    @classmethod
    def fitted(cls, evidence: Evidence, sky_given: Mask, rounds: int = 12) -> "Prior":
        """By expectation maximisation over many stations and weeks."""
        count = evidence.pull.shape[1]
        prior = cls(np.zeros(count), 0.1 * np.eye(count))
        for _ in range(rounds):
            sizes = prior.sizes(evidence, sky_given)
            centre = sizes[~sky_given].mean(axis=0)
            apart = sizes - np.outer(~sky_given, centre)
            doubt = np.linalg.inv(evidence.precision + np.linalg.inv(prior.covariance)).mean(axis=0)
            prior = cls(centre, apart.T @ apart / len(apart) + doubt)
        # Other seasons and networks vary more than the one that was seen.
        return cls(prior.centre, 1.5 * prior.covariance)
