"""Work that the room repeats, each piece on a thread of its own."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from verglas.errors import VerglasError
from verglas.service.situation import Situation
from verglas.store import StoreUnavailable

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """``run`` is called every ``every_s`` or, where it returns a number, after that many seconds.

    What a feed's ``run`` raises shows as that feed's trouble, until it reports that it has none.
    """

    name: str
    run: Callable[[], float | None]
    every_s: float
    is_feed: bool = False
    close: Callable[[], None] | None = None
    """Called as the room closes, from another thread. It wakes a ``run`` that waits."""


def attempt(situation: Situation, name: str, run: Callable[[], float | None], is_feed: bool) -> float | None:
    """What ``run`` returns. If it fails, that is logged once and, for a feed, shown as its trouble."""
    try:
        return run()
    except StoreUnavailable:
        # The store has a banner of its own, and the source is not at fault.
        pass
    except Exception as error:
        trouble = str(error) if isinstance(error, VerglasError | OSError) else type(error).__name__
        if situation.troubles.get(name, ("",))[0] != trouble:
            _log.warning("%s: %s", name, trouble, exc_info=not isinstance(error, VerglasError))
        if is_feed:
            situation.report_trouble(name, trouble)
    return None
