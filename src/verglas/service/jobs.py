"""Work that the room repeats, each piece on a thread of its own."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Job:
    """``run`` is called every ``every_s`` or, where it returns a number, after that many seconds.

    What a feed's ``run`` raises shows as that feed's trouble, until it reports that it has none.
    """

    name: str
    run: Callable[[], float | None]
    every_s: float
    is_feed: bool = False
    delay_s: float = 0
    close: Callable[[], None] | None = None
    """Called as the room closes, from another thread. It wakes a ``run`` that waits."""
