"""Whether a method does better than always answering the median."""

import numpy as np

from verglas.tuning.machine import Floats

BASELINE = "median"
# The best of many settings or methods is usually a little ahead by luck alone.
_STANDARD_ERRORS = 2


def beats_median(errors: Floats, median_errors: Floats) -> bool:
    """Whether absolute ``errors`` are below the median's on the same rows by more than luck explains."""
    gains = median_errors - errors
    return bool(gains.mean() > _STANDARD_ERRORS * gains.std(ddof=1) / np.sqrt(len(gains)))
