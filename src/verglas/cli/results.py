"""Results as a table, CSV or JSON. Import this inside a command: it loads Polars."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from verglas.atomic import replacing
from verglas.cli.messages import printable
from verglas.cli.options import Format
from verglas.tabletext import csv_text, with_text_times


def show(frame: pl.DataFrame, style: Format, *, zone: str = "UTC", title: str | None = None) -> None:
    """Print one result. Times print in ``zone``; only a table shows the ``title``."""
    if title and style is Format.TABLE:
        print(printable(title))
    show_stream([frame], style, zone=zone)


def show_stream(frames: Iterable[pl.DataFrame], style: Format, *, zone: str = "UTC") -> None:
    """Print one result whose rows arrive in parts, each as soon as it is there."""
    started = False
    widths: list[int] = []
    decimals: dict[str, int] = {}
    for frame in frames:
        if style is Format.CSV:
            sys.stdout.write(csv_text(frame, zone=zone, header=not started))
            started = True
        elif style is Format.JSON and frame.height:
            rows = with_text_times(frame, zone).write_ndjson().rstrip("\n").replace("\n", ",\n")
            sys.stdout.write((",\n" if started else "[\n") + rows)
            started = True
        elif style is Format.TABLE:
            widths = _print_table(with_text_times(frame, zone), widths, decimals)
        sys.stdout.flush()
    if style is Format.JSON:
        print("\n]" if started else "[]")


def write_csv(frames: Iterable[pl.DataFrame], path: Path, *, zone: str = "UTC") -> None:
    """Write to a file what ``--format csv`` would print."""
    with csv_file(path, zone=zone) as append:
        for frame in frames:
            append(frame)


@contextmanager
def csv_file(path: Path, *, zone: str = "UTC") -> Iterator[Callable[[pl.DataFrame], None]]:
    """Yield a function that appends rows. The file appears when the block ends."""
    with replacing(path) as file:

        def append(frame: pl.DataFrame) -> None:
            file.write(csv_text(frame, zone=zone, header=not file.tell()).encode())

        yield append


def _print_table(frame: pl.DataFrame, widths: list[int], decimals: dict[str, int]) -> list[int]:
    """Print aligned columns, with a header unless earlier ``widths`` say that one is out. Nothing is cut."""
    from rich.cells import cell_len

    def cells(column: pl.Series) -> list[str]:
        if column.dtype.is_float():
            values = column.cast(pl.Float64).round(4)
            # A later part never has fewer decimals than an earlier one.
            choices = range(decimals.get(column.name, 0), 5)
            places = decimals[column.name] = next(n for n in choices if (values.round(n) == values).all())
            return ["" if value is None else f"{value:z.{places}f}" for value in values]
        return ["" if value is None else " ".join(printable(str(value)).split()) for value in column]

    header = [" ".join(printable(name).split()) for name in frame.columns]
    columns = [cells(column) for column in frame]
    rows = [list(row) for row in zip(*columns, strict=True)]
    if not widths:
        widths = [max(map(cell_len, [name, *column])) for name, column in zip(header, columns, strict=True)]
        rows = [header, ["─" * width for width in widths], *rows]
    numeric = [dtype.is_numeric() for dtype in frame.dtypes]
    for row in rows:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        padded = (
            gap + cell if right else cell + gap for cell, gap, right in zip(row, gaps, numeric, strict=True)
        )
        print("  ".join(padded).rstrip())
    return widths
