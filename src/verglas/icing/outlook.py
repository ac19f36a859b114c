"""Forecast curves for many stations and issue times at once: what the forecast and the backtest share."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from verglas.icing.arrays import Floats, Integers, Mask, as_times
from verglas.icing.conditions import Conditions
from verglas.icing.nowcast.features import Features
from verglas.icing.nowcast.first_day import least_p_freeze
from verglas.icing.nowcast.lessons import Nowcaster
from verglas.icing.nowcast.timeline import LEADS_MIN, Timeline
from verglas.icing.series import FRESH_AT_MOST
from verglas.surface import State

if TYPE_CHECKING:
    from verglas.icing.whole_night.extension import Extension

WARNING_PROBABILITY = 0.4
"""A calibrated forecast has its best critical success index near this threshold."""
POSSIBLE_PROBABILITY = 0.15
CURVES = ("surface_temp_c", "low_c", "high_c", "p_freeze", "p_ice")
EPISODE_MIN = 360
"""Ice that comes this long after the first warning belongs to another spell."""


class Cause(StrEnum):
    """Why there would be ice."""

    REFREEZING = "wet road refreezing"
    HOAR_FROST = "hoar frost"
    FREEZING_RAIN = "freezing rain"
    SNOW = "snow"


@dataclass(frozen=True)
class Outlook:
    """One row for each (station, issue) pair that is ``answered``. Curves are by (row, lead)."""

    answered: Mask
    station: pl.Series
    issued: Integers
    conditions: Conditions
    features: Features
    leads_min: Integers
    surface_temp_c: Floats
    low_c: Floats
    high_c: Floats
    p_freeze: Floats
    p_ice: Floats
    cause: pl.Series
    """Null where nothing that the station measures points to one."""
    p_wetting: Floats
    """The chance that a dry road has turned moist, for the nowcast's leads."""
    with_weather: Mask
    horizon_min: Integers
    """Each row's last lead. After it, its curves repeat their last value."""
    more: dict[str, Floats] = field(default_factory=dict)
    """Curves that only weather or a salting gives, NaN in the rows without."""
    early_cause: pl.Series | None = None
    """Of ice within the nowcast's leads, where the outlook goes further."""

    @classmethod
    def of(
        cls,
        nowcaster: Nowcaster,
        timeline: Timeline,
        untaught: Callable[[Integers, Integers], Mask] | None = None,
    ) -> "Outlook":
        """Forecast wherever the newest surface temperature is fresh and healthy.

        ``untaught`` tells by station number and issue time which rows go without the daily learning.
        """
        observations = nowcaster.observations
        features, fresh = Features.of(observations, timeline)
        answered = fresh & (observations.series("surface_fault").held(timeline.issued, FRESH_AT_MOST) == 0)
        features = features[answered[fresh]]
        conditions = Conditions.of(observations, timeline.issued, answered)
        stations, issues = np.nonzero(answered)
        names, issued = observations.places.station.gather(stations), timeline.issued[issues]
        taught = ~untaught(stations, issued) if untaught else True
        change = nowcaster.predict(features, names, issued, taught)
        surface = features.now[:, None] + change.median
        margin = features.now - conditions.freezes_at_c
        least = least_p_freeze(observations, timeline.issued, answered, margin)
        p_freeze = np.maximum(change.p_falls_by(margin), least)
        p_frost = np.nan_to_num(change.p_falls_by(features.now - conditions.frosts_at_c))
        p_wetting = np.maximum.accumulate(change.p_wetting, axis=1)
        p_wetted = p_freeze * p_wetting
        return cls(
            answered=answered,
            station=names,
            issued=issued,
            conditions=conditions,
            features=features,
            leads_min=LEADS_MIN,
            surface_temp_c=surface,
            low_c=surface - change.below,
            high_c=surface + change.above,
            p_freeze=p_freeze,
            p_ice=np.where(conditions.known_dry[:, None], np.maximum(p_frost, p_wetted), p_freeze),
            cause=_cause(conditions, frosting=p_frost[:, -1] > p_freeze[:, -1] / 2),
            p_wetting=p_wetting,
            with_weather=np.zeros(len(surface), bool),
            horizon_min=np.full(len(surface), LEADS_MIN[-1]),
        )

    def first_hours(self) -> "Outlook":
        """Only the nowcast's leads."""
        curves = {name: getattr(self, name)[:, : len(LEADS_MIN)] for name in CURVES}
        horizon_min = np.minimum(self.horizon_min, LEADS_MIN[-1])
        cause = self.cause if self.early_cause is None else self.early_cause
        return replace(self, leads_min=LEADS_MIN, horizon_min=horizon_min, cause=cause, more={}, **curves)

    def curves(self) -> pl.DataFrame:
        """A row for each station, issue time and lead."""
        leads = len(self.leads_min)
        values = {name: getattr(self, name) for name in CURVES} | self.more
        return pl.DataFrame(
            {
                "station": self.station.gather(np.repeat(np.arange(len(self.issued)), leads)),
                "issued": as_times(np.repeat(self.issued, leads), "issued"),
                "lead_min": np.tile(self.leads_min, len(self.issued)),
                # Adding zero turns -0.0 into 0.0.
                **{
                    n: curve.ravel().round(3 if n.startswith("p_") else 2) + 0.0
                    for n, curve in values.items()
                },
            },
            nan_to_null=True,
        ).filter((self.leads_min <= self.horizon_min[:, None]).ravel())


