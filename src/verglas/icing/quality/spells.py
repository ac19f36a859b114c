"""Flags gathered into spells that a technician can act on."""

import polars as pl

from verglas.icing.arrays import TIME, floats, instants
from verglas.icing.quality.checks import one_clock, run_starts
from verglas.icing.quality.flags import Check, Flags
from verglas.icing.series import station_bounds

_SCHEMA = pl.Schema(
    {
        "station": pl.String(),
        "variable": pl.String(),
        "check": pl.String(),
        "start": TIME,
        "end": TIME,
        "flagged": pl.UInt32(),
        "lowest": pl.Float64(),
        "highest": pl.Float64(),
    }
)
_CHECK_NAMES = {check.value: check.name.lower() for check in Check}


def spells(flags: Flags) -> pl.DataFrame:
    """One row for each unbroken spell in which a variable failed one check.

    A stuck spell starts where the value stopped changing, which is hours before its first flag.
    """
    parts = [_SCHEMA.to_frame()]
    for variable, failed in flags.failed.items():
        if not failed.any():
            continue
        readings = flags.log.select(
            "station", "time", value=pl.Series(floats(flags.log, variable)), check=pl.Series(failed)
        ).filter(pl.col("value").is_not_nan())
        clock = one_clock(instants(readings["time"]), station_bounds(readings))
        steady_since = run_starts(clock, readings["value"].to_numpy())
        parts.append(
            readings.with_columns(
                spell=pl.struct("station", "check").rle_id(),
                start=pl.when(pl.col("check") == Check.STUCK.value)
                .then(readings["time"].gather(steady_since))
                .otherwise("time"),
            )
            .filter(pl.col("check") != Check.PASSED.value)
            .group_by("spell")
            .agg(
                pl.first("station"),
                variable=pl.lit(variable),
                check=pl.first("check").replace_strict(_CHECK_NAMES),
                start=pl.min("start"),
                end=pl.max("time"),
                flagged=pl.len(),
                lowest=pl.min("value"),
                highest=pl.max("value"),
            )
            .drop("spell")
        )
    return pl.concat(parts).sort("station", "start", "variable", "check", "end")
