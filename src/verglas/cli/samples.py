"""``verglas samples``."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from verglas.cli.messages import say


def samples(folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new or empty folder.")]) -> None:
    """Write simulated logs, pictures and accidents, on which the manual's examples run."""
    from verglas.demo.samples import write_samples

    names = write_samples(folder)
    say(f"Wrote {len(names)} simulated files to {folder}; SIMULATED.txt says what each is. Now try:")
    say(f"  cd {shlex.quote(str(folder))}", "  verglas icing forecast logs/ --stations stations.csv")