def first_episode(probability: Floats, leads_min: Integers) -> Floats:
    """A cumulative probability that stops rising after the first spell of ice.

    Otherwise a certain frost tomorrow would draw the onset away from a likely one tonight.
    """
    last = probability[:, -1:]
    level = np.where(last >= WARNING_PROBABILITY, WARNING_PROBABILITY, np.minimum(last, POSSIBLE_PROBABILITY))
    ends = leads_min[(probability >= level).argmax(axis=1)] + EPISODE_MIN
    end = np.searchsorted(leads_min, ends, side="right") - 1
    return np.minimum(probability, np.take_along_axis(probability, end[:, None], axis=1))


def with_weather(nowcaster: Nowcaster, timeline: Timeline, extension: "Extension") -> tuple[Outlook, Outlook]:
    """The nowcast, and its extension by weather.

    The heat balance fits each station itself, so only sites without usable weather need the daily learning,
    unless the nowcast's own chances are to stand.
    """
    nowcast = Outlook.of(nowcaster, timeline, untaught=None if extension.only_graver else extension.serves)
    return nowcast, extension(nowcast)


def onset_minutes(probability: Floats, leads_min: Integers, already: Mask) -> Floats:
    """If it happens at all, when: the 10th, 50th and 90th percentile of the minutes, by (percentile, row)."""
    cumulative = np.hstack([already[:, None], first_episode(probability, leads_min)])
    minutes, rows = np.concatenate([[0], leads_min]), np.arange(len(probability))
    percentiles = []
    for share in (0.1, 0.5, 0.9):
        level = share * cumulative[:, -1]
        after = np.maximum((cumulative >= level[:, None]).argmax(axis=1), 1)
        before_p, after_p = cumulative[rows, after - 1], cumulative[rows, after]
        part = np.clip((level - before_p) / np.maximum(after_p - before_p, 1e-12), 0, 1)
        percentiles.append(minutes[after - 1] + part * (minutes[after] - minutes[after - 1]))
    return np.array(percentiles)


def _cause(now: Conditions, frosting: Mask) -> pl.Series:
    raining = now.precipitating & ~now.snowing
    below_freezing = (now.surface_temp_c <= now.freezes_at_c) | (now.air_temp_c < 0)
    signs = [
        (Cause.FREEZING_RAIN, now.falls("freezing_rain") | raining & below_freezing),
        (Cause.SNOW, now.snowing | now.reports(State.SNOW)),
        (Cause.HOAR_FROST, frosting & now.reports(State.ICE) & (now.was_wet != 1)),
        (Cause.REFREEZING, raining | (now.moist == 1) | (now.film_froze == 1)),
        (Cause.HOAR_FROST, frosting),
    ]
    first = np.select([sign for _, sign in signs], np.arange(len(signs)), len(signs))
    return pl.Series("cause", [*(cause.value for cause, _ in signs), None]).gather(first)
