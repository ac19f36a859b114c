"""Open-Meteo's and MET Norway's replies, from decoded JSON to a weather frame.

In a frame, as in a station log, precipitation is the mean rate since the row before, and the rest is the
value at the row's time.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from verglas.errors import VerglasError
from verglas.icing.arrays import TIME

# unit: (scale, zero)
_CELSIUS = {"°C": (1, 0), "°F": (5 / 9, 32)}
_PERCENT, _FLUX = {"%": (1, 0)}, {"W/m²": (1, 0)}
_SPEED = {"m/s": (1, 0), "km/h": (1 / 3.6, 0), "mp/h": (0.44704, 0), "mph": (0.44704, 0), "kn": (0.514444, 0)}
_WATER = {"mm": (1, 0), "inch": (25.4, 0)}
# Open-Meteo counts 7 cm of snow for 10 mm of water.
_SNOW = {"cm": (1 / 0.7, 0), "inch": (2.54 / 0.7, 0)}
_OPEN_METEO: dict[str, tuple[str, dict[str, Any]]] = {
    "temperature_2m": ("air_temp_c", _CELSIUS),
    "dew_point_2m": ("dew_point_c", _CELSIUS),
    "dewpoint_2m": ("dew_point_c", _CELSIUS),
    "relative_humidity_2m": ("humidity_pct", _PERCENT),
    "relativehumidity_2m": ("humidity_pct", _PERCENT),
    "wind_speed_10m": ("wind_speed_ms", _SPEED),
    "windspeed_10m": ("wind_speed_ms", _SPEED),
    "precipitation": ("precipitation_mm_h", _WATER),
    "rain": ("rain", _WATER),
    "showers": ("showers", _WATER),
    "snowfall": ("snowfall_mm_h", _SNOW),
    "cloud_cover": ("cloud_cover_pct", _PERCENT),
    "cloudcover": ("cloud_cover_pct", _PERCENT),
    "shortwave_radiation": ("mean_radiation", _FLUX),
    "shortwave_radiation_instant": ("radiation_wm2", _FLUX),
}
_WMO_CODES = {
    **dict.fromkeys((51, 53, 55, 61, 63, 65, 80, 81, 82), "rain"),
    **dict.fromkeys((56, 57, 66, 67), "freezing_rain"),
    **dict.fromkeys((71, 73, 75, 77, 85, 86), "snow"),
}
_MALFORMED = LookupError, TypeError, ValueError, AttributeError, ArithmeticError, pl.exceptions.PolarsError
_MET_NORWAY = {
    "air_temperature": "air_temp_c",
    "dew_point_temperature": "dew_point_c",
    "relative_humidity": "humidity_pct",
    "wind_speed": "wind_speed_ms",
    "cloud_area_fraction": "cloud_cover_pct",
}


def from_open_meteo(reply: dict[str, Any] | list[dict[str, Any]]) -> pl.DataFrame:
    """The hourly forecast of a reply, or of a list of them for several places, in any of its units."""
    with _as_reply_of("Open-Meteo"):
        replies = reply if isinstance(reply, list) else [reply]
        return pl.concat(map(_open_meteo_place, replies), how="diagonal")


def from_met_norway(reply: dict[str, Any]) -> pl.DataFrame:
    """A Locationforecast 2.0 reply, compact or complete."""
    with _as_reply_of("MET Norway"):
        steps = reply["properties"]["timeseries"]
        longitude, latitude = reply["geometry"]["coordinates"][:2]
        instants = [step["data"]["instant"]["details"] for step in steps]
        rates, kinds = zip(*(_following(step["data"]) for step in steps), strict=True)
        return pl.DataFrame(
            [
                pl.Series("time", [step["time"] for step in steps])
                .str.to_datetime(time_zone="UTC")
                .cast(TIME),
                *(_numbers(ours, [at.get(name) for at in instants]) for name, ours in _MET_NORWAY.items()),
                # MET Norway gives what falls after a row's time, so it belongs to the next row.
                _numbers("precipitation_mm_h", list(rates)).shift(),
                pl.Series("precipitation_type", kinds, pl.String).shift(),
            ]
        ).with_columns(latitude=float(latitude), longitude=float(longitude))


@contextmanager
def _as_reply_of(service: str) -> Iterator[None]:
    try:
        yield
    except _MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        if isinstance(error, TypeError | AttributeError):
            cause = "a part of it has the wrong form"
        raise VerglasError(
            f"not a whole hourly forecast from {service} ({cause}). Fetch it again."
        ) from error


def _numbers(name: str, values: list[Any]) -> pl.Series:
    return pl.Series(name, values, pl.Float64, strict=False)


def _open_meteo_place(reply: dict[str, Any]) -> pl.DataFrame:
    if reply.get("error"):
        raise VerglasError(f"Open-Meteo refused the request: {reply.get('reason')}. Mend it and fetch again.")
    hourly, units = reply["hourly"], reply["hourly_units"]
    times = pl.Series("time", hourly["time"])
    # Clock times keep the reply's one offset, even across a clock change. Unix times are UTC.
    if times.dtype == pl.String:
        times = times.str.to_datetime("%Y-%m-%dT%H:%M").dt.epoch("s") - reply["utc_offset_seconds"]
    columns = {"time": (times * 1_000_000).cast(TIME)}
    for name, (ours, known_units) in _OPEN_METEO.items():
        values = _numbers(ours, hourly.get(name, []))
        if values.count():
            if units[name] not in known_units:
                raise VerglasError(
                    f"Open-Meteo's {name} is in '{units[name]}'. Ask for it in {' or '.join(known_units)}."
                )
            scale, zero = known_units[units[name]]
            columns[ours] = (values - zero) * scale
    if "air_temp_c" not in columns:
        raise VerglasError("Open-Meteo's reply has no air temperature. Ask for hourly=temperature_2m too.")
    if "weather_code" in hourly:
        codes = pl.Series(hourly["weather_code"], dtype=pl.Int64, strict=False)
        columns["precipitation_type"] = codes.replace_strict(_WMO_CODES, default=None)
    if (means := columns.pop("mean_radiation", None)) is not None:
        # The means of the hours before and after a time have that time as their middle.
        columns.setdefault("radiation_wm2", (means + means.shift(-1).fill_null(means)) / 2)
    rain, showers = columns.pop("rain", None), columns.pop("showers", 0)
    if rain is not None and "snowfall_mm_h" in columns:
        columns.setdefault("precipitation_mm_h", rain + showers + columns["snowfall_mm_h"])
    return pl.DataFrame(columns).with_columns(
        latitude=float(reply["latitude"]), longitude=float(reply["longitude"])
    )


def _following(data: dict[str, Any]) -> tuple[float | None, str | None]:
    """The rate and kind of precipitation in the shortest period that follows a step."""
    for period, hours in (("next_1_hours", 1), ("next_6_hours", 6)):
        if (amount := data.get(period, {}).get("details", {}).get("precipitation_amount")) is not None:
            symbol = data[period].get("summary", {}).get("symbol_code", "")
            return amount / hours, next((kind for kind in ("sleet", "snow", "rain") if kind in symbol), None)
    return None, None
