"""Options that commands of every engine share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    """How results are printed."""

    TABLE = "table"
    CSV = "csv"
    JSON = "json"


FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False, help="How to print results.")]
ModelOption = Annotated[Path, typer.Option("--model", "-m", metavar="M", help="The model file.")]
DefaultModelOption = Annotated[
    Path | None, typer.Option("--model", "-m", metavar="M", help="A model file, in place of the default one.")
]
OutputOption = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")]
PlotOption = Annotated[
    Path | None, typer.Option("--plot", metavar="FILE", help="Also draw to this PNG, SVG or PDF file.")
]
SeedOption = Annotated[int, typer.Option("--seed", min=0, help="The same seed gives the same result.")]
