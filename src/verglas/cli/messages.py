"""Messages and progress, on standard error."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from verglas.progress import Progress

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SECONDS_BETWEEN_LINES = 10


def printable(text: str) -> str:
    """Replace the characters with which a user's text could steer the terminal."""
    return _CONTROL.sub("\ufffd", text)


def say(*lines: str) -> None:
    """Tell the person something that is not a result."""
    for line in lines:
        print(printable(line), file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a progress callback: bars on a terminal, and an occasional line in a log file."""
    if not sys.stderr.isatty():
        yield _occasional_lines()
        return

    from rich import progress as rich
    from rich.console import Console

    columns = (rich.TextColumn("{task.description}", markup=False), rich.BarColumn())
    timing = (rich.MofNCompleteColumn(), rich.TimeRemainingColumn())
    console = Console(stderr=True)
    with rich.Progress(*columns, *timing, console=console, transient=True, redirect_stdout=False) as bars:
        tasks: dict[str, rich.TaskID] = {}

        def update(step: str, done: int, total: int | None) -> None:
            if step not in tasks:
                tasks[step] = bars.add_task(printable(step))
            bars.update(tasks[step], completed=done, total=total)

        yield update


def _occasional_lines() -> Progress:
    last_said = time.monotonic()

    def update(step: str, done: int, total: int | None) -> None:
        nonlocal last_said
        if time.monotonic() - last_said >= _SECONDS_BETWEEN_LINES:
            last_said = time.monotonic()
            say(f"{step}: {done}" if total is None else f"{step}: {done} of {total}")

    return update
