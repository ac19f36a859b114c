"""A check on where a command is to write, made before the long work starts."""

from collections.abc import Iterable
from pathlib import Path

from verglas.errors import VerglasError
from verglas.modelfile import kind_of


def check_destination(
    output: Path | None, inputs: Iterable[str | Path | None], kind: str | None = None
) -> None:
    """Refuse an output that cannot be written, or would replace an input or a model of another ``kind``."""
    if output is None:
        return
    if not output.parent.is_dir():
        raise VerglasError(f"{output}: there is no folder {output.parent}. Create it, or give another path.")
    if output.is_dir():
        raise VerglasError(f"{output}: this is a folder. Give the name of a file.")
    if (held := kind_of(output)) not in (None, kind):
        raise VerglasError(f"{output}: holds a '{held}' model, which would be lost. Give another name.")
    for source in map(Path, filter(None, inputs)):
        if output.exists() and source.exists() and output.samefile(source):
            raise VerglasError(f"{output}: this is one of the inputs, and would be lost. Give another name.")
        # A table in a folder that is being read is an input too, or would be one the next time.
        if source.is_dir() and output.resolve().is_relative_to(source.resolve()) and _is_table(output):
            raise VerglasError(f"{output}: lies among the inputs in {source}. Write it somewhere else.")


def _is_table(path: Path) -> bool:
    return path.suffix.lower() not in (".verglas", ".png", ".svg", ".pdf", "")
