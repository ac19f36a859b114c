"""The forecast for every site of a log at one moment."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from verglas.errors import VerglasError
from verglas.icing.arrays import DAY, HOUR, TIME, instant
from verglas.icing.board import Board
from verglas.icing.nowcast.features import VARIABLES
from verglas.icing.nowcast.lessons import LEARNING_PERIOD, Lessons, Nowcaster
from verglas.icing.nowcast.model import NowcastModel, default_model
from verglas.icing.nowcast.timeline import LEADS_MIN, LOOK_BACK, STEPS_PER_HOUR, Timeline
from verglas.icing.observations import Observations
from verglas.icing.outlook import POSSIBLE_PROBABILITY, Outlook, with_weather
from verglas.icing.quality.limits import surface_sensors
from verglas.icing.series import in_order, up_to
from verglas.icing.treatment import Matrix, advise
from verglas.icing.treatment.saltings import USUAL_G_M2, in_force

if TYPE_CHECKING:
    from verglas.icing.duration import DurationModel

# The quality checks need two more days to know a stuck sensor at the start of what the nowcast reads.
_HISTORY_WITH_LESSONS = LOOK_BACK + 2 * DAY
HISTORY = _HISTORY_WITH_LESSONS + LEARNING_PERIOD
_RECENT = 12 * HOUR
_DRIVERS_LEAD = 3 * STEPS_PER_HOUR - 1


@dataclass(frozen=True)
class Forecast:
    """What will happen at each site."""

    issued: datetime
    sites: pl.DataFrame
    """A row for each site, ranked by time to ice."""
    curves: pl.DataFrame
    """A row for each site and lead, in the same order. An ``unknown`` site has nulls."""
    recent: pl.DataFrame
    """The healthy readings of the last 12 hours."""
    first_hours: pl.DataFrame
    """The sites by the first six hours alone, without the columns of advice, salt and film."""


def forecast(
    log: pl.DataFrame,
    stations: pl.DataFrame | None = None,
    *,
    model: NowcastModel | None = None,
    at: datetime | None = None,
    lessons: Lessons | None = None,
    weather: pl.DataFrame | None = None,
    matrix: Matrix | None = None,
    saltings: pl.DataFrame | None = None,
    salt_at: datetime | None = None,
    salt_g_m2: float = USUAL_G_M2,
    duration_model: "DurationModel | None" = None,
    longest_h: int = 48,
    only_graver: bool = False,
) -> Forecast:
    """Forecast from the readings at or before ``at``, which is the newest reading's time unless given.

    ``weather`` carries the forecast on to at most ``longest_h``, and with ``only_graver`` lowers none of the
    nowcast's chances. A ``matrix`` adds advice. ``saltings`` that were logged, and one supposed everywhere at
    ``salt_at``, add columns and change no other. So does a ``duration_model``: it says when the film will
    have frozen, and never delays a warning.
    """
    model = model or default_model()
    log = up_to(in_order(log), at)
    at = at or log["time"].sort()[-1]
    issued = instant(at)
    if lessons and lessons.day > issued // DAY:
        raise VerglasError("These lessons were learnt after the issue time. Learn them for that time.")
    history = _HISTORY_WITH_LESSONS if lessons else HISTORY
    observations = Observations.of_ordered(_recent_enough(log, issued - history), stations)
    nowcaster, timeline = Nowcaster(observations, model, lessons), Timeline(np.array([issued]))
    salted = notes = None
    if saltings is not None or salt_at is not None:
        salted = in_force(saltings, observations.places.station, issued, salt_at, salt_g_m2)
    if weather is None and salted is None:
        nowcast = outlook = Outlook.of(nowcaster, timeline)
    else:
        # Numba takes long to load, and the nowcast alone does not need it.
        from verglas.icing.whole_night.extension import Extension
        from verglas.icing.whole_night.notes import weather_notes

        extension = Extension.of(
            observations, weather, stations, saltings=salted, longest_h=longest_h, only_graver=only_graver
        )
        nowcast, outlook = with_weather(nowcaster, timeline, extension)
        notes = None if weather is None else weather_notes(extension, nowcast, outlook)
    drivers = model.drivers(outlook.features, _DRIVERS_LEAD)
    drivers["weather"] = outlook.surface_temp_c[:, _DRIVERS_LEAD] - nowcast.surface_temp_c[:, _DRIVERS_LEAD]
    recent = observations.healthy.filter(pl.col("time").dt.epoch("us") > issued - _RECENT)
    board = Board(observations, issued, outlook.answered, drivers)

    def summary(outlook: Outlook) -> pl.DataFrame:
        sites = board.of(outlook)
        if notes is not None:
            sites = sites.join(notes, on="station", how="left", maintain_order="left")
        time = pl.lit(issued).cast(TIME).alias("issued")
        return sites.select("station", _names(stations), time, pl.exclude("station"))

    sites = summary(outlook)
    first_hours = summary(outlook.first_hours()) if outlook.with_weather.any() else sites
    leads = (
        sites.select("station", "issued", pl.col("horizon_min").fill_null(LEADS_MIN[-1]))
        .join(pl.DataFrame({"lead_min": outlook.leads_min}), how="cross", maintain_order="left_right")
        .filter(pl.col("lead_min") <= pl.col("horizon_min"))
        .drop("horizon_min")
    )
    curves = leads.join(outlook.curves(), on=leads.columns, how="left", maintain_order="left")
    if salted is not None:
        sites = _with_salt(sites, curves, salted)
    if matrix is not None:
        sites = advise(sites, curves, matrix, stations)
    if duration_model is not None:
        from verglas.icing.duration import film_outlook, latest_conditions

        films = film_outlook(duration_model, latest_conditions(sites, recent), curves)
        sites = sites.join(films, on="station", how="left", maintain_order="left")
    return Forecast(at.astimezone(UTC), sites, curves, recent, first_hours)


def learn(
    log: pl.DataFrame,
    stations: pl.DataFrame | None = None,
    *,
    model: NowcastModel | None = None,
    at: datetime,
) -> Lessons:
    """What ``forecast`` would learn at ``at``. Pass it to the forecasts of that UTC day to save the work."""
    return studying(in_order(log), stations, model, at).lessons(instant(at) // DAY)


def studying(
    log: pl.DataFrame, stations: pl.DataFrame | None, model: NowcastModel | None, at: datetime
) -> Nowcaster:
    """One that can learn the lessons of ``at``, and holds on to no more of an ordered log than that takes."""
    observations = Observations.of_ordered(_recent_enough(up_to(log, at), instant(at) - HISTORY), stations)
    return Nowcaster(observations.only(VARIABLES), model or default_model())


def since(log: pl.DataFrame, start: int) -> pl.DataFrame:
    """An ordered log from ``start`` on, with the older rows that say when a station began and fell silent."""
    measured = pl.any_horizontal(pl.col(surface_sensors(log.columns)).is_not_null())
    row = pl.int_range(pl.len())
    edges = (
        log.select("station", row=row, measured=measured)
        .group_by("station")
        .agg(first=pl.first("row"), last=pl.col("row").filter("measured").last())
    )
    kept = pl.concat([edges["first"], edges["last"].drop_nulls()])
    return log.filter((pl.col("time").dt.epoch("us") >= start) | row.is_in(kept.implode()))


def _recent_enough(log: pl.DataFrame, start: int) -> pl.DataFrame:
    """Older rows change no forecast, so a few are cheaper to keep than to copy the log without."""
    older = (log["time"].dt.epoch("us") < start).sum()
    return since(log, start) if older > log.height / 10 else log


def _with_salt(sites: pl.DataFrame, curves: pl.DataFrame, saltings: pl.DataFrame) -> pl.DataFrame:
    """The latest salting that is believed in, the risk with it, and when after it ice is possible again."""
    valid = pl.col("issued") + pl.duration(minutes="lead_min")
    fails = (valid >= pl.col("salted_at")) & (pl.col("p_ice_then_salted") >= POSSIBLE_PROBABILITY)
    salted = (
        curves.drop_nulls("p_ice_salted")
        .join(saltings.group_by("station").agg(salted_at=pl.max("time")), on="station")
        .group_by("station")
        .agg(pl.first("salted_at"), pl.max("p_ice_salted"), salt_fails_at=valid.filter(fails).min())
    )
    return sites.join(salted, on="station", how="left", maintain_order="left")


def _names(stations: pl.DataFrame | None) -> pl.Expr:
    if stations is None or "name" not in stations.columns:
        return pl.lit(None, pl.String).alias("name")
    names = dict(stations.select(pl.col("station", "name").cast(pl.String)).iter_rows())
    return pl.col("station").replace_strict(names, default=None, return_dtype=pl.String).alias("name")
