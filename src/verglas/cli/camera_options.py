"""The options that the ``verglas camera`` commands share."""

import os
from pathlib import Path
from typing import Annotated

import typer

from verglas.cli.destinations import check_destination

LabelsArgument = Annotated[
    Path,
    typer.Argument(
        metavar="LABELS", help="A table of file and state, or a folder with one folder per state."
    ),
]
RoadOption = Annotated[
    str | None,
    typer.Option(
        "--road",
        metavar="MASK",
        help="Where the road is: a mask picture, a JSON polygon, or 'x,y x,y x,y'. Default: find it.",
    ),
]
WeightsOption = Annotated[
    str | None,
    typer.Option(
        "--weights", metavar="FOLDER", help="The backbone's weights: a folder, or a Hugging Face name."
    ),
]


def check_output(output: Path | None, *inputs: object, kind: str | None = None) -> None:
    """``check_destination``, for inputs of which some are pictures in memory or typed corners."""
    named = (each for each in inputs if isinstance(each, str | Path))
    # Typed corners may be too long for a file name, at which Path.exists raises.
    check_destination(output, (each for each in named if os.path.exists(each)), kind)  # noqa: PTH110
