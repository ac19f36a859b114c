"""One row for each site, ranked by time to ice, with the reasons in words."""

from enum import StrEnum
from itertools import compress

import numpy as np
import polars as pl

from verglas.icing.arrays import HOUR, Floats, Mask
from verglas.icing.nowcast.first_day import is_first_day
from verglas.icing.observations import Observations
from verglas.icing.outlook import POSSIBLE_PROBABILITY, WARNING_PROBABILITY, Outlook, onset_minutes
from verglas.icing.quality.flags import Check
from verglas.surface import KNOWN_STATES, State

URGENT_WITHIN_H = 12
_ICE_REPORT_BELIEVED_BELOW_C = 5
_SMALLEST_DRIVER_C = 0.2
_DRIVER_WORDS = {
    "last_hours": "recent trend",
    "last_day": "heat of the last day",
    "past_days": "usual course at this hour",
    "sun": "sun",
    "air": "air",
    "dew_point": "humidity",
    "wind": "wind",
    "precipitation": "precipitation",
    "state": "surface state",
    "neighbours": "neighbours",
    "upwind": "stations upwind",
    "weather": "weather forecast",
}


class Status(StrEnum):
    """The most urgent first. ``UNKNOWN`` stands above every status that needs no action."""

    FROZEN = "frozen"
    ICE_LIKELY = "ice likely"
    SNOW = "snow"
    UNKNOWN = "unknown"
    ICE_POSSIBLE = "ice possible"
    COLD_BUT_DRY = "cold but dry"
    NO_ICE = "no ice"


LIKELY_LATER = (pl.col("status") == Status.ICE_LIKELY.value) & (
    pl.col("minutes_to_ice_low") > URGENT_WITHIN_H * 60
)
"""Ice that is likely tomorrow must not push down ice that is possible within the hour."""


