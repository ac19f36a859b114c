"""A check on where a command is to write, made before the long work starts."""

from collections.abc import Iterable
from pathlib import Path

from verglas.errors import VerglasError


def check_destination(output: Path | None, inputs: Iterable[str | Path | None]) -> None:
    """Refuse an output in a folder that is not there, and one that would replace an input."""
    if output is None:
        return
    if not output.parent.is_dir():
        raise VerglasError(f"{output}: there is no folder {output.parent}. Create it, or give another path.")
    for source in map(Path, filter(None, inputs)):
        if output.exists() and source.exists() and output.samefile(source):
            raise VerglasError(f"{output}: this is one of the inputs, and would be lost. Give another name.")
        # A table in a folder that is being read is an input too, or would be one the next time.
        if source.is_dir() and output.resolve().is_relative_to(source.resolve()) and _is_table(output):
            raise VerglasError(f"{output}: lies among the inputs in {source}. Write it somewhere else.")


def _is_table(path: Path) -> bool:
    return path.suffix.lower() not in (".verglas", ".png", ".svg", ".pdf", "")
