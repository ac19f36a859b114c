"""The readings that the forecast looks back on, in memory and in order."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from threading import Lock

import polars as pl

from verglas.icing.arrays import instant
from verglas.icing.forecasting import HISTORY, since

SPAN = timedelta(microseconds=HISTORY)
_KEY = "key"
_MOST_ROWS = 1_500_000
_SLACK = 1.1
_IN_FULL, _BY_THE_MINUTE = timedelta(minutes=2), timedelta(hours=12)


class Window:
    """Any thread may ``add``. One at a time may call the rest."""

    def __init__(self, sites: Iterable[str]) -> None:
        self._sites = pl.Enum(sorted(sites))
        self._frame = pl.DataFrame(
            schema={
                "station": pl.String,
                "time": pl.Datetime("us", "UTC"),
                "surface_temp_c": pl.Float64,
                _KEY: pl.Int128,
            }
        )
        self._arrivals: list[pl.DataFrame] = []
        self._lock = Lock()
        self._thin_at = _MOST_ROWS
        self._trimmed_at: datetime | None = None

    @property
    def log(self) -> pl.DataFrame:
        """By station and time."""
        return self._frame.drop(_KEY)

    @property
    def waiting(self) -> int:
        """How many rows have yet to be settled."""
        return sum(part.height for part in self._arrivals)

    def add(self, log: pl.DataFrame) -> None:
        """Take rows of known sites, in any order. One replaces the row with its station and time."""
        if log.height:
            station = pl.col("station").cast(self._sites).to_physical().cast(pl.Int128)
            keyed = log.with_columns((station * 2**62 + pl.col("time").dt.epoch("us")).alias(_KEY))
            with self._lock:
                self._arrivals.append(keyed)

    def settle(self, now: datetime) -> set[str]:
        """Put the rows whose time has come in their places, and name their sites."""
        with self._lock:
            if not self._arrivals:
                return set()
            arrived = pl.concat(self._arrivals, how="diagonal")
            is_due = arrived["time"].dt.epoch("us") <= instant(now)
            self._arrivals = [] if is_due.all() else [arrived.filter(~is_due)]
        new = arrived.filter(is_due).unique(_KEY, keep="last").sort(_KEY)
        if new.is_empty():
            return set()
        both = pl.concat([self._frame.clear(), new], how="diagonal")
        old = pl.concat([both.clear(), self._frame], how="diagonal")
        replaced = old[_KEY].is_in(both[_KEY].implode())
        self._frame = (old.filter(~replaced) if replaced.any() else old).merge_sorted(both, _KEY).rechunk()
        self._shrink(now)
        return set(new["station"].unique())

    def _shrink(self, now: datetime) -> None:
        if self._trimmed_at is None or now - self._trimmed_at > timedelta(hours=1):
            self._frame, self._trimmed_at = since(self._frame, instant(now - SPAN)), now
        if self._frame.height > self._thin_at:
            self._frame = _thinned(self._frame, now)
            self._thin_at = max(_MOST_ROWS, int(self._frame.height * _SLACK))


def _thinned(frame: pl.DataFrame, now: datetime) -> pl.DataFrame:
    """The last reading of each minute, and after 12 hours of each quarter, which is the forecast's step."""
    time = pl.col("time")
    slot = (
        pl.when(time > now - _IN_FULL)
        .then(time)
        .when(time > now - _BY_THE_MINUTE)
        .then(time.dt.truncate("1m"))
        .otherwise(time.dt.truncate("15m"))
    )
    # Where a station sends its surface temperature in rows of its own, both kinds of row are kept.
    kind = pl.struct("station", slot.alias("slot"), pl.col("surface_temp_c").is_null().alias("bare"))
    return frame.filter(kind.is_last_distinct())
