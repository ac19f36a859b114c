"""The icing engine, asked for many sites at once, and its latest answer for each."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from verglas import icing
from verglas.icing.forecasting import studying
from verglas.icing.nowcast.lessons import Lessons, Nowcaster
from verglas.icing.outlook import Cause
from verglas.icing.places import Places
from verglas.icing.treatment import advise
from verglas.network.freshness import age_limit, span_in_words
from verglas.network.risk import Prospect, StationForecast
from verglas.network.terms import Source
from verglas.service.latest import latest_values, surface_evidence
from verglas.service.night_inputs import NightInputs
from verglas.service.settings import Settings, SiteSettings
from verglas.surface import Evidence

_HOUR_MIN, _STRIP_HOURS, _NIGHT_HOURS = 60, 6, 24
_ALL_CLEAR = icing.Status.NO_ICE, icing.Status.COLD_BUT_DRY
_log = logging.getLogger(__name__)
_ONSETS = {"ice_from": "minutes_to_ice_low", "ice_at": "minutes_to_ice", "ice_until": "minutes_to_ice_high"}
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
    night: Mapping[str, Any] | None = None
    """What a ``NightOutlook`` has beyond a ``Prospect``."""
    salt: Mapping[str, Any] | None = None
    """A ``SaltOutlook``'s fields."""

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

    def studying(self, log: pl.DataFrame, now: datetime) -> Nowcaster:
        """One that can learn from each station's past errors."""
        return studying(log, self.stations, self._model, now)

    def answers(
        self, log: pl.DataFrame, lessons: Lessons, inputs: NightInputs, now: datetime
    ) -> dict[str, StationAnswer]:
        """For each station of ``log``."""
        made, inputs = self._forecast(log, lessons, inputs, now)
        latest = latest_values(made.recent)
        doubted = latest.filter(
            pl.col("station").is_in(self._watched_otherwise), pl.col("moist").ne_missing(1)
        )
        measured = self._prospects(made)
        if_wet = self._prospects(_as_if_wet(made, doubted)) if doubted.height else {}
        hourly_c = _hourly(made.curves, "surface_temp_c")
        whole = {row["station"]: row for row in made.sites.iter_rows(named=True)} if inputs else {}
        answers = {}
        for row in made.first_hours.join(latest, on="station", how="left").iter_rows(named=True):
            site = row["station"]
            prospect, known = measured[site], row["now_c"] is not None
            freezing = known and row["now_c"] <= row["freezing_point_c"]
            forecast = StationForecast(
                icing.Status(row["status"]), row["reason"], freezing, prospect, if_wet.get(site, prospect)
            )
            limit = age_limit(Source.STATION, row["rhythm"])
            # The engine gives a station of unknown rhythm longer, which an all-clear must not have.
            if forecast.status in _ALL_CLEAR and (age := now - row["observed_at"]) > limit:
                stale = StationForecast(
                    reason=f"stale: the last surface temperature is {span_in_words(age)} old"
                )
                answers[site] = StationAnswer(
                    stale, surface_evidence(row), limit, row["observed_at"], source=made
                )
                continue
            answers[site] = StationAnswer(
                forecast,
                surface_evidence(row),
                limit,
                row["observed_at"],
                _values(row, limit, now) | _basis(row, inputs),
                hourly_c.get(site, ()),
                made,
                night=_night(whole[site]) if prospect.night else None,
                salt=_salt(whole[site], inputs) if site in inputs.saltings else None,
            )
        return answers

    def _forecast(
        self, log: pl.DataFrame, lessons: Lessons, inputs: NightInputs, now: datetime
    ) -> tuple[icing.Forecast, NightInputs]:
        """The forecast, and the inputs that it was made with."""
        forecast = partial(icing.forecast, log, self.stations, model=self._model, at=now, lessons=lessons)
        if inputs:
            try:
                sites = set(log["station"].rle().struct.field("value"))
                # Nobody vets this weather, so it may bring an alert but never withhold or clear one.
                return forecast(longest_h=_NIGHT_HOURS, only_graver=True, **inputs.arguments(sites)), inputs
            except Exception:
                # Whatever a provider sends, it must not blind the board.
                _log.exception("The heat balance failed, so the nowcast stands alone")
                inputs = inputs.withheld("the heat balance failed, and the service's log says why")
        return forecast(), inputs

    def _prospects(self, made: icing.Forecast) -> dict[str, Prospect]:
        """Those of the first hours, each with that of the night where the weather reaches further."""
        further = made.sites.filter(pl.col("horizon_min") > _STRIP_HOURS * _HOUR_MIN)
        nights = (
            {site: Prospect(**row) for site, row in self._advised(further, made.curves)}
            if further.height
            else {}
        )
        curves = made.curves.filter(pl.col("lead_min") <= _STRIP_HOURS * _HOUR_MIN)
        soon = dict(curves.filter(lead_min=self._within_min).select("station", "p_ice").iter_rows())
        hourly = _hourly(curves, "p_ice")
        return {
            site: Prospect(**row, p_ice_soon=soon[site], hourly=hourly.get(site, ()), night=nights.get(site))
            for site, row in self._advised(made.first_hours, curves)
        }

    def _advised(self, sites: pl.DataFrame, curves: pl.DataFrame) -> list[tuple[str, dict[str, Any]]]:
        rows = advise(sites, curves, self._matrix, self.stations).select(
            *("station", "p_ice", "cause", "treat_by"),
            **{name: pl.col("issued") + pl.duration(minutes=minutes) for name, minutes in _ONSETS.items()},
            advice=pl.when(self._gives_advice).then("action"),
        )
        return [(row.pop("station"), row) for row in rows.iter_rows(named=True)]


