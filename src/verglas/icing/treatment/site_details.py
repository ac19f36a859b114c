"""The stations table's optional columns: bridge or road, and call-out and route time."""

from pathlib import Path

import polars as pl

from verglas.errors import VerglasError
from verglas.readings import Column, read_table
from verglas.readings.stations import STATION_IDS, STATION_NAMES

_COLUMNS = (
    Column("station", "text", (*STATION_IDS, "id", *STATION_NAMES, "name"), required=True),
    Column("bridge", "text", ("is_bridge",)),
    Column("callout_min", "number", ("call_out_min",)),
    Column("route_min", "number"),
)
_IS_BRIDGE = dict.fromkeys(("yes", "y", "true", "1", "1.0", "x", "bridge"), True) | dict.fromkeys(
    ("no", "n", "false", "0", "0.0", "road"), False
)


def with_site_details(stations: pl.DataFrame, path: str | Path) -> pl.DataFrame:
    """Add those of ``bridge``, ``callout_min`` and ``route_min`` that the stations file has."""
    details = read_table(path, _COLUMNS).frame.unique("station", keep="first", maintain_order=True)

    def refuse(wrong: pl.Series, mend: str) -> None:
        if wrong.any():
            row = details.row(wrong.arg_true()[0], named=True)
            raise VerglasError(
                f"{path}: station '{row['station']}' has {wrong.name} '{row[wrong.name]}'. {mend}"
            )

    for name in {"callout_min", "route_min"} & set(details.columns):
        refuse(~details[name].is_between(0, 24 * 60), "Give 0 to 1440 minutes.")
    if "bridge" in details.columns:
        words = details["bridge"].str.to_lowercase()
        refuse(~words.is_in(list(_IS_BRIDGE)), "Write yes or no.")
        details = details.with_columns(words.replace_strict(_IS_BRIDGE, default=False))
    added = [name for name in details.columns if name not in stations.columns]
    return stations.join(details.select("station", *added), on="station", how="left", maintain_order="left")
