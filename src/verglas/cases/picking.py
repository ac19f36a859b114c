"""Rows of the cases as a new frame, in a few microseconds."""

from collections.abc import Callable
from functools import cache

import numpy as np
import polars as pl

from verglas.cases.kernels import Floats, Integers

Picker = Callable[[Integers, Floats], pl.DataFrame]


def picker(cases: pl.DataFrame) -> Picker:
    """A function from rows and their similarities to a frame: ``id``, ``similarity``, then the other columns.

    Polars' public calls take three times as long as a whole search of a small base, so its inner ones are
    used where they prove to give the same frame. A release that changes them costs only speed.
    """
    return _by_inner_calls(cases) if _inner_calls_work() else _by_public_calls(cases)


def _by_public_calls(cases: pl.DataFrame) -> Picker:
    return lambda rows, similarities: cases[pl.Series(rows)].insert_column(
        1, pl.Series("similarity", similarities)
    )


def _by_inner_calls(cases: pl.DataFrame) -> Picker:
    from polars._plr import PyDataFrame, PySeries

    gathers = [column._s.gather_with_series for column in cases]
    as_indices, as_floats, as_frame = PySeries.new_u32, PySeries.new_f64, pl.DataFrame._from_pydf

    def pick(rows: Integers, similarities: Floats) -> pl.DataFrame:
        indices = as_indices("", rows, False)
        columns = [gather(indices) for gather in gathers]
        columns.insert(1, as_floats("similarity", similarities, False))
        return as_frame(PyDataFrame(columns))

    return pick


@cache
def _inner_calls_work() -> bool:
    cases = pl.DataFrame({"id": ["a", "b", "c"], "km": [1.5, None, 3.0]})
    asked = np.array([2, 1], np.uint32), np.array([0.9, 0.4])
    try:
        return _by_inner_calls(cases)(*asked).equals(_by_public_calls(cases)(*asked))
    except (ImportError, AttributeError, TypeError, pl.exceptions.PolarsError):
        return False
