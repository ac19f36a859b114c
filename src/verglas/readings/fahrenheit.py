"""What can betray Fahrenheit in temperatures that state no unit and are low enough to pass for Celsius."""

import re
from collections.abc import Iterable

import polars as pl

from verglas.readings import measures
from verglas.readings.log_words import precipitation_type
from verglas.readings.texts import states, translated
from verglas.readings.units import Unit
from verglas.surface import State

_AMERICAN_ZONE = re.compile(r"America/|US/|Canada/|Pacific/Honolulu|[ECMP]ST|Etc/GMT\+([4-9]|10)")
_AMERICAN_TIME = re.compile(r"(?:\d:\d\d.*-(?:0[4-9]|10):?[03]0|[AP]M|[ECMP][SD]T)$")
_CUSTOMARY = ("°F", "mph", "in/h", "inches", "inches a step", "inHg", "mil")
_SURFACE, _AIR, _DEW = measures.SURFACE.name, measures.AIR.name, measures.DEW_POINT.name
_FEWEST_ROWS = 3
# By chance, five in nine tenths fit the grid: this many all do in one log of 100,000.
_FEWEST_ON_GRID = 20
# Dew point depression over -ln(humidity): 11 to 16 in winter in °C, and 19 or more in °F.
_WIDEST_CELSIUS_DEPRESSION = 18


def points_to_america(frame: pl.DataFrame, zone: str | None, units: Iterable[Unit]) -> bool:
    """By the zone, the way times are written, or the other columns' units."""
    return (
        _AMERICAN_ZONE.match(zone or "") is not None
        or _AMERICAN_TIME.search(str(frame["time"].first(ignore_nulls=True))) is not None
        or any(unit.label in _CUSTOMARY for unit in units)
    )


def lies_in_america(places: pl.DataFrame | None) -> bool:
    """Whether any of a table's coordinates is in North America."""
    if places is None or not {"latitude", "longitude"} <= set(places.columns):
        return False
    inside = pl.col("latitude").is_between(20, 85) & pl.col("longitude").is_between(-180, -52)
    return bool(places.select(inside.any()).item())


def values_betray_fahrenheit(frame: pl.DataFrame, name: str) -> bool:
    """For a column of a log in which no temperature has a known unit."""
    signs = (_freezes_above_zero, _is_icy_when_warm, _snows_when_warm, _has_hot_ground, _has_wide_depression)
    return _is_converted_from_tenths(frame[name]) or any(sign(frame) for sign in signs)


def _is_converted_from_tenths(values: pl.Series) -> bool:
    """Most sensors measure in 0.1 °C, which leaves steps of 0.18 °F, whatever is rounded afterwards."""
    distinct = values.drop_nulls().unique()
    nearest = ((distinct - 32) / 0.18).round() * 0.18 + 32
    return len(distinct) >= _FEWEST_ON_GRID and any(
        ((nearest.round(decimals) - distinct).abs() < 1e-4).all() for decimals in (1, 2)
    )


def _freezes_above_zero(frame: pl.DataFrame) -> bool:
    name = measures.FREEZING_POINT.name
    return name in frame.columns and _mostly(frame[name].is_between(5, 33))


def _is_icy_when_warm(frame: pl.DataFrame) -> bool:
    if not {_SURFACE, measures.STATE.name} <= set(frame.columns):
        return False
    words = frame.filter(pl.col(_SURFACE) > 3)[measures.STATE.name].cast(pl.String)
    return _mostly(states(words).is_in([State.ICE.value, State.SNOW.value]))


def _snows_when_warm(frame: pl.DataFrame) -> bool:
    name = measures.PRECIPITATION_TYPE.name
    if not {_AIR, name} <= set(frame.columns):
        return False
    kinds = translated(frame.filter(pl.col(_AIR) > 5)[name].cast(pl.String), precipitation_type)
    return _mostly(kinds.filter(kinds != "none") == "snow")


def _has_hot_ground(frame: pl.DataFrame) -> bool:
    """Ground that is freezing reads near 32 in Fahrenheit. In Celsius, no cold road lies on such ground."""
    name = measures.SUBSURFACE.name
    return name in frame.columns and _mostly(frame[name].is_between(20, 60))


def _has_wide_depression(frame: pl.DataFrame) -> bool:
    if not {_AIR, _DEW, measures.HUMIDITY.name} <= set(frame.columns):
        return False
    humidity = pl.col(measures.HUMIDITY.name)
    ratio = (pl.col(_AIR) - pl.col(_DEW)) / -(humidity / 100).log()
    # Nearer saturation, rounding swamps the depression.
    dry_enough = frame.filter(humidity.is_between(20, 93))
    return _mostly(dry_enough.select(ratio > _WIDEST_CELSIUS_DEPRESSION).to_series())


def _mostly(holds: pl.Series) -> bool:
    return holds.sum() >= max(_FEWEST_ROWS, 0.75 * holds.count())
