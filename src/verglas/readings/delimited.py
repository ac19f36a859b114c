"""CSV and its kin, Campbell's TOA5 among them, read in blocks as they arrive."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO, StringIO
from itertools import chain, islice
from typing import TYPE_CHECKING

import polars as pl

from verglas.errors import VerglasError
from verglas.readings.clutter import without_clutter
from verglas.readings.notes import Notes
from verglas.readings.sheet import (
    ROW,
    SAMPLE_ROWS,
    Layout,
    Recognises,
    Sheet,
    check_size,
    find_layout,
    is_value,
    sampled_decimal,
)
from verglas.readings.sources import NotThisTable

if TYPE_CHECKING:
    from _csv import Reader

_SEPARATORS = ("\t", ";", "|", ",")
_SAMPLE_BYTES = 2**20
_QUICK_ROWS = 16
_MANY_COLUMNS = 32
_OVERLONG_SHARE = 0.02
_DECLARED = re.compile(rb'"?sep=(.)"?[,;\t]*\r?\n', re.IGNORECASE)
_TOA5_STATION = re.compile(rb'^"?TOA5"?,"?([^",]*)', re.MULTILINE)


@dataclass(frozen=True)
class _Dialect:
    separator: str
    rows: list[list[str]]
    line_ends: list[int]
    layout: Layout

    @property
    def data(self) -> list[list[str]]:
        return [row for row in self.rows[self.layout.data_at :] if any(row)]

    def merit(self) -> tuple[bool, int, int]:
        width = len(self.layout.header)
        return width > 1, self.layout.known, sum(len(row) > 1 and not any(row[width:]) for row in self.data)

    def is_settled(self) -> bool:
        """Whether further rows could no longer change the header."""
        header, data = self.layout.header, self.data
        return (
            self.layout.known > 0
            and len(header) > 1
            and not any(map(is_value, header))
            and any(len(row) >= len(header) and is_value(cell) for row in data[-1:] for cell in row)
        )


def delimited_sheet(
    name: str, blocks: Iterator[bytes], size: int, recognises: Recognises, notes: Notes
) -> Sheet:
    """The table in ``blocks`` of whole UTF-8 lines."""
    head, dialect = b"", None
    for block in blocks:
        head += block
        if not head.isspace():
            dialect = _dialect(name, head, recognises)
            if dialect.is_settled() or len(dialect.rows) >= SAMPLE_ROWS or len(head) > _SAMPLE_BYTES:
                break
    if dialect is None:
        raise NotThisTable(f"{name}: no readings: the file is empty.")
    layout = dialect.layout
    body = head.split(b"\n", dialect.line_ends[layout.data_at - 1])[dialect.line_ends[layout.data_at - 1] :]
    decimal = sampled_decimal(dialect.data) or (
        "," if dialect.separator == ";" and _has_comma(dialect) else None
    )
    reader = _Body(name, dialect, chain(body, blocks), decimal, notes)
    return Sheet(
        name,
        layout.header,
        reader.read,
        layout.units,
        dialect.data,
        decimal,
        layout.station,
        size,
        layout.titles,
    )


def _has_comma(dialect: _Dialect) -> bool:
    return any("," in cell and is_value(cell) for row in dialect.data for cell in row)


def _dialect(name: str, head: bytes, recognises: Recognises) -> _Dialect:
    declared = _DECLARED.match(head)
    start = declared.end() - 1 if declared else 0
    text = BytesIO(head)
    present = [mark for mark in _SEPARATORS if head.find(mark.encode(), start, 2**16) >= 0]
    separators = [declared[1].decode(errors="replace")] if declared else present or [","]
    for most in (_QUICK_ROWS, SAMPLE_ROWS):
        text.seek(start)
        lines = [line.decode(errors="replace") for line in islice(text, most)]
        best = max((_split(name, lines, mark, recognises) for mark in separators), key=_Dialect.merit)
        if best.is_settled() and best.separator == ",":
            break
    if len(best.layout.header) == 1:
        spaced = _split(name, lines, " ", recognises)
        if spaced.data and all(len(row) == len(spaced.layout.header) > 1 for row in spaced.data):
            return spaced if spaced.merit() > best.merit() and spaced.layout.known else best
    return best


def _reader(lines: Iterable[str], separator: str) -> "Reader":
    lines = (line.strip() + "\n" for line in lines) if separator == " " else lines
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _split(name: str, lines: list[str], separator: str, recognises: Recognises) -> _Dialect:
    reader = _reader(lines, separator)
    rows, line_ends = [], []
    with suppress(csv.Error):
        for row in islice(reader, SAMPLE_ROWS):
            rows.append([cell.strip() for cell in row])
            line_ends.append(reader.line_num)
    return _Dialect(separator, rows, line_ends, find_layout(name, rows, recognises))


class _Body:
    """The rows below the header."""

    def __init__(
        self, name: str, dialect: _Dialect, blocks: Iterator[bytes], decimal: str | None, notes: Notes
    ) -> None:
        self._name, self._dialect, self._blocks, self._notes = name, dialect, blocks, notes
        self._layout = dialect.layout
        self._width = len(self._layout.header)
        self._numbers_are_plain = decimal != ","
        self._next_row = self._layout.data_at + 1
        self._overlong = 0
        inner = f'[^{re.escape(dialect.separator)}\\n"]'
        self._stray_quote = re.compile(f'"(?<={inner}")(?={inner})'.encode())

    def read(self, wanted: Mapping[int, bool]) -> Iterator[pl.DataFrame]:
        above = self._dialect.rows[: self._layout.data_at]
        for block in self._whole_records():
            if block.isspace():
                self._next_row += block.count(b"\n")
                continue
            if len(wanted) > _MANY_COLUMNS:
                check_size(self._name, block.count(b"\n"), len(wanted), len(block) * _MANY_COLUMNS)
            self._check_station(block)
            cells = self._cells(block, {0: False, **wanted}).with_row_index(ROW, self._next_row)
            self._next_row += cells.height
            excess = cells[str(self._width)]
            overlong = cells[ROW].clear()
            if excess.count():
                overlong = cells[ROW].filter(excess.str.strip_chars() != "")
            cells = without_clutter(cells.drop(excess.name), self._name, self._layout, above, self._notes)
            yield self._emptied(cells, overlong) if overlong.len() else cells

    def _whole_records(self) -> Iterator[bytes]:
        held = b""
        for block in self._blocks:
            held += block
            if not held.endswith(b"\n"):
                held = self._without_cut_line(held)
            if held and not self._ends_inside_quotes(held):
                yield held
                held = b""
        if held:
            row = self._next_row + len(self._records(held)) - 1
            raise VerglasError(f"{self._name}, row {row}: a quote is never closed. Close or remove it.")

    def _without_cut_line(self, block: bytes) -> bytes:
        """Leave out a last line that has no line end and fewer cells than all the first rows."""
        start = block.rfind(b"\n") + 1
        last = block[start:]
        if not last.strip() or self._ends_inside_quotes(block[:start]):
            return block + b"\n" if block else block
        full = min([self._width, *map(len, self._dialect.data[:-1])])
        if len(self._records(last)[0]) >= full and not self._ends_inside_quotes(last):
            return block + b"\n"
        self._notes.count("Last lines left out as cut short", 1, self._name)
        return block[:start]

    def _ends_inside_quotes(self, block: bytes) -> bool:
        if b'"' not in block or (block.count(b'"') % 2 == 0 and not self._stray_quote.search(block)):
            return False
        return self._records(block.rstrip(b"\n") + b"\n\x01")[-1] != ["\x01"]

    def _records(self, block: bytes) -> list[list[str]]:
        records: list[list[str]] = []
        try:
            records.extend(_reader(StringIO(block.decode(errors="replace")), self._dialect.separator))
        except csv.Error as error:
            raise VerglasError(
                f"{self._name}, row {self._next_row + len(records)}: cannot be split into cells ({error}). "
                "Look for a quote that is never closed."
            ) from error
        return records

    def _check_station(self, block: bytes) -> None:
        if self._layout.station and b"TOA5" in block:
            for station in _TOA5_STATION.findall(block):
                if station.decode() != self._layout.station:
                    raise VerglasError(
                        f"{self._name}: joins the TOA5 files of '{self._layout.station}' and "
                        f"'{station.decode()}'. Give each file by its own name."
                    )

    def _cells(self, block: bytes, wanted: Mapping[int, bool]) -> pl.DataFrame:
        """The wanted columns, and one past the header's end that shows the rows with too many cells."""
        places = [*sorted(wanted), self._width]
        separator = self._dialect.separator
        is_quoted = b'"' in block
        needs_care = separator == " " or (is_quoted and self._stray_quote.search(block))
        attempts = [True, False] if self._numbers_are_plain and any(wanted.values()) else [False]
        for typed in [] if needs_care else attempts:
            schema = {
                str(at): pl.Float64 if typed and wanted.get(at) else pl.String
                for at in range(self._width + 1)
            }
            with suppress(pl.exceptions.PolarsError):
                # A full first line tells Polars the width, whatever the first row of data lacks.
                cells = pl.read_csv(
                    (separator * self._width + "\n").encode() + block,
                    has_header=False,
                    separator=separator,
                    schema=schema,
                    columns=places,
                    truncate_ragged_lines=True,
                ).slice(1)
                if not is_quoted or cells.height == block.count(b"\n"):
                    return cells
                break
        # Python's reader is slower, but never joins rows at a quote in the middle of a cell.
        records = self._records(block)
        columns = {str(at): [row[at] or None if at < len(row) else None for row in records] for at in places}
        return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))

    def _emptied(self, cells: pl.DataFrame, overlong: pl.Series) -> pl.DataFrame:
        """Nobody can say which cell of an overlong row belongs to which column."""
        overlong = overlong.filter(overlong.is_in(cells[ROW].implode()))
        if overlong.is_empty():
            return cells
        self._overlong += overlong.len()
        place = f"{self._name}, row {overlong[0]}"
        rows = self._next_row - self._layout.data_at - 1
        if self._overlong > min(rows - 1, 1 + _OVERLONG_SHARE * rows):
            raise VerglasError(
                f"{place}: has more cells than the {self._width} names in the header. Put quotes around "
                f"cells that hold '{self._dialect.separator}', or name every column."
            )
        self._notes.count("Rows with more cells than the header, read as empty", overlong.len(), place)
        return cells.with_columns(pl.when(~pl.col(ROW).is_in(overlong.implode())).then(pl.exclude(ROW)))
