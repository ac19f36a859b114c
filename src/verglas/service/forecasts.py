"""The icing engine, asked for many sites at once, and its latest answer for each."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from verglas import icing
from verglas.icing.nowcast.lessons import Lessons
from verglas.icing.places import Places
from verglas.icing.treatment import advise
from verglas.network.freshness import age_limit
from verglas.network.risk import Prospect, StationForecast
from verglas.network.terms import Source
from verglas.service.settings import Settings, SiteSettings
from verglas.surface import KNOWN_STATES, Evidence, State

_HOUR_MIN, _STRIP_HOURS = 60, 6
_ONSETS = {"ice_from": "minutes_to_ice_low", "ice_at": "minutes_to_ice", "ice_until": "minutes_to_ice_high"}
_RECENT_TYPES = {
    **dict.fromkeys(("air_temp_c", "dew_point_c", "state", "moist"), pl.Float64),
    "surface_state": pl.String,
}
_STATION_TYPES = {
    **dict.fromkeys(("name", "route"), pl.String),
    **dict.fromkeys(("latitude", "longitude", "km", "callout_min", "route_min"), pl.Float64),
    "bridge": pl.Boolean,
}


@dataclass(frozen=True)
class StationAnswer:
    """What a station measures and what will happen there. The defaults stand for no answer."""

    forecast: StationForecast
    evidence: Evidence | None = None
    limit: timedelta = field(default_factory=lambda: age_limit(Source.STATION, None))
    observed_at: datetime | None = None
    """Of its last healthy surface temperature, if that is less than 12 hours old."""
    values: Mapping[str, Any] = field(default_factory=dict)
    """By the names of a ``Site``'s fields."""
    hourly_c: tuple[float, ...] = ()
    source: icing.Forecast | None = None

    @classmethod
    def none(cls, reason: str) -> "StationAnswer":
        """No answer, and why."""
        return cls(StationForecast(reason=reason))

    @property
    def is_known(self) -> bool:
        """Whether there is a forecast."""
        return self.forecast.status is not icing.Status.UNKNOWN


class Forecaster:
    """Holds the model, the matrix and the stations table."""

    def __init__(self, settings: Settings, sites: Mapping[str, SiteSettings]) -> None:
        own = settings.icing
        self._model = icing.NowcastModel.load(own.model) if own.model else None
        self._gives_advice = own.matrix is not None
        self._matrix = _with_times(icing.Matrix.load(own.matrix) if own.matrix else None, settings)
        self._within_min = settings.alerts.within_min
        self._watched_otherwise = [site.id for site in sites.values() if site.camera or site.radar]
        self.stations = pl.DataFrame(
            [vars(site) | {"station": site.id} for site in sites.values() if site.station],
            {"station": pl.String, **_STATION_TYPES},
        ).sort("station")

    def needed_for(self, sites: Collection[str]) -> list[str] | None:
        """These sites, their neighbours, and those that check their neighbours; or none, for most of all."""
        needed = self.stations["station"].is_in(list(sites)).to_numpy(writable=True)
        for _ in range(2):
            neighbours = self._places.neighbours
            needed[neighbours.index[needed][np.isfinite(neighbours.km[needed])]] = True
        return self.stations["station"].filter(needed).to_list() if needed.mean() < 0.5 else None

    @cached_property
    def _places(self) -> Places:
        where = (self.stations[axis].to_numpy() for axis in ("latitude", "longitude"))
        return Places(self.stations["station"], np.zeros(self.stations.height, np.int64), *where)

    def learn(self, log: pl.DataFrame, now: datetime) -> Lessons:
        """What each station's past errors teach for this day."""
        return icing.learn(log, self.stations, model=self._model, at=now)

    def answers(self, log: pl.DataFrame, lessons: Lessons, now: datetime) -> dict[str, StationAnswer]:
        """For each station of ``log``."""
        made = icing.forecast(log, self.stations, model=self._model, at=now, lessons=lessons)
        measured = self._prospects(made.sites, made.curves)
        dry = made.sites.filter(pl.col("station").is_in(self._watched_otherwise))
        if_wet = self._prospects(*_as_if_wet(dry, made.curves)) if dry.height else {}
        hourly_c = _hourly(made.curves, "surface_temp_c")
        rows = made.sites.join(_latest(made.recent), on="station", how="left")
        answers = {}
        for row in rows.iter_rows(named=True):
            site = row["station"]
            prospect, known = measured[site], row["now_c"] is not None
            freezing = known and row["now_c"] <= row["freezing_point_c"]
            forecast = StationForecast(
                icing.Status(row["status"]), row["reason"], freezing, prospect, if_wet.get(site, prospect)
            )
            limit = age_limit(Source.STATION, row["rhythm"])
            values = {name: row[name] for name in ("freezing_point_c", "lowest_c", "p_freeze", "drivers")}
            values |= {"surface_temp_c": row["now_c"], "issued": now if known else None}
            for name in ("air_temp_c", "dew_point_c"):
                at = row[f"{name}_at"]
                values[name] = round(row[name], 2) if at and now - at <= limit else None
            seen = _evidence(row), limit, row["observed_at"]
            answers[site] = StationAnswer(forecast, *seen, values, hourly_c.get(site, ()), made)
        return answers

    def _prospects(self, sites: pl.DataFrame, curves: pl.DataFrame) -> dict[str, Prospect]:
        soon = curves.filter(pl.col("lead_min") == self._within_min).select("station", p_ice_soon="p_ice")
        advised = advise(sites, curves, self._matrix, self.stations).join(soon, on="station", how="left")
        rows = advised.select(
            "station",
            *("p_ice", "p_ice_soon", "cause", "treat_by"),
            **{name: pl.col("issued") + pl.duration(minutes=minutes) for name, minutes in _ONSETS.items()},
            advice=pl.when(self._gives_advice).then("action"),
        )
        hourly = _hourly(curves, "p_ice")
        return {
            (site := row.pop("station")): Prospect(**row, hourly=hourly.get(site, ()))
            for row in rows.iter_rows(named=True)
        }


