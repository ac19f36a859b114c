"""Each format, told by its content and not by its name, as sheets."""

import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from io import BytesIO
from itertools import chain

import polars as pl

from verglas.errors import VerglasError
from verglas.readings.clutter import without_clutter
from verglas.readings.decoding import as_utf8
from verglas.readings.delimited import delimited_sheet
from verglas.readings.json_records import json_frames
from verglas.readings.notes import Notes, listed
from verglas.readings.options import ReadOptions
from verglas.readings.sheet import (
    MAX_COLUMNS,
    ROW,
    SAMPLE_ROWS,
    Recognises,
    Sheet,
    find_layout,
    sampled_decimal,
)
from verglas.readings.sources import NotThisTable, Source
from verglas.readings.spellings import key

MAX_LINE_BYTES = 16 * 2**20
MAX_WORKBOOK_CELLS = 100_000_000
_PARQUET_BATCH_CELLS = 2_000_000
_JSON_START = re.compile(rb'\s*(?:\{\s*["}]|\[\s*[{\]]|[\[{]\s*$)')
_REMARKS = re.compile(rb"\A(?:\s*(?://|#|```).*\n)+")
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x19]+")


def is_workbook(source: Source) -> bool:
    """Whether this is an XLSX, ODS or XLS file."""
    return source.start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def sheets(source: Source, options: ReadOptions, recognises: Recognises, notes: Notes) -> Iterator[Sheet]:
    """The tables in one unpacked file."""
    if is_workbook(source):
        yield from _workbook(source, options.sheet, recognises, notes)
    elif source.start.startswith(b"PAR1"):
        yield _parquet(source)
    else:
        text = _text(source, options.encoding, notes)
        start = next((block for block in text if block.strip()), b"")
        if len(_BINARY.findall(start[:1024])) > 4 or start.startswith((b"%PDF", b"<?xml", b"<!", b"<html")):
            raise NotThisTable(f"{source.name}: not a table. Save it as CSV, XLSX, Parquet or JSON Lines.")
        remarks = _REMARKS.match(start)
        records = b"\n" * remarks[0].count(b"\n") + start[remarks.end() :] if remarks else start
        if _JSON_START.match(records):
            for frame, first_row in json_frames(source.name, chain([records], text), notes):
                yield _typed_sheet(source, frame.head(SAMPLE_ROWS), iter([frame]), first_row)
        else:
            lines = _lines(source.name, chain([start], text))
            yield delimited_sheet(source.name, lines, source.size, recognises, notes)


def _text(source: Source, encoding: str | None, notes: Notes) -> Iterator[bytes]:
    try:
        yield from as_utf8(source.name, source.blocks, encoding, notes)
    except UnicodeError as error:
        raise NotThisTable(f"{source.name}: {error}") from error


def _lines(name: str, blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Blocks that end with a line. Only the last may lack its line end."""
    held = b""
    for block in blocks:
        held += block
        if b"\r" in held:
            # A final CR waits, as it may be half of a CR LF.
            held = re.sub(rb"\r+\n", b"\n", held) if b"\r\r\n" in held else held.replace(b"\r\n", b"\n")
            held = held[:-1].replace(b"\r", b"\n") + held[-1:]
        # A logger that loses power leaves zero bytes, and DOS ended its files with Ctrl-Z.
        if b"\0" in held or held.endswith(b"\x1a"):
            held = re.sub(rb"\0+|\x1a$", b"\n", held)
        end = held.rfind(b"\n") + 1
        if end:
            yield held[:end]
        held = held[end:]
        if len(held) > MAX_LINE_BYTES:
            raise VerglasError(f"{name}: has a line longer than the limit of {MAX_LINE_BYTES >> 20} MiB.")
    if held:
        yield held.replace(b"\r", b"\n")


def _typed_sheet(source: Source, head: pl.DataFrame, frames: Iterator[pl.DataFrame], first_row: int) -> Sheet:
    """A sheet of a format that names and types its own columns."""
    if head.width > MAX_COLUMNS:
        raise VerglasError(f"{source.name}: has more than the limit of {MAX_COLUMNS:,} columns.")

    def read(wanted: Mapping[int, bool]) -> Iterator[pl.DataFrame]:
        row = first_row
        for frame in frames:
            cells = pl.DataFrame([_flat(frame.to_series(at)).alias(str(at)) for at in wanted])
            yield cells.with_row_index(ROW, row)
            row += frame.height

    texts = (_flat(column).cast(pl.String).fill_null("") for column in head)
    header = tuple(" ".join(name.split()) for name in head.columns)
    return Sheet(source.name, header, read, sample=list(zip(*texts, strict=True)), size=source.size)


def _flat(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        return pl.Series([None if cell is None else str(cell) for cell in cells.to_list()], dtype=pl.String)
    if cells.dtype == pl.Duration:
        return cells.dt.total_seconds(fractional=True) / 60
    if cells.dtype in (pl.Categorical, pl.Enum, pl.Boolean, pl.Time):
        return cells.cast(pl.String)
    # By way of text, the 32-bit 0.1 stays 0.1.
    return cells.cast(pl.String).cast(pl.Float64) if cells.dtype == pl.Float32 else cells


def _parquet(source: Source) -> Sheet:
    table = pl.scan_parquet(
        source.path or BytesIO(b"".join(source.blocks)), glob=False, hive_partitioning=False
    )

    def part(start: int, length: int) -> pl.DataFrame:
        try:
            return table.slice(start, length).collect()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            reason = str(error).splitlines()[0]
            raise VerglasError(
                f"{source.name}: the Parquet file is damaged ({reason}). Copy it again."
            ) from error

    def frames() -> Iterator[pl.DataFrame]:
        start = 0
        while (frame := part(start, _PARQUET_BATCH_CELLS // max(head.width, 1))).height:
            start += frame.height
            yield frame

    head = part(0, SAMPLE_ROWS)
    return _typed_sheet(source, head, frames(), 1)


def _workbook(source: Source, chosen: str | None, recognises: Recognises, notes: Notes) -> Iterator[Sheet]:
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
    # Excel holds a time of day as a time on its day zero.
    grid = grid.select(pl.all().cast(pl.String).str.strip_prefix("1899-12-31 "))
    rows = [[(cell or "").strip() for cell in row] for row in grid.head(SAMPLE_ROWS).rows()]
    layout = find_layout(name, rows, recognises)
    data = rows[layout.data_at :]

    def read(wanted: Mapping[int, bool]) -> Iterator[pl.DataFrame]:
        cells = grid.select(pl.nth(at).alias(str(at)) for at in sorted({0, *wanted})).with_row_index(ROW, 1)
        yield without_clutter(cells.slice(layout.data_at), name, layout, rows[: layout.data_at], notes)

    size = grid.height * grid.width
    return Sheet(name, layout.header, read, layout.units, data, sampled_decimal(data), layout.station, size)
