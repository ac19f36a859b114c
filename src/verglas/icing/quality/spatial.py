"""The neighbours check of FHWA's Clarus (FHWA-JPO-11-075), on what the neighbours had already reported."""

from functools import reduce

import numpy as np
import polars as pl

from verglas.icing.arrays import HOUR, Floats, Integers, Mask
from verglas.icing.places import Places
from verglas.icing.series import Series

_FEWEST_NEIGHBOURS = 5
_RADIUS_KM = 111.0
_ROWS_AT_ONCE = 20_000
_REFRESH = HOUR // 2
_SIGMAS_PER_QUARTILE_RANGE = 0.7413


def outliers(series: Series, places: Places, floor: float) -> tuple[Mask, Mask]:
    """The readings too far below, and too far above, the median of five or more neighbours.

    The neighbours' readings are their last in the hour before the latest full or half hour.
    """
    below, above = np.zeros((2, len(series.values)), bool)
    neighbours = places.neighbours
    near = neighbours.km <= _RADIUS_KM
    if not (near.sum(axis=1) >= _FEWEST_NEIGHBOURS).any():
        return below, above
    at = pl.Series(series.times // _REFRESH).unique().sort().to_numpy() * _REFRESH
    slot = np.searchsorted(at, series.times, side="right") - 1
    station = np.repeat(np.arange(len(places)), np.diff(series.bounds))
    # Absent neighbours point at a last row of NaN.
    held = np.pad(series.held(at, HOUR), ((0, 1), (0, 0)), constant_values=np.nan)
    index = np.where(near, neighbours.index, len(places))

    # Medians are dear, and a reading within the floor of every neighbour needs none.
    lowest, highest = (reduce(extreme, (held[rank] for rank in index.T)) for extreme in (np.fmin, np.fmax))
    furthest = np.fmax(series.values - lowest[station, slot], highest[station, slot] - series.values)
    suspects = np.flatnonzero(furthest > floor)
    for rows in np.array_split(suspects, 1 + len(suspects) // _ROWS_AT_ONCE):
        here, now = station[rows], slot[rows, None]
        others = np.sort(
            held[np.where(at[now] < neighbours.until[here], index[here], len(places)), now], axis=1
        )
        count = np.isfinite(others).sum(axis=1)
        lower, median, upper = (_quantile(others, count, share) for share in (0.25, 0.5, 0.75))
        allowed = np.maximum(3 * _SIGMAS_PER_QUARTILE_RANGE * (upper - lower), floor)
        allowed[count < _FEWEST_NEIGHBOURS] = np.inf
        below[rows], above[rows] = (
            series.values[rows] < median - allowed,
            series.values[rows] > median + allowed,
        )
    return below, above


def _quantile(ordered: Floats, count: Integers, share: float) -> Floats:
    """NumPy's ``nanquantile`` loops over rows in Python, which takes minutes on a winter of readings."""
    position = share * np.maximum(count - 1, 0)
    row, below = np.arange(len(ordered)), position.astype(int)
    above = np.ceil(position).astype(int)
    return ordered[row, below] + (position - below) * (ordered[row, above] - ordered[row, below])
