"""A weather frame made ready for use, and which part of it serves each station."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from verglas.earth import great_circle_km
from verglas.errors import VerglasError
from verglas.icing.arrays import HOUR, TIME, Floats, Integers, floats, instants
from verglas.icing.humidity import dew_point
from verglas.icing.places import Places

FURTHEST_KM = 50
_NEAR_KM = 10
_PLACE = ["latitude", "longitude"]
# Nothing else is read from a weather frame: above all, no surface temperature.
POSSIBLE = {
    "air_temp_c": (-70, 60),
    "dew_point_c": (-80, 40),
    "humidity_pct": (1, 105),
    "wind_speed_ms": (0, 75),
    "precipitation_mm_h": (0, 200),
    "snowfall_mm_h": (0, 200),
    "radiation_wm2": (-20, 1500),
    "longwave_wm2": (60, 600),
    "cloud_cover_pct": (0, 100),
}
_LEAST_MM_H = 0.1
_SNOW_SHARES = {"rain": 0.0, "freezing_rain": 0.0, "sleet": 0.5, "snow": 1.0}


@dataclass(frozen=True)
class Sources:
    """The frame's rows by source and time. The other fields have a value for each station of the log."""

    frame: pl.DataFrame
    times: Integers
    first_row: Integers
    end_row: Integers
    """Equal to ``first_row`` where no source serves the station."""
    latitude: Floats
    longitude: Floats
    """The station's own, or else its source's."""
    remarks: list[str | None]
    """Why a station has no source, or what is doubtful about the one it has."""

    @classmethod
    def of(cls, weather: pl.DataFrame, places: Places) -> "Sources":
        """A station takes the rows that name it; else those of the nearest place; else those for all."""
        frame = _screened(weather)
        place = pl.when(pl.col("station").is_null()).then(pl.col(_PLACE)).name.prefix("at_")
        keys = ["station", "at_latitude", "at_longitude"]
        frame = frame.with_columns(place).sort(*keys, "time", maintain_order=True)
        repeated = pl.all_horizontal(pl.col(key).eq_missing(pl.col(key).shift(-1)) for key in (*keys, "time"))
        frame = frame.filter(~repeated)
        sources = (
            frame.with_row_index()
            .group_by(keys, maintain_order=True)
            .agg(pl.col(_PLACE).drop_nulls().first(), first=pl.first("index"), end=pl.last("index") + 1)
        )
        chosen, remarks = _choose(sources, places)

        def taken(column: str, otherwise: float) -> Floats:
            return np.append(floats(sources, column), otherwise)[chosen]

        return cls(
            frame,
            instants(frame["time"]),
            taken("first", 0).astype(np.int64),
            taken("end", 0).astype(np.int64),
            np.where(np.isnan(places.latitude), taken("latitude", np.nan), places.latitude),
            np.where(np.isnan(places.longitude), taken("longitude", np.nan), places.longitude),
            remarks,
        )

    def why_unusable(self, station: int, issued: int) -> str:
        """In words, for a station that the weather does not serve at this time."""
        rows = slice(self.first_row[station], self.end_row[station])
        if rows.start == rows.stop:
            return f"{self.remarks[station]}"
        times = self.times[rows][np.isfinite(floats(self.frame[rows], "air_temp_c"))]
        if not len(times):
            return "the weather has no air temperature for this station, or none that is possible in °C"
        if times[-1] <= issued:
            return f"the weather is stale: it ended {(issued - times[-1]) / HOUR:.0f} h before the issue time"
        if times[-1] < issued + HOUR:
            return "the weather ends within the hour"
        return f"the weather has nothing for the next {(times[times > issued][0] - issued) / HOUR:.0f} h"


def _screened(weather: pl.DataFrame) -> pl.DataFrame:
    """The columns that are used, all present, with impossible values missing."""
    if getattr(weather.schema.get("time"), "time_zone", None) is None:
        raise VerglasError("The weather needs a time column with a zone. Read it with read_weather.")

    def column(name: str, dtype: type[pl.DataType] = pl.Float64) -> pl.Expr:
        return (pl.col(name) if name in weather.columns else pl.lit(None)).cast(dtype).alias(name)

    frame = weather.drop_nulls("time").select(
        pl.col("time").cast(TIME),
        column("station", pl.String),
        column("precipitation_type", pl.String),
        *(column(axis).fill_nan(None) for axis in _PLACE),
        *(pl.when(column(name).is_between(*limits)).then(column(name)) for name, limits in POSSIBLE.items()),
    )
    computed = pl.Series(dew_point(floats(frame, "air_temp_c"), floats(frame, "humidity_pct")))
    snow_share = pl.col("precipitation_type").replace_strict(_SNOW_SHARES, default=None)
    kind, rate = pl.col("precipitation_type"), pl.col("precipitation_mm_h")
    # Freezing drizzle glazes a road with amounts that a forecast rounds to nothing.
    unmeasured = (kind == "freezing_rain") | snow_share.is_not_null() & rate.is_null()
    frame = frame.with_columns(
        pl.when(unmeasured)
        .then(pl.max_horizontal(rate, _LEAST_MM_H))
        .otherwise(rate)
        .alias("precipitation_mm_h")
    )
    return frame.with_columns(
        pl.col("dew_point_c").fill_null(computed.fill_nan(None)),
        pl.col("snowfall_mm_h").fill_null(snow_share * pl.col("precipitation_mm_h")),
    )


def _choose(sources: pl.DataFrame, places: Places) -> tuple[Integers, list[str | None]]:
    """Each station's source, or -1, and the remark on it."""
    named = {name: index for index, name in enumerate(sources["station"]) if name is not None}
    latitude, longitude = floats(sources, "latitude"), floats(sources, "longitude")
    unnamed, placed = sources["station"].is_null().to_numpy(), np.isfinite(latitude + longitude)
    spots, for_all = np.flatnonzero(unnamed & placed), np.flatnonzero(unnamed & ~placed)

    def choice(name: str, north: float, east: float) -> tuple[int, str | None]:
        if name in named and not (placed[named[name]] and np.isfinite(north + east)):
            return named[name], None
        candidates = np.array([named[name]]) if name in named else spots
        refusal = "the weather has no rows for this station"
        if len(candidates) and np.isfinite(north + east):
            km = great_circle_km(north, east, latitude[candidates], longitude[candidates])
            refusal = f"the weather is for a place {km.min():,.0f} km away"
            if km.min() <= FURTHEST_KM:
                return candidates[km.argmin()], refusal if km.min() > _NEAR_KM else None
        elif len(candidates) == 1:
            spot = f"{latitude[spots[0]]:.2f}, {longitude[spots[0]]:.2f}"
            return spots[0], f"the weather is for {spot}, and the station has no coordinates to check that by"
        elif len(candidates):
            refusal = "the weather is for several places, and the station has no coordinates"
        return (for_all[0], None) if len(for_all) else (-1, refusal)

    choices = list(map(choice, places.station, places.latitude, places.longitude))
    return np.array([source for source, _ in choices]), [remark for _, remark in choices]
