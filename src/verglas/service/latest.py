"""What each station last said, as the board and the fusion need it."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import polars as pl

from verglas.network.terms import Source
from verglas.surface import KNOWN_STATES, Evidence, State

_WORD_LASTS = timedelta(minutes=45)
_RECENT_TYPES = {
    **dict.fromkeys(("air_temp_c", "dew_point_c", "state", "moist", "film_froze"), pl.Float64),
    "surface_state": pl.String,
}


def latest_values(recent: pl.DataFrame) -> pl.DataFrame:
    """Each station's last values with their times, and the rhythm of its surface temperature."""
    recent = recent.with_columns(
        pl.lit(None, kind).alias(name) for name, kind in _RECENT_TYPES.items() if name not in recent.columns
    )
    time, measured = pl.col("time"), pl.col("surface_temp_c").is_not_null()
    # A word that is not understood counts as the last word, or an older "dry" would outlast it.
    worded = pl.col("surface_state").is_not_null() | pl.col("state").is_not_null()
    told = worded | pl.col("moist").is_not_null()
    # A film of nothing, sent in a row of its own, does not take back the word before it.
    current = worded & (time.filter(told).last() - time <= _WORD_LASTS)
    return recent.group_by("station").agg(
        *(pl.col(name).drop_nulls().last() for name in ("air_temp_c", "dew_point_c")),
        *(
            time.filter(pl.col(name).is_not_null()).last().alias(f"{name}_at")
            for name in ("air_temp_c", "dew_point_c")
        ),
        pl.col("moist", "film_froze").filter(told).last(),
        pl.col("surface_state").filter(current).last(),
        position=pl.col("state").filter(current).last(),
        told_at=time.filter(told).last(),
        heard_at=time.last(),
        observed_at=time.filter(measured).last(),
        rhythm=time.filter(measured).diff().tail(5).median(),
    )


def surface_evidence(row: Mapping[str, Any]) -> Evidence | None:
    """The surface state in a row of ``latest_values``."""
    time, word = row["told_at"], row["surface_state"]
    if time is None:
        reason = "reports no surface state"
        return row["heard_at"] and Evidence(Source.STATION, row["heard_at"], State.UNKNOWN, reason=reason)
    tells: tuple[State, ...]
    if row["position"] is not None:
        state, tells = KNOWN_STATES[int(row["position"])], KNOWN_STATES
        if state is State.DRY and row["moist"]:
            state, word = State.WET, f"{word}, but it measures a water film"
    elif row["film_froze"] and not word:
        return Evidence(Source.STATION, time, State.UNKNOWN, reason="its water film vanished in a frost")
    elif row["moist"] or (row["moist"] is not None and not word):
        state, tells, word = State.WET if row["moist"] else State.DRY, KNOWN_STATES[:2], "by its water film"
    else:
        return Evidence(
            Source.STATION, time, State.UNKNOWN, reason=f"reports '{word}', which is no known state"
        )
    chances = {each: float(each is state) for each in tells}
    return Evidence(Source.STATION, time, state, chances, "" if word == state else word)