class Board:
    """What the sites' rows at one issue time share, whatever the horizon."""

    def __init__(
        self, observations: Observations, issued: int, answered: Mask, drivers: dict[str, Floats]
    ) -> None:
        # A feed's day of history falls some minutes short of 24 hours, which is not worth saying.
        self._first_day = is_first_day(observations, np.array([issued + HOUR // 2]))[answered]
        self._newest, self._drivers = _newest_readings(observations, issued), _in_words(drivers)

    def of(self, outlook: Outlook) -> pl.DataFrame:
        """A row for each site, the most urgent first."""
        answers = _answers(outlook, self._drivers, self._first_day)
        return _ranked(self._newest.join(answers, on="station", how="left"))


def _ranked(sites: pl.DataFrame) -> pl.DataFrame:
    unanswered = pl.col("status").is_null()
    urgency = (
        pl.when(~LIKELY_LATER)
        .then("status")
        .when(pl.col("state") == State.SNOW.value)
        .then(pl.lit(Status.SNOW.value))
        .otherwise(pl.lit(Status.ICE_POSSIBLE.value))
    )
    return (
        sites.with_columns(
            pl.col("status").fill_null(Status.UNKNOWN.value),
            reason=pl.when(unanswered).then(_why_unknown()).otherwise("reason"),
        )
        .drop("fault")
        .sort(
            urgency.cast(pl.Enum(Status)),
            "minutes_to_ice",
            -pl.col("p_ice"),
            "lowest_c",
            "station",
            nulls_last=True,
        )
    )


def _newest_readings(observations: Observations, issued: int) -> pl.DataFrame:
    measured = pl.col("surface_fault").is_not_null()
    age = pl.duration(microseconds=issued - pl.col("time").dt.epoch("us"))
    return observations.healthy.group_by("station").agg(
        age_min=age.filter(measured).last().dt.total_minutes(),
        fault=pl.col("surface_fault").filter(measured).last(),
    )


def _why_unknown() -> pl.Expr:
    minutes = pl.col("age_min")
    age = (
        pl.when(minutes < 180)
        .then(pl.format("{} min", minutes))
        .when(minutes < 72 * 60)
        .then(pl.format("{} h", minutes // 60))
        .otherwise(pl.format("{} days", minutes // (24 * 60)))
    )
    check = pl.col("fault").replace_strict({check.value: check.name.lower() for check in Check})
    return (
        pl.when(minutes.is_null())
        .then(pl.lit("no surface temperature in the log"))
        .when(pl.col("fault") > 0)
        .then(pl.format("faulty: the latest surface temperature failed the {} check", check))
        .otherwise(pl.format("stale: the last surface temperature is {} old", age))
    )


def _answers(outlook: Outlook, drivers: pl.Series, first_day: Mask) -> pl.DataFrame:
    now = outlook.conditions
    p_freeze, p_ice = outlook.p_freeze[:, -1], outlook.p_ice[:, -1]
    below_freezing = now.surface_temp_c <= now.freezes_at_c
    ice_reported = now.reports(State.ICE) & (now.surface_temp_c < _ICE_REPORT_BELIEVED_BELOW_C)
    frosting = now.surface_temp_c <= now.frosts_at_c
    frozen = ice_reported | below_freezing & (frosting | ~now.known_dry)
    statuses = {
        Status.FROZEN: frozen,
        Status.ICE_LIKELY: p_ice >= WARNING_PROBABILITY,
        Status.SNOW: now.reports(State.SNOW),
        Status.ICE_POSSIBLE: p_ice >= POSSIBLE_PROBABILITY,
        Status.COLD_BUT_DRY: p_freeze >= POSSIBLE_PROBABILITY,
    }
    status = np.select(list(statuses.values()), [status.value for status in statuses], Status.NO_ICE.value)
    at_risk = frozen | (p_ice >= POSSIBLE_PROBABILITY)
    to_freeze = onset_minutes(outlook.p_freeze, outlook.leads_min, below_freezing)
    to_freeze[:, p_freeze < POSSIBLE_PROBABILITY] = np.nan
    to_ice = np.where(at_risk, onset_minutes(outlook.p_ice, outlook.leads_min, frozen), np.nan)
    lowest = np.minimum(now.surface_temp_c, outlook.surface_temp_c.min(axis=1))
    salted_frost = (now.freezes_at_c < 0) & (lowest <= 0)
    reasons = {
        "the sensor reports ice": ice_reported,
        "the sensor reports ice, which so warm a road cannot have": now.reports(State.ICE) & ~ice_reported,
        "the sensor reports snow": now.reports(State.SNOW),
        "the water film vanished in a frost, so it may have frozen": now.film_froze == 1,
        "already at or below its freezing point": below_freezing,
        "the sensor reports dry, but the surface is below the frost point": frosting & now.known_dry,
        "dry for now": now.known_dry & ~frosting & (p_freeze >= POSSIBLE_PROBABILITY),
        "below 0 °C, only salt keeps it from freezing": (status == Status.NO_ICE) & salted_frost,
        "no moisture reading, so p_ice equals p_freeze": np.isnan(now.moist) & ~now.precipitating,
        "under a day of readings, so the forecast is rough": first_day,
    }
    states = pl.Series([*(state.value for state in KNOWN_STATES), None])
    return pl.DataFrame(
        {
            "station": outlook.station,
            "status": pl.Series(status, dtype=pl.String),
            **_minutes("ice", to_ice),
            **_minutes("freeze", to_freeze),
            "cause": pl.select(pl.when(pl.Series(at_risk)).then(outlook.cause)).to_series(),
            "p_freeze": p_freeze.round(3),
            "p_ice": p_ice.round(3),
            "now_c": _celsius(now.surface_temp_c),
            "lowest_c": _celsius(lowest),
            "freezing_point_c": _celsius(now.freezes_at_c),
            "state": states.gather(np.nan_to_num(now.state, nan=len(KNOWN_STATES)).astype(int)),
            "reason": _those_that_hold(reasons),
            "drivers": drivers,
            "basis": pl.Series(np.where(outlook.with_weather, "heat balance", "nowcast"), dtype=pl.String),
            "horizon_min": outlook.horizon_min,
        }
    )


def _minutes(event: str, percentiles: Floats) -> dict[str, pl.Series]:
    low, median, high = (pl.Series(row.round(), nan_to_null=True).cast(pl.Int64) for row in percentiles)
    return {f"minutes_to_{event}": median, f"minutes_to_{event}_low": low, f"minutes_to_{event}_high": high}


def _celsius(values: Floats) -> Floats:
    return values.astype(np.float64).round(2) + 0.0


def _those_that_hold(reasons: dict[str, Mask]) -> pl.Series:
    rows = zip(*reasons.values(), strict=True)
    return pl.Series(["; ".join(compress(reasons, holds)) or None for holds in rows], dtype=pl.String)


def _in_words(drivers: dict[str, Floats]) -> pl.Series:
    names, effects = [_DRIVER_WORDS[group] for group in drivers], np.column_stack(list(drivers.values()))
    strongest = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :2]
    words = [
        ", ".join(
            f"{names[group]} {row[group]:+.1f} °C"
            for group in groups
            if abs(row[group]) >= _SMALLEST_DRIVER_C
        )
        for row, groups in zip(effects.tolist(), strongest.tolist(), strict=True)
    ]
    return pl.Series([each or None for each in words], dtype=pl.String)
