"""One curve from the fitted heat balance, the nowcast and the station's latest departures.

A small network weighs candidate corrections for each hour ahead. They are bounded, so in weather beyond any
in training the fitted physics carries the answer. A stored blend depends on the order of its inputs.
"""

from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from verglas.icing.arrays import Floats, Mask, mean
from verglas.icing.nowcast.perceptron import Perceptron
from verglas.icing.whole_night.exposure import Exposure
from verglas.icing.whole_night.hours import AHEAD, HOURS, LONGEST_H, NOW, PAST, lagging, window_mean
from verglas.icing.whole_night.leads import NOWCAST_H
from verglas.icing.whole_night.station_fit import Evidence, Prior, effects, warming
from verglas.modelfile import ModelFile, opened

_KIND, _VERSION = "whole-night", 1
_LARGEST_CORRECTION_C = 1.5
LEADS_H = HOURS[AHEAD]


@dataclass(frozen=True)
class Candidates:
    """By (row, lead), and then by input or by correction."""

    first_guess_c: Floats
    inputs: Floats
    corrections_c: Floats

    @classmethod
    def of(
        cls, exposure: Exposure, free_c: Floats, tied_c: Floats, nowcast_c: Floats, prior: Prior
    ) -> "Candidates":
        """``nowcast_c`` has the surface now, and then at each of the nowcast's full hours."""
        basis, measured = effects(exposure, free_c), exposure.surface_temp_c
        sizes = prior.sizes(Evidence.of(exposure, basis, measured - free_c), exposure.sky_given)
        fitted = free_c + (sizes[:, None] @ basis)[:, 0]
        left = np.where(exposure.air_known, measured - fitted, np.nan)[PAST]
        now, air = nowcast_c[:, :1], exposure.forcing.air_temp_c
        latest = now - fitted[:, NOW, None]
        trust = _trust(exposure, np.isfinite(left))
        guess = trust * (fitted[AHEAD] + latest * np.exp(-LEADS_H / 6)) + (1 - trust) * tied_c[AHEAD]

        def recently(hours: int) -> Floats:
            return np.nan_to_num(mean(left[:, -hours:]))[:, None]

        by_hour = left[:, 1:].reshape(len(left), -1, 24)
        nowcast = nowcast_c[:, 1:] - guess[:, :NOWCAST_H]
        nowcast = np.hstack([nowcast, nowcast[:, -1:] * np.exp(-LEADS_H[:-NOWCAST_H] / 3)])
        sunlit, clear = warming(exposure.forcing.radiation_wm2), warming(exposure.clear_sky_wm2)
        anomaly, rise = air - window_mean(air, 8, 8), np.gradient(air, axis=1)
        following_air = now + air[AHEAD] - air[:, NOW, None] - guess
        corrections = [
            nowcast,
            latest * np.exp(-LEADS_H / 12),
            recently(3) * np.exp(-LEADS_H / 12),
            recently(24),
            np.tile(np.nan_to_num(by_hour[:, -1]), LONGEST_H // 24),
            np.tile(np.nansum(by_hour, axis=1) / (np.isfinite(by_hour).sum(axis=1) + 2), LONGEST_H // 24),
            (tied_c[AHEAD] - guess) / 2,
            (fitted - free_c)[AHEAD] / 2,
            following_air / 3,
            (air[AHEAD] - guess) / 3,
            (air - lagging(air, 2.0))[AHEAD],
            rise[AHEAD],
            sunlit[AHEAD] / 4,
            clear[AHEAD] / 8,
            np.tanh(guess / 1.5),
            np.full_like(guess, 0.5),
        ]
        # They were learnt under estimated skies, or with days of history. With neither, the physics stands.
        corrections[1:] = [c * np.where(exposure.sky_given[:, None], trust, 1) for c in corrections[1:]]
        dryness, wind = np.sqrt(air - exposure.forcing.dew_point_c), np.sqrt(exposure.forcing.wind_speed_ms)
        inputs = [
            np.log(LEADS_H) - 2,
            np.exp(-LEADS_H / 3) * 2,
            2 * trust - 1,
            exposure.sky_given[:, None],
            exposure.moisture_known[AHEAD],
            np.log(0.1 + np.nan_to_num(mean(np.abs(left[:, -72:])), nan=1))[:, None],
            np.tanh(exposure.clear_sky_wm2[AHEAD] / 200),
            np.tanh(exposure.clear_sky_wm2[:, NOW, None] / 200),
            np.tanh(clear[AHEAD] / 6),
            np.tanh(sunlit[AHEAD] / 4),
            2 * exposure.dullness[AHEAD] - 1,
            2 * exposure.dullness[:, NOW, None] - 1,
            np.tanh(exposure.air_swing_c[AHEAD] / 2 - 1),
            np.tanh(dryness[AHEAD] - 1.2),
            np.tanh(dryness[AHEAD] - dryness[:, NOW, None]),
            np.tanh(wind[AHEAD] - 1.6),
            np.tanh(wind - window_mean(wind, 8, 8))[AHEAD],
            lagging(exposure.precipitating, 2.0)[AHEAD],
            np.tanh(anomaly[AHEAD] / 2),
            np.tanh(rise[AHEAD]),
            np.tanh(guess / 3),
            np.exp(-(guess**2) / 2),
            np.tanh(air[AHEAD] / 3),
            np.tanh(now / 3),
            np.tanh(nowcast / 2),
            np.tanh(latest),
            np.tanh(following_air / 3),
            np.tanh((guess - air[AHEAD]) / 3),
        ]
        known, offered = (np.stack(np.broadcast_arrays(*parts), axis=-1) for parts in (inputs, corrections))
        return cls(guess, known, _LARGEST_CORRECTION_C * np.tanh(offered / _LARGEST_CORRECTION_C))


def _trust(exposure: Exposure, seen: Mask) -> Floats:
    """How far the station's fit replaces the tied run, by the hours of history ``seen``: from 0 to 1.

    Under a given sky that run is good, and it takes days to do better. Hours whose sky was only estimated
    count for a quarter then, as what they teach is mostly the estimate's faults.
    """
    hours = seen.sum(axis=1)
    alike = (seen * np.where(exposure.sky_known[PAST], 1, 0.25)).sum(axis=1)
    return np.where(exposure.sky_given, alike**2 / (alike**2 + 48**2), hours / (hours + 24))[:, None]


@dataclass(frozen=True)
class Blend:
    """The fitted parts of the whole-night forecast. ``training`` and ``scores`` are its card."""

    prior: Prior
    network: Perceptron
    widening: Floats
    """By lead, the factor that makes the band hold 80 % on unseen weeks with a forecast's error added."""
    training: dict[str, Any]
    scores: dict[str, Any]

    def __call__(self, candidates: Candidates) -> tuple[Floats, Floats]:
        """The surface temperature, and half the width of its band, by (row, lead)."""
        outputs = self.network.activations(candidates.inputs.reshape(-1, candidates.inputs.shape[-1]))[-1]
        surface, half_band = read_outputs(outputs.reshape(*candidates.first_guess_c.shape, -1), candidates)
        return surface, half_band * self.widening

    def save(self, path: str | Path) -> None:
        """Write the blend as one file."""
        arrays = {f"layer/{depth}": layer for depth, layer in enumerate(self.network.layers)}
        arrays |= {"widening": self.widening, **vars(self.prior)}
        inputs = ["heat balance", "nowcast", "weather", "ten days of readings"]
        ModelFile(_KIND, _VERSION, inputs, self.training, self.scores, arrays=arrays).save(path)

    @classmethod
    def load(cls, path: str | Path) -> "Blend":
        """Read a blend that ``save`` wrote."""
        with opened(path, _KIND, _VERSION) as stored:
            arrays = stored.arrays
            layers = [arrays[name] for name in sorted(arrays) if name.startswith("layer/")]
            prior = Prior(arrays["centre"], arrays["covariance"])
            return cls(prior, Perceptron(layers), arrays["widening"], stored.training, stored.scores)


def read_outputs(outputs: Floats, candidates: Candidates) -> tuple[Floats, Floats]:
    """The outputs are a weight for each correction, and last the logarithm of half the band."""
    correction = np.einsum("...c,...c->...", outputs[..., :-1], candidates.corrections_c)
    return candidates.first_guess_c + correction, np.exp(outputs[..., -1])


@cache
def default_blend() -> Blend:
    """The blend in the package."""
    with resources.as_file(resources.files(__package__) / "default.verglas") as path:
        return Blend.load(path)
