"""What a clear sky's sun would do to a pavement."""

import numpy as np

from verglas.icing.arrays import Floats
from verglas.icing.nowcast.daily_cycle import OFFSETS, PAST_STEPS, course_from_reading
from verglas.icing.nowcast.timeline import STEPS_PER_HOUR, Timeline
from verglas.icing.places import Places
from verglas.icing.sun import clear_sky_radiation, sun_height

_STEPS = np.arange(48 * STEPS_PER_HOUR)
# A half-space warms with the square root of time; the exponential stands for what it loses to the air.
_WARMING_PER_WM2 = 0.008 * (np.sqrt(_STEPS + 1) - np.sqrt(_STEPS)) * np.exp(-_STEPS / (10 * STEPS_PER_HOUR))


def sunshine(places: Places, timeline: Timeline, age: Floats) -> tuple[Floats, Floats]:
    """The sun's height, and the course of a pavement that it alone heats, by (station, issue, offset)."""
    first = timeline.positions[0] - PAST_STEPS - len(_STEPS)
    height = sun_height(timeline.grid[first:], places.latitude[:, None], places.longitude[:, None])
    warmth = np.stack([np.convolve(row, _WARMING_PER_WM2)[: len(row)] for row in clear_sky_radiation(height)])
    window = timeline.positions[:, None] - first + OFFSETS
    return height[:, window], course_from_reading(warmth[:, window], age)
