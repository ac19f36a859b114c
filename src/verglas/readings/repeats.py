"""One row for each station and time, in order."""

import polars as pl

from verglas.readings.log_words import PRECIPITATION_TYPES, danger
from verglas.readings.measures import MEASURES, PRECIPITATION_TYPE, STATE
from verglas.readings.notes import Notes

_SAFE_MAXIMA = {measure.name for measure in MEASURES if measure.safe_side == "max"}


def sorted_once(frame: pl.DataFrame, notes: Notes) -> pl.DataFrame:
    """Sort by station and time, and merge the rows that share both.

    Each column keeps its value that makes ice likeliest, so the order of the rows does not count.
    """
    names = frame["station"].unique().sort()
    station = frame["station"].cast(pl.Enum(names)).to_physical()
    keys = pl.DataFrame({"station": station, "time": frame["time"].to_physical()}).with_row_index("row")
    keys = keys.sort("station", "time")
    repeats = (pl.col("station") == pl.col("station").shift()) & (pl.col("time") == pl.col("time").shift())
    is_repeat = keys.select(repeats.fill_null(False)).to_series()
    once = frame.rechunk()[keys["row"].filter(~is_repeat)]
    if not is_repeat.any():
        return once

    is_involved = is_repeat | is_repeat.shift(-1, fill_value=False)
    slot = ((~is_repeat).cum_sum() - 1).filter(is_involved).alias("slot")
    rows = frame[keys["row"].filter(is_involved)].drop("station", "time")
    values = rows.columns
    rows = rows.with_columns(slot)
    if STATE.name in values:
        rows = rows.with_columns(danger=danger(rows[STATE.name]))
    differs = pl.any_horizontal(pl.col(name).min() != pl.col(name).max() for name in values)
    merged = rows.group_by("slot").agg(*map(_safest, values), differs=differs).sort("slot")
    conflicts = merged.filter("differs")
    notes.count("Repeats of a station and time, counted once", int(is_repeat.sum()))
    if conflicts.height:
        station_name, time = once.select("station", "time").row(conflicts["slot"][0])
        what = "Repeats with different values, of which the likeliest to ice was kept"
        notes.count(what, conflicts.height, f"{station_name} at {time.isoformat()}")
    changed = merged.filter(
        pl.any_horizontal(merged[name].ne_missing(once[name].gather(merged["slot"])) for name in values)
    )
    return once.with_columns(once[name].scatter(changed["slot"], changed[name]) for name in values)


def _safest(name: str) -> pl.Expr:
    column = pl.col(name)
    if name == STATE.name:
        return column.sort_by("danger", name).last()
    if name == PRECIPITATION_TYPE.name:
        return column.cast(pl.Enum(PRECIPITATION_TYPES)).max().cast(pl.String)
    return column.max() if name in _SAFE_MAXIMA else column.min()
