"""The leads that a whole-night forecast is given at, from 0, and the way to them from the hourly grid."""

import numpy as np

from verglas.icing.arrays import Floats
from verglas.icing.nowcast import timeline
from verglas.icing.whole_night.hours import LONGEST_H

NOWCAST_H = 6
LEADS_MIN = np.concatenate([[0], timeline.LEADS_MIN, 60 * np.arange(NOWCAST_H + 1, LONGEST_H + 1)])
HOUR_OF_LEAD = -(-LEADS_MIN // 60)
"""The hour ahead in which each lead lies."""
_FROM_HOURS = np.stack(
    [np.interp(LEADS_MIN / 60, np.arange(LONGEST_H + 1), hour) for hour in np.eye(LONGEST_H + 1)]
)


def at_leads(hourly: Floats) -> Floats:
    """Interpolate a grid by (row, hour) that ends at the longest lead."""
    return hourly[:, -LONGEST_H - 1 :] @ _FROM_HOURS
