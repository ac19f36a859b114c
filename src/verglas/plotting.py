"""One look for every plot, and one way to save it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from verglas.atomic import replacing
from verglas.errors import VerglasError

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#666666",
)
_FORMATS = ("png", "svg", "pdf")
_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={[BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY]})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    # A user's "$" is text, not the start of a formula.
    "text.parse_math": False,
}


@contextmanager
def figure(path: str | Path, width_in: float, height_in: float) -> Iterator[Figure]:
    """Yield an empty figure, and save it to ``path`` when the block ends."""
    image_format = Path(path).suffix.lower().removeprefix(".")
    if image_format not in _FORMATS:
        raise VerglasError(f"{path}: a plot's name must end in .png, .svg or .pdf.")
    with matplotlib.rc_context(_STYLE):
        drawing = Figure(figsize=(width_in, height_in), dpi=120, layout="constrained")
        yield drawing
        with replacing(path) as file:
            drawing.savefig(file, format=image_format)
