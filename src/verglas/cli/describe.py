"""The ``verglas describe`` command."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from verglas.cli.options import Format, FormatOption

_MOST_LISTED = 12
_LONGEST_LINE = 100


def describe(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A model of any kind, or a case base.")],
    format: FormatOption = Format.TABLE,
) -> None:
    """Show what a model or case base is: its kind, version, inputs, training data and scores."""
    import polars as pl

    from verglas.cli.results import show
    from verglas.modelfile import read_card
    from verglas.modelfile.description import entries

    found = list(entries(read_card(file)))
    if format is not Format.TABLE:
        rows = [(name, value if isinstance(value, str) else _json(value)) for name, value in found]
        show(pl.DataFrame(rows, ["name", "value"], orient="row"), format)
        return
    rows = [
        ("" if number else entry.name, line)
        for entry in found
        if not entry.is_table
        for number, line in enumerate(_lines(entry.value))
    ]
    show(pl.DataFrame(rows, ["name", "value"], orient="row"), format)
    for name, records in (entry for entry in found if entry.is_table):
        keys = dict.fromkeys(key for record in records for key in record)
        columns = {key: [_cell(record.get(key)) for record in records] for key in keys}
        print()
        show(pl.DataFrame(columns), format, title=name)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return str(round(value, 4))
    return "" if value is None else value if isinstance(value, str) else _json(value)


def _lines(value: Any) -> list[str]:
    """Names share a line, and sentences get their own."""
    from textwrap import wrap

    cells = [_cell(each) for each in (value if isinstance(value, list) else [value])]
    if len(cells) > _MOST_LISTED:
        cells[_MOST_LISTED:] = [f"… {len(cells):,} in all"]
    if not any(cell.endswith(".") or len(cell) > _LONGEST_LINE / 2 for cell in cells):
        cells = [", ".join(cells)]
    return [line for cell in cells for line in wrap(cell, _LONGEST_LINE, break_on_hyphens=False)]
