"""The neighbours check of FHWA's Clarus (FHWA-JPO-11-075), on what the neighbours had already reported."""

import numpy as np

from verglas.icing.arrays import HOUR, Floats
from verglas.icing.places import Places
from verglas.icing.series import Series

_FEWEST_NEIGHBOURS = 5
_RADIUS_KM = 111.0
_REFRESH = HOUR // 2
_SIGMAS_PER_QUARTILE_RANGE = 0.7413


def excess(series: Series, places: Places, floor: float) -> Floats:
    """Each reading's distance from its neighbours' median, in units of what is allowed: beyond ±1 it fails.

    It is NaN with fewer than five neighbours. Theirs are the readings of the hour before the last half hour.
    """
    result = np.full(len(series.values), np.nan)
    neighbours = places.neighbours
    near = neighbours.km <= _RADIUS_KM
    tested = np.flatnonzero(near.sum(axis=1) >= _FEWEST_NEIGHBOURS)
    if not len(tested):
        return result
    slots = series.times // _REFRESH
    used = np.unique(slots)
    held = series.held(used * _REFRESH, HOUR)
    for station in tested:
        current = used[:, None] * _REFRESH < neighbours.until[station, near[station]]
        others = np.sort(np.where(current, held[neighbours.index[station, near[station]]].T, np.nan), axis=1)
        count = np.isfinite(others).sum(axis=1)
        lower, median, upper = (_quantile(others, count, share) for share in (0.25, 0.5, 0.75))
        allowed = np.maximum(3 * _SIGMAS_PER_QUARTILE_RANGE * (upper - lower), floor)
        allowed[count < _FEWEST_NEIGHBOURS] = np.nan
        rows = series.rows[station]
        slot = np.searchsorted(used, slots[rows])
        result[rows] = (series.values[rows] - median[slot]) / allowed[slot]
    return result


def _quantile(ordered: Floats, count: Floats, share: float) -> Floats:
    """NumPy's ``nanquantile`` loops over rows in Python, which takes minutes on a winter of readings."""
    position = share * np.maximum(count - 1, 0)
    row, below = np.arange(len(ordered)), position.astype(int)
    above = np.ceil(position).astype(int)
    return ordered[row, below] + (position - below) * (ordered[row, above] - ordered[row, below])
