"""One row for each station and time, in order."""

import polars as pl

from verglas.readings.log_words import PRECIPITATION_TYPES, danger
from verglas.readings.measures import MEASURES, PRECIPITATION_TYPE, STATE
from verglas.readings.notes import Notes

_SAFE_MAXIMA = {measure.name for measure in MEASURES if measure.safe_side == "max"}


def sorted_once(frame: pl.DataFrame, zone: str, notes: Notes) -> pl.DataFrame:
    """Sort by station and time, and merge the rows that share both.

    Each column keeps its value that makes ice likeliest, so the order of the rows does not count.
    """
    keys = _sort_keys(frame)
    order = keys.arg_sort()
    keys = keys.gather(order)
    is_repeat = (keys == keys.shift()).fill_null(False)
    if not is_repeat.any():
        return frame.select(pl.all().gather(order))

    is_involved = is_repeat | is_repeat.shift(-1, fill_value=False)
    slot = ((~is_repeat).cum_sum() - 1).filter(is_involved)
    rows = frame[order.filter(is_involved)].with_columns(slot=slot)
    if STATE.name in frame.columns:
        rows = rows.with_columns(danger=danger(rows[STATE.name]))
    differs = pl.any_horizontal(pl.col(name).min() != pl.col(name).max() for name in frame.columns)
    merged = rows.group_by("slot").agg(*map(_safest, frame.columns), differs=differs).sort("slot")

    notes.count("Repeats of a station and time, counted once", int(is_repeat.sum()))
    if (conflicts := merged.filter("differs")).height:
        time = conflicts["time"].dt.convert_time_zone(zone)[0].isoformat()
        what = "Repeats with different values, of which the likeliest to ice was kept"
        notes.count(what, conflicts.height, f"{conflicts['station'][0]} at {time}")
    appended = pl.int_range(frame.height, frame.height + merged.height, dtype=order.dtype, eager=True)
    kept = order.filter(~is_repeat).scatter(merged["slot"], appended)
    return pl.concat([frame, merged[frame.columns]]).select(pl.all().gather(kept))


def _sort_keys(frame: pl.DataFrame) -> pl.Series:
    """One integer for each station and time, which sorts several times faster than the pair."""
    names = frame["station"].unique().sort()
    station = frame["station"].cast(pl.Enum(names)).to_physical()
    time = frame["time"].to_physical()
    start, end = time.to_frame().select(start=pl.all().min(), end=pl.all().max()).row(0)
    width = pl.Int64 if (end - start + 1) * names.len() < 2**63 else pl.Int128
    return (station.cast(width) * (end - start + 1) + (time - start)).rechunk()


def _safest(name: str) -> pl.Expr:
    column = pl.col(name)
    if name == STATE.name:
        return column.sort_by("danger", name).last()
    if name == PRECIPITATION_TYPE.name:
        return column.cast(pl.Enum(PRECIPITATION_TYPES)).max().cast(pl.String)
    return column.max() if name in _SAFE_MAXIMA else column.min()
