"""Calling a compiled kernel again and again on the same arrays."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numba
import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Step: TypeAlias = Callable[[], None]
"""Reads the arrays that it was bound to, and writes its results into others."""


def bound(function: Any, *arguments: object) -> Step:
    """Fix a kernel's arguments. Numba then works out their types once, which costs more than a reading."""
    return partial(function.compile(tuple(numba.typeof(argument) for argument in arguments)), *arguments)
