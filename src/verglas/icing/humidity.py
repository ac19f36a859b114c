"""Dew point and frost point, by the Magnus formula with Sonntag's (1990) constants: -45 to 60 °C."""

import numpy as np

from verglas.icing.arrays import Floats

_WATER_SLOPE, _WATER_OFFSET_C = 17.62, 243.12
_ICE_SLOPE, _ICE_OFFSET_C = 22.46, 272.62


def dew_point(air_temp_c: Floats, humidity_pct: Floats) -> Floats:
    """The dew point in °C of air with this relative humidity over water."""
    saturation = np.log(np.clip(humidity_pct, 1, 100) / 100)
    exponent = saturation + _WATER_SLOPE * air_temp_c / (_WATER_OFFSET_C + air_temp_c)
    return _WATER_OFFSET_C * exponent / (_WATER_SLOPE - exponent)


def frost_point(dew_point_c: Floats) -> Floats:
    """The surface temperature in °C below which moisture settles. Below 0 °C it exceeds the dew point."""
    exponent = _WATER_SLOPE * dew_point_c / (_WATER_OFFSET_C + dew_point_c)
    return np.maximum(dew_point_c, _ICE_OFFSET_C * exponent / (_ICE_SLOPE - exponent))
