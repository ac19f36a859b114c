"""The arguments that the icing commands share, and the reading of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from verglas.cli.messages import say

if TYPE_CHECKING:
    import polars as pl

    from verglas.readings import ReadOptions

LogsArgument = Annotated[
    list[str], typer.Argument(metavar="LOG...", help="Station logs: files, folders, or - for standard input.")
]
StationsOption = Annotated[
    Path | None, typer.Option("--stations", metavar="FILE", help="A table of names and coordinates.")
]
ModelOption = Annotated[
    Path | None,
    typer.Option("--model", metavar="M", help="A model from `icing train`, in place of the default."),
]


@dataclass(frozen=True)
class Inputs:
    """A log, its stations table if there is one, and the zone in which times are read and printed."""

    log: "pl.DataFrame"
    stations: "pl.DataFrame | None"
    zone: str
    clock: "ReadOptions"
    """How times are read in the further tables: as in the log."""


def read_inputs(logs: list[str], stations: Path | None, options: "ReadOptions") -> Inputs:
    """Read the tables, and say what was understood."""
    from verglas.readings import ReadOptions, read_station_log, read_stations

    table = read_stations(stations) if stations else None
    log = read_station_log(logs, options, stations=table.frame if table else None)
    say(*log.notes)
    own_zone = None if log.zone == "UTC" else log.zone
    clock = ReadOptions(timezone=options.timezone or own_zone, date_order=options.date_order)
    if table is None:
        return Inputs(log.frame, None, log.zone, clock)
    say(*table.notes)
    logged, listed = set(log.frame["station"].unique()), set(table.frame["station"])
    if unlisted := logged - listed:
        say(f"Not in {stations}, so without a name or coordinates from it: {some(unlisted)}.")
    if silent := listed - logged:
        say(f"In {stations} but not in the log, so left out: {some(silent)}.")
    return Inputs(log.frame, table.frame, log.zone, clock)


def some(names: set[str], most: int = 6) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(sorted(names)[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
