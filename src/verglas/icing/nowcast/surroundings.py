"""Means over each station's neighbours."""

import numpy as np

from verglas.icing.arrays import Floats, Integers
from verglas.icing.places import Neighbours

_UPWIND_FOCUS = 3


def around(
    values: Floats, neighbours: Neighbours, issued: Integers, reach_km: float, wind_from: Floats | None = None
) -> Floats:
    """The neighbours' mean of ``values`` (station, issue, column), with weights that fade over ``reach_km``.

    With ``wind_from``, in radians by (station, issue), the neighbours upwind count most.
    """
    present = np.isfinite(values)
    both = np.concatenate([np.where(present, values, 0), present], axis=-1)
    sums = np.zeros_like(both)
    for rank in range(neighbours.index.shape[1]):
        weights = np.exp(-neighbours.km[:, rank, None] / reach_km) * (
            issued < neighbours.until[:, rank, None]
        )
        if wind_from is not None:
            weights = weights * np.exp(_UPWIND_FOCUS * np.cos(neighbours.bearing[:, rank, None] - wind_from))
        sums += weights.astype(np.float32)[..., None] * both[neighbours.index[:, rank]]
    summed, total = np.split(sums, 2, axis=-1)
    return summed / np.where(total > 0, total, np.nan)
