"""Rows of the cases as a new frame, in a few microseconds."""

from collections.abc import Callable

import polars as pl

from verglas.cases.kernels import Floats, Integers

Picker = Callable[[Integers, Floats], pl.DataFrame]


def picker(cases: pl.DataFrame) -> Picker:
    """A function from rows and their similarities to a frame: ``id``, ``similarity``, then the other columns.

    Polars' public calls take twice as long as a whole search of a small base, so its inner ones are used
    where this release of it still has them.
    """

    def plainly(rows: Integers, similarities: Floats) -> pl.DataFrame:
        return cases[rows].insert_column(1, pl.Series("similarity", similarities))

    try:
        from polars._plr import PyDataFrame, PySeries

        gathers = [column._s.gather_with_series for column in cases]
        as_indices, as_floats, as_frame = PySeries.new_u32, PySeries.new_f64, pl.DataFrame._from_pydf

        def quickly(rows: Integers, similarities: Floats) -> pl.DataFrame:
            indices = as_indices("", rows, False)
            columns = [gather(indices) for gather in gathers]
            columns.insert(1, as_floats("similarity", similarities, False))
            return as_frame(PyDataFrame(columns))

        trial = pl.Series([0], dtype=pl.UInt32).to_numpy(), pl.Series([1.0]).to_numpy()
        return quickly if quickly(*trial).equals(plainly(*trial)) else plainly
    except (ImportError, AttributeError, TypeError):
        return plainly
