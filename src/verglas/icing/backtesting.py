"""Forecasts issued on every full hour of the past, each from what was known then."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from verglas.errors import VerglasError
from verglas.icing.arrays import HOUR, Integers, instant
from verglas.icing.forecasting import HISTORY, since
from verglas.icing.nowcast.lessons import Nowcaster
from verglas.icing.nowcast.model import NowcastModel, default_model
from verglas.icing.nowcast.timeline import timelines
from verglas.icing.observations import Observations
from verglas.icing.outlook import Outlook, with_weather
from verglas.icing.scoring import Scorer
from verglas.icing.series import in_order
from verglas.progress import Progress, silent


@dataclass(frozen=True)
class Backtest:
    """How the forecasts did."""

    scores: pl.DataFrame
    reliability: pl.DataFrame
    seen_in_training: bool
    """Whether the model was trained on some of these stations in this period, which flatters the scores."""


def backtest(
    log: pl.DataFrame,
    stations: pl.DataFrame | None = None,
    *,
    start: datetime,
    end: datetime,
    model: NowcastModel | None = None,
    weather: pl.DataFrame | None = None,
    forecast_error: bool = False,
    keep: Callable[[pl.DataFrame], None] | None = None,
    progress: Progress = silent,
) -> Backtest:
    """Score the forecasts from ``start`` to ``end``, both included. ``keep`` gets their rows, in parts.

    Every issue time gets the same ``weather``. If that is the observed weather, it is a perfect forecast,
    unless ``forecast_error`` adds a simulated error.
    """
    model = model or default_model()
    observations = Observations.of(since(in_order(log), instant(start) - HISTORY), stations)
    issued = _full_hours(observations.times, start, end)
    extension = None
    if weather is not None:
        # Numba takes long to load, and the nowcast alone does not need it.
        from verglas.icing.whole_night.extension import Extension

        errors = np.random.default_rng(0) if forecast_error else None
        extension = Extension.of(observations, weather, stations, errors)
    elif forecast_error:
        raise VerglasError("A forecast error can only be added to weather. Give --weather too.")
    scorer, done = Scorer(with_weather=weather is not None), 0
    nowcaster = Nowcaster(observations, model)
    for timeline in timelines(issued, len(observations.places)):
        progress("Forecasting past hours", done, len(issued))
        outlook = (
            with_weather(nowcaster, timeline, extension)[1] if extension else Outlook.of(nowcaster, timeline)
        )
        scorer.add(observations, timeline, outlook)
        if keep:
            keep(outlook.curves())
        done += len(timeline.issued)
    trained_from, trained_until = (
        instant(datetime.fromisoformat(model.training[edge])) for edge in ("from", "until")
    )
    same_stations = observations.places.station.is_in(model.training["stations"]).any()
    same_period = issued[0] < trained_until and issued[-1] >= trained_from
    return Backtest(scorer.scores(), scorer.reliability(), bool(same_stations and same_period))


def _full_hours(readings: Integers, start: datetime, end: datetime) -> Integers:
    """The full hours of ``start``'s clock in the period, less those that no reading could be fresh for."""
    if end < start:
        raise VerglasError(f"The period ends ({end.isoformat()}) before it starts ({start.isoformat()}).")
    origin = instant(start.replace(minute=0, second=0, microsecond=0))
    following = np.unique(-((origin - readings) // HOUR))
    hours = origin + HOUR * np.union1d(following, following + 1)
    hours = hours[(hours >= instant(start)) & (hours <= instant(end))]
    if not len(hours):
        raise VerglasError(
            f"The log has no readings for a full hour from {start.isoformat()} to {end.isoformat()}."
        )
    return hours
