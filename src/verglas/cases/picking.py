"""Rows of the cases as a new frame, in a few microseconds."""

from collections.abc import Callable

import polars as pl
from polars._plr import PyDataFrame, PySeries

from verglas.cases.kernels import Floats, Integers

Picker = Callable[[Integers, Floats], pl.DataFrame]


def picker(cases: pl.DataFrame) -> Picker:
    """A function from rows and their similarities to a frame: ``id``, ``similarity``, then the other columns.

    Polars' public calls take three times as long as a whole search of a small base. Its inner ones are used
    here alone, and are why pyproject.toml holds Polars to one minor release.
    """
    gathers = [column._s.gather_with_series for column in cases]

    def pick(rows: Integers, similarities: Floats) -> pl.DataFrame:
        indices = PySeries.new_u32("", rows, False)
        columns = [gather(indices) for gather in gathers]
        columns.insert(1, PySeries.new_f64("similarity", similarities, False))
        return pl.DataFrame._from_pydf(PyDataFrame(columns))

    return pick
