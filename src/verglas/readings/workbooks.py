"""XLSX and other spreadsheet files."""

import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from io import BytesIO

import polars as pl

from verglas.errors import VerglasError
from verglas.readings.clutter import without_clutter
from verglas.readings.notes import Notes, listed
from verglas.readings.sheet import (
    ROW,
    SAMPLE_ROWS,
    Recognises,
    Sheet,
    find_layout,
)
from verglas.readings.sources import NotThisTable, Source
from verglas.readings.spellings import key

MAX_WORKBOOK_CELLS = 100_000_000
_FRACTION = r":\d\d\.\d+$"
_NEARLY_A_MINUTE = r"^\d{4}-.*:(?:59\.9[5-9]|00\.0[0-4])\d*$"


def workbook_sheets(
    source: Source, chosen: str | None, recognises: Recognises, notes: Notes
) -> Iterator[Sheet]:
    """The visible sheets that hold anything, or the ``chosen`` one."""
    import fastexcel

    content = b"".join(source.blocks)
    _check_extent(source.name, content)
    try:
        book = fastexcel.read_excel(content)
        titles = [title for title in book.sheet_names if chosen is None or key(title) == key(chosen)]
        if not titles:
            raise NotThisTable(f"{source.name}: has no sheet '{chosen}'. It has {listed(book.sheet_names)}.")
        pages = [book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string") for title in titles]
        grids = {
            page.name: page.to_polars()
            for page in pages
            if page.height and (chosen or page.visible == "visible")
        }
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError) as error:
        raise VerglasError(
            f"{source.name}: cannot read the workbook ({str(error).splitlines()[0]}). "
            "Save it again, without a password."
        ) from error
    if not grids:
        raise NotThisTable(f"{source.name}: no readings: the workbook is empty.")
    for title, grid in grids.items():
        name = f"{source.name}[{title}]" if len(grids) > 1 else source.name
        with suppress(NotThisTable):
            yield _grid_sheet(name, grid, recognises, notes)


def _check_extent(name: str, content: bytes) -> None:
    """One stray cell in a far corner would have the whole rectangle held in memory."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(BytesIO(content)) as archive:
        for member in (m for m in archive.namelist() if m.startswith("xl/worksheets/")):
            with archive.open(member) as file:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(2048))
            if corner:
                columns = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(corner[1])))
                if columns * int(corner[2]) > MAX_WORKBOOK_CELLS:
                    raise VerglasError(
                        f"{name}: a sheet reaches to cell {(corner[1] + corner[2]).decode()}, past the limit "
                        f"of {MAX_WORKBOOK_CELLS:,} cells. Delete the stray cells, or save it as CSV."
                    )


def _grid_sheet(name: str, grid: pl.DataFrame, recognises: Recognises, notes: Notes) -> Sheet:
    grid = pl.DataFrame([_as_shown(column) for column in grid])
    rows = [[(cell or "").strip() for cell in row] for row in grid.head(SAMPLE_ROWS).rows()]
    layout = find_layout(name, rows, recognises)
    data = rows[layout.data_at :]

    def read(wanted: Mapping[int, bool]) -> Iterator[pl.DataFrame]:
        cells = grid.select(pl.nth(at).alias(str(at)) for at in sorted({0, *wanted})).with_row_index(ROW, 1)
        yield without_clutter(cells.slice(layout.data_at), name, layout, rows[: layout.data_at], notes)

    size = grid.height * grid.width
    return Sheet(name, layout.header, read, layout.units, data, None, layout.station, size, layout.titles)


def _as_shown(cells: pl.Series) -> pl.Series:
    """A column's cells as text that means what the spreadsheet meant."""
    cells = cells.cast(pl.String)
    # Times are fractions of a day, so a filled-down 17:30 drifts to 17:29:59.999.
    drifted = cells.str.contains(_NEARLY_A_MINUTE).fill_null(False)
    if drifted.any() and drifted.sum() == cells.str.contains(_FRACTION).sum():
        times = cells.str.to_datetime("%F %T%.f", strict=False).dt.round("1m")
        cells = times.dt.to_string("%F %T").zip_with(drifted, cells)
    # Beside a typed "2,5", the true number 1.234 must not pass for thousands.
    if cells.str.contains(r"^-?\d+,\d+$").any() and not cells.str.contains(r"\.\d{3},").any():
        cells = cells.str.replace(r"^(-?\d{1,3}\.\d{3})$", "${1}0")
    # A time of day is held as a time on day zero.
    return cells.str.strip_prefix("1899-12-31 ")
