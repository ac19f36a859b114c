"""One variable of a log, ready to be looked up at any instant."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from verglas.errors import VerglasError
from verglas.icing.arrays import MINUTE, TIME, Floats, Integers, instant

_RHYTHM_READINGS = 5
_FRESH_AT_LEAST = 45 * MINUTE
FRESH_AT_MOST = 90 * MINUTE


def in_order(log: pl.DataFrame) -> pl.DataFrame:
    """The log by station and time, with times in UTC: the order that the whole engine relies on."""
    missing = {"station", "time", "surface_temp_c"} - set(log.columns)
    if missing:
        raise VerglasError(f"The log lacks {', '.join(sorted(missing))}. Read it with read_station_log.")
    if log.is_empty():
        raise VerglasError("The log has no readings.")
    if getattr(log.schema["time"], "time_zone", None) is None:
        raise VerglasError("The log's times have no zone. Read it with read_station_log.")
    log = log.with_columns(pl.col("station").cast(pl.String), pl.col("time").cast(TIME))
    station, time = pl.col("station"), pl.col("time")
    ascending = (station > station.shift()) | (station == station.shift()) & (time >= time.shift())
    return log if log.select(ascending.all()).item() else log.sort("station", "time", maintain_order=True)


def up_to(log: pl.DataFrame, time: datetime | None) -> pl.DataFrame:
    """The readings at or before ``time``, or all of them."""
    if time is None:
        return log
    earlier = log.filter(pl.col("time").dt.epoch("us") <= instant(time))
    if earlier.is_empty():
        first = log["time"].dt.convert_time_zone("UTC").sort()[0].astimezone(time.tzinfo)
        raise VerglasError(
            f"The log has no readings at or before {time.isoformat()}: it starts at {first.isoformat()}."
        )
    return earlier


def station_rows(log: pl.DataFrame) -> list[slice]:
    """Each station's rows in an ordered log."""
    ends = log["station"].rle().struct.field("len").cum_sum().to_list()
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]


@dataclass(frozen=True)
class Series:
    """The values of one variable at every station, NaN where a row has none."""

    rows: list[slice]
    times: Integers
    values: Floats

    def latest(self, at: Integers) -> tuple[Floats, Floats]:
        """The last value at or before each instant, and its age, by station and instant.

        A value is stale, and so NaN, once three of the station's usual steps have passed: 45 to 90 minutes.
        """
        values, ages = self._blank(at), self._blank(at, np.float64)
        for station, times, known in self._stations(at[0] - (_RHYTHM_READINGS + 1) * FRESH_AT_MOST, at[-1]):
            last = np.searchsorted(times, at, side="right") - 1
            age = at - times[last]
            earlier = np.maximum(last[:, None] - np.arange(_RHYTHM_READINGS + 1), 0)
            steps = -np.diff(times[earlier], axis=1)
            # Steps from before the first reading count as long: a new station's rhythm is not yet known.
            usual = np.sort(np.where(steps > 0, steps, FRESH_AT_MOST), axis=1)[:, _RHYTHM_READINGS // 2]
            fresh = (last >= 0) & (age <= np.clip(3 * usual, _FRESH_AT_LEAST, FRESH_AT_MOST))
            values[station, fresh], ages[station, fresh] = known[last[fresh]], age[fresh]
        return values, ages

    def held(self, at: Integers, longest: int) -> Floats:
        """The last value at or before each instant, where it is at most ``longest`` old."""
        values = self._blank(at)
        for station, times, known in self._stations(at[0] - longest, at[-1]):
            last = np.searchsorted(times, at, side="right") - 1
            values[station] = np.where((last >= 0) & (at - times[last] <= longest), known[last], np.nan)
        return values

    def between(self, at: Integers, longest_gap: int) -> Floats:
        """Interpolate between readings at most ``longest_gap`` apart. A value rests on the next reading."""
        values = self._blank(at)
        for station, times, known in self._stations(at[0] - longest_gap, at[-1] + longest_gap):
            before = np.searchsorted(times, at, side="right") - 1
            after = np.searchsorted(times, at, side="left")
            gap = times[np.minimum(after, len(times) - 1)] - times[before]
            inside = (before >= 0) & (after < len(times)) & (gap <= longest_gap)
            values[station] = np.where(inside, np.interp(at, times, known), np.nan)
        return values

    def _blank(self, at: Integers, dtype: type[np.floating] = np.float32) -> Floats:
        return np.full((len(self.rows), len(at)), np.nan, dtype)

    def _stations(self, first: int, last: int) -> Iterator[tuple[int, Integers, Floats]]:
        for station, rows in enumerate(self.rows if len(self.times) else []):
            times = self.times[rows]
            window = slice(np.searchsorted(times, first), np.searchsorted(times, last, side="right"))
            values = self.values[rows][window]
            present = np.isfinite(values)
            if present.any():
                yield station, times[window][present], values[present]