def _values(row: Mapping[str, Any], limit: timedelta, now: datetime) -> dict[str, Any]:
    values = {name: row[name] for name in ("freezing_point_c", "lowest_c", "p_freeze", "drivers")}
    values |= {"surface_temp_c": row["now_c"], "issued": None if row["now_c"] is None else now}
    for name in ("air_temp_c", "dew_point_c"):
        at = row[f"{name}_at"]
        values[name] = round(row[name], 2) if at and now - at <= limit else None
    return values


def _basis(row: Mapping[str, Any], inputs: NightInputs) -> dict[str, Any]:
    site, has_weather = row["station"], row["basis"] == "heat balance"
    return {
        "basis": row["basis"],
        "weather_at": inputs.weather[site].stamp.made if has_weather else None,
        "weather_note": inputs.lacking.get(site)
        or (row.get("weather_note") if site in inputs.weather else None),
    }


def _night(row: Mapping[str, Any]) -> dict[str, Any]:
    until = row["issued"] + timedelta(minutes=row["horizon_min"])
    return {"until": until, "lowest_c": row["lowest_c"], "p_freeze": row["p_freeze"]}


def _salt(row: Mapping[str, Any], inputs: NightInputs) -> dict[str, Any] | None:
    """None where there is no forecast, or the station measures its freezing point and so needs no guess."""
    if row["p_ice_salted"] is None:
        return None
    return {
        "salted_at": row["salted_at"],
        "salt_g_m2": inputs.saltings[row["station"]].salt_g_m2,
        "until": row["issued"] + timedelta(minutes=row["horizon_min"]),
        "p_ice": row["p_ice_salted"],
        "fails_at": row["salt_fails_at"],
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


def _as_if_wet(made: icing.Forecast, stations: pl.DataFrame) -> icing.Forecast:
    """A wet road ices when it freezes."""

    def own(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.join(stations, on="station", how="semi", maintain_order="left").with_columns(
            p_ice="p_freeze"
        )

    onsets = {name: pl.col(name.replace("ice", "freeze")) for name in _ONSETS.values()}
    cause = pl.when(pl.col("minutes_to_freeze").is_not_null()).then(pl.lit(Cause.REFREEZING.value))
    sites, first_hours = (
        own(rows).with_columns(**onsets, cause=pl.coalesce("cause", cause))
        for rows in (made.sites, made.first_hours)
    )
    return replace(made, sites=sites, first_hours=first_hours, curves=own(made.curves))


def _hourly(curves: pl.DataFrame, column: str) -> dict[str, tuple[float, ...]]:
    lead = pl.col("lead_min")
    hours = curves.filter(lead % _HOUR_MIN == 0, lead <= _STRIP_HOURS * _HOUR_MIN).drop_nulls(column)
    return {site: tuple(values) for site, values in hours.group_by("station").agg(column).iter_rows()}
