"""Result tables as text that is safe to open in a spreadsheet."""

import polars as pl
import polars.selectors as cs

_ISO_8601 = "%Y-%m-%dT%H:%M:%S%.f%:z"
_TEXT = cs.string() | cs.categorical() | cs.enum()
_FORMULA_START = r"^\s*[=+\-@]|^[\t\r]"
_PLAIN_NUMBER = r"^[+-]?[\d.,]*$"


def csv_text(frame: pl.DataFrame, *, zone: str = "UTC", header: bool = True) -> str:
    """The frame as CSV, with times in ``zone`` and no cell that a spreadsheet would run."""
    return _inert(with_text_times(frame, zone)).write_csv(include_header=header)


def with_text_times(frame: pl.DataFrame, zone: str) -> pl.DataFrame:
    """Write times as ISO 8601 in ``zone``, and NaN as missing."""

    def text(times: pl.Series) -> pl.Series:
        # Formatting is slow, and long results repeat few times.
        distinct = times.unique()
        written = distinct.dt.convert_time_zone(zone).dt.to_string(_ISO_8601)
        return times.replace_strict(distinct, written, return_dtype=pl.String)

    times = frame.select(cs.datetime(time_zone="*"))
    return frame.with_columns(cs.float().fill_nan(None), *map(text, times))


def _inert(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""

    def quoted(text: pl.Series) -> pl.Series:
        distinct = text.unique()
        risky = distinct.filter(distinct.str.contains(_FORMULA_START) & ~distinct.str.contains(_PLAIN_NUMBER))
        return text.replace(risky, "'" + risky) if len(risky) else text

    frame = frame.with_columns(quoted(column.cast(pl.String)) for column in frame.select(_TEXT))
    return frame.rename(
        dict(zip(frame.columns, quoted(pl.Series(frame.columns, dtype=pl.String)), strict=True))
    )
