"""Station readings, which go in and come out as frames with a station log's columns."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import polars as pl
from sqlalchemy import ColumnElement, Connection, delete, select

from verglas.store.rows import upsert
from verglas.store.schema import READING_NUMBERS, READING_WORDS, microseconds, readings

_TIME = pl.Datetime("us", "UTC")
_TYPES: dict[str, Any] = {
    "station": pl.String,
    "time": pl.Int64,
    **dict.fromkeys(READING_NUMBERS, pl.Float64),
    **dict.fromkeys((*READING_WORDS, "more"), pl.String),
}
_ROWS_AT_ONCE = 20_000
_SITES_AT_ONCE = 200


class Readings:
    """One row for each site and time."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def put(self, log: pl.DataFrame) -> None:
        """Add rows, or replace these columns of the rows with the same station and time."""
        if log.is_empty():
            return
        if further := [name for name in log.columns if name not in _TYPES]:
            log = log.with_columns(more=pl.struct(further).struct.json_encode()).drop(further)
        log = log.rename({"station": "site_id"}).with_columns(pl.col("time").dt.epoch("us"))
        # Straight to the driver: SQLAlchemy's work on each row would take longer than the database's.
        statement = upsert(self._connection, readings, log.columns).compile(
            self._connection, column_keys=log.columns
        )
        order = statement.positiontup
        rows: list[Any] = log.select(order).rows() if order else log.to_dicts()
        self._connection.exec_driver_sql(str(statement), rows)

    def matching(self, log: pl.DataFrame) -> pl.DataFrame:
        """The stored rows that have the station and time of a row of ``log``."""
        keys, parts = log.select("station", "time"), []
        # Day by day, so that one late reading does not fetch every site's rows since.
        for day in keys.with_columns(day=pl.col("time").dt.date()).partition_by("day"):
            span = day.select(first=pl.min("time"), last=pl.max("time")).row(0)
            for found in self.between(day["station"].unique().to_list(), *span):
                parts.append(found.join(keys, on=["station", "time"], how="semi"))
        return pl.concat([keys.clear(), *parts], how="diagonal")

    def between(
        self, sites: Sequence[str], since: datetime | None, until: datetime | None
    ) -> Iterator[pl.DataFrame]:
        """Rows in parts, each site's in time order, without the columns that a part has no value in."""
        span: list[ColumnElement[bool]] = [readings.c.time >= microseconds(since)] if since else []
        span += [readings.c.time <= microseconds(until)] if until else []
        for start in range(0, len(sites), _SITES_AT_ONCE):
            query = select(readings).where(
                readings.c.site_id.in_(sites[start : start + _SITES_AT_ONCE]), *span
            )
            # The driver's own tuples, since wrapping each row slows the start of a large network.
            with self._connection.execute(query.order_by(*readings.primary_key)) as result:
                while rows := result.cursor.fetchmany(_ROWS_AT_ONCE):
                    yield _frame(rows)

    def expire(self, sites: Sequence[str], before: datetime) -> None:
        """Remove the older readings of these sites."""
        old = readings.c.time < microseconds(before)
        self._connection.execute(delete(readings).where(readings.c.site_id.in_(sites), old))


def _frame(rows: Sequence[Any]) -> pl.DataFrame:
    frame = pl.DataFrame(rows, _TYPES, orient="row")
    frame = frame.select(column for column in frame if column.count())
    if "more" in frame.columns:
        further = [json.loads(text or "{}") for text in frame["more"]]
        names = sorted({name for row in further for name in row})
        frame = frame.drop("more").with_columns(
            pl.Series(name, [row.get(name) for row in further], pl.Float64) for name in names
        )
    return frame.with_columns(pl.col("time").cast(_TIME))
