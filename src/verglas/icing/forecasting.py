"""The forecast for every site of a log at one moment."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import polars as pl

from verglas.icing.arrays import DAY, HOUR, TIME, instant
from verglas.icing.board import board
from verglas.icing.nowcast.model import NowcastModel, default_model
from verglas.icing.nowcast.timeline import LOOK_BACK, STEPS_PER_HOUR, Timeline
from verglas.icing.observations import Observations
from verglas.icing.outlook import Outlook
from verglas.icing.quality.limits import surface_sensors
from verglas.icing.series import in_order, up_to

# The quality checks need two more days to know a stuck sensor at the start of what the nowcast reads.
HISTORY = LOOK_BACK + 2 * DAY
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


def forecast(
    log: pl.DataFrame,
    stations: pl.DataFrame | None = None,
    *,
    model: NowcastModel | None = None,
    at: datetime | None = None,
) -> Forecast:
    """Forecast from the readings at or before ``at``, which is the newest reading's time unless given."""
    model = model or default_model()
    log = up_to(in_order(log), at)
    at = at or log["time"].sort()[-1]
    issued = instant(at)
    observations = Observations.of(since(log, issued - HISTORY), stations)
    outlook = Outlook.of(observations, Timeline(np.array([issued])), model)
    sites = board(observations, outlook, issued, model.drivers(outlook.features, _DRIVERS_LEAD))
    sites = sites.select(
        "station", _names(stations), pl.lit(issued).cast(TIME).alias("issued"), pl.exclude("station")
    )
    leads = sites.select("station", "issued").join(
        pl.DataFrame({"lead_min": outlook.leads_min}), how="cross", maintain_order="left_right"
    )
    curves = leads.join(outlook.curves(), on=leads.columns, how="left", maintain_order="left")
    recent = observations.healthy.filter(pl.col("time").dt.epoch("us") > issued - _RECENT)
    return Forecast(at.astimezone(UTC), sites, curves, recent)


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


def _names(stations: pl.DataFrame | None) -> pl.Expr:
    if stations is None or "name" not in stations.columns:
        return pl.lit(None, pl.String).alias("name")
    names = dict(stations.select(pl.col("station", "name").cast(pl.String)).iter_rows())
    return pl.col("station").replace_strict(names, default=None, return_dtype=pl.String).alias("name")