def _with_times(matrix: icing.Matrix | None, settings: Settings) -> icing.Matrix:
    """The settings' call-out and route times stand in for those that no rule gives."""
    anything = pl.DataFrame(
        schema=dict.fromkeys(("event", "trend", "action"), pl.String)
        | dict.fromkeys(("min_c", "max_c", "callout_min", "route_min"), pl.Float64)
    ).clear(1)
    rules = pl.concat([matrix.rules, anything], how="diagonal") if matrix else anything
    times = ("callout_min", "route_min")
    return icing.Matrix(rules.with_columns(pl.col(n).fill_null(getattr(settings.icing, n)) for n in times))


def _as_if_wet(sites: pl.DataFrame, curves: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A wet road ices when it freezes."""
    onsets = {name: pl.col(name.replace("ice", "freeze")) for name in _ONSETS.values()}
    cause = pl.when(pl.col("minutes_to_freeze").is_not_null()).then(pl.lit("wet road refreezing"))
    return (
        sites.with_columns(**onsets, p_ice="p_freeze", cause=pl.coalesce("cause", cause)),
        curves.join(sites, on="station", how="semi", maintain_order="left").with_columns(p_ice="p_freeze"),
    )


def _hourly(curves: pl.DataFrame, column: str) -> dict[str, tuple[float, ...]]:
    lead = pl.col("lead_min")
    hours = curves.filter(lead % _HOUR_MIN == 0, lead <= _STRIP_HOURS * _HOUR_MIN).drop_nulls(column)
    return {site: tuple(values) for site, values in hours.group_by("station").agg(column).iter_rows()}


def _latest(recent: pl.DataFrame) -> pl.DataFrame:
    """Each station's last values with their times, and the rhythm of its surface temperature."""
    recent = recent.with_columns(
        pl.lit(None, kind).alias(name) for name, kind in _RECENT_TYPES.items() if name not in recent.columns
    )
    time, measured = pl.col("time"), pl.col("surface_temp_c").is_not_null()
    # A word that is not understood counts as the last word, or an older "dry" would outlast it.
    told = pl.col("surface_state").is_not_null() | pl.col("moist").is_not_null()
    return recent.group_by("station").agg(
        *(pl.col(name).drop_nulls().last() for name in ("air_temp_c", "dew_point_c")),
        *(
            time.filter(pl.col(name).is_not_null()).last().alias(f"{name}_at")
            for name in ("air_temp_c", "dew_point_c")
        ),
        pl.col("surface_state", "moist").filter(told).last(),
        position=pl.col("state").filter(told).last(),
        told_at=time.filter(told).last(),
        heard_at=time.last(),
        observed_at=time.filter(measured).last(),
        rhythm=time.filter(measured).diff().tail(5).median(),
    )


def _evidence(row: Mapping[str, Any]) -> Evidence | None:
    time, word = row["told_at"], row["surface_state"]
    if time is None:
        reason = "reports no surface state"
        return row["heard_at"] and Evidence(Source.STATION, row["heard_at"], State.UNKNOWN, reason=reason)
    tells: tuple[State, ...]
    if row["position"] is not None:
        state, tells = KNOWN_STATES[int(row["position"])], KNOWN_STATES
        if state is State.DRY and row["moist"]:
            state, word = State.WET, f"{word}, but it measures a water film"
    elif row["moist"] is not None:
        state, tells, word = State.WET if row["moist"] else State.DRY, KNOWN_STATES[:2], "by its water film"
    else:
        return Evidence(
            Source.STATION, time, State.UNKNOWN, reason=f"reports '{word}', which is no known state"
        )
    chances = {each: float(each is state) for each in tells}
    return Evidence(Source.STATION, time, state, chances, "" if word == state else word)
