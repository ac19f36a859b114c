"""What each variable may do."""

import re
from dataclasses import dataclass

_SURFACE_SENSOR = re.compile(r"surface_temp(_\d+)?_c")


@dataclass(frozen=True)
class Limits:
    """A check whose field is ``None`` does not apply to the variable."""

    lowest: float
    highest: float
    step: tuple[float, float] | None = None
    """The change allowed at once, and the further change allowed per hour between readings."""
    steady_outside: tuple[float, float] | None = None
    """The stuck check applies strictly between these: calm and saturated air do last for hours."""
    neighbour_floor: float | None = None


_ANY = (-float("inf"), float("inf"))
_LIMITS = {
    "surface_temp_c": Limits(-55, 80, step=(5, 10), steady_outside=_ANY, neighbour_floor=10),
    "air_temp_c": Limits(-60, 55, step=(5, 6), steady_outside=_ANY, neighbour_floor=3.5),
    "dew_point_c": Limits(-65, 36, step=(7, 8), steady_outside=_ANY, neighbour_floor=7),
    "subsurface_temp_c": Limits(-50, 65, step=(5, 6)),
    "freezing_point_c": Limits(-40, 1),
    "humidity_pct": Limits(1, 105, steady_outside=(0, 90)),
    "wind_speed_ms": Limits(0, 75, steady_outside=(0.5, 75)),
    "wind_direction_deg": Limits(0, 360),
    "precipitation_mm_h": Limits(0, 300),
    "snowfall_mm_h": Limits(0, 100),
    "water_film_mm": Limits(0, 50),
    "radiation_wm2": Limits(-30, 1600),
    "longwave_wm2": Limits(60, 600),
    "cloud_cover_pct": Limits(0, 100),
    "pressure_hpa": Limits(500, 1100),
}


def surface_sensors(columns: list[str]) -> list[str]:
    """The columns that hold a surface temperature."""
    return [column for column in columns if _SURFACE_SENSOR.fullmatch(column)]


def limits_of(columns: list[str]) -> dict[str, Limits]:
    """The limits of each column that has some."""
    surfaces = dict.fromkeys(surface_sensors(columns), _LIMITS["surface_temp_c"])
    return surfaces | {column: _LIMITS[column] for column in columns if column in _LIMITS}
