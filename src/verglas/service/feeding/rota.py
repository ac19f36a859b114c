"""Many sources, each polled at its own interval, by a few threads."""

import heapq
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Lock

from verglas.errors import VerglasError
from verglas.service.situation import Situation
from verglas.store import StoreUnavailable

_SHORTEST_NAP_S, _LONGEST_NAP_S, _SHORTEST_REST_S = 0.1, 5.0, 0.7
_log = logging.getLogger(__name__)


@dataclass(order=True)
class _Turn:
    due: float
    feed: str
    poll: Callable[[], None] = field(compare=False)
    every_s: float


class Rota:
    """A source is off the rota while it is polled, so no two threads poll it at once."""

    def __init__(self, situation: Situation) -> None:
        self._situation, self._lock = situation, Lock()
        self._turns: list[_Turn] = []

    def add(self, feed: str, poll: Callable[[], None], every_s: float, first_in_s: float) -> None:
        """What ``poll`` raises shows as the feed's trouble, until a poll succeeds."""
        with self._lock:
            heapq.heappush(self._turns, _Turn(time.monotonic() + first_in_s, feed, poll, every_s))

    def take_turn(self) -> float:
        """Poll the source that is longest overdue, if any is. Returns the seconds until the next call."""
        started = time.monotonic()
        with self._lock:
            wait_s = self._turns[0].due - started if self._turns else _LONGEST_NAP_S
            if wait_s > 0:
                return min(max(wait_s, _SHORTEST_NAP_S), _LONGEST_NAP_S)
            turn = heapq.heappop(self._turns)
        self._attempt(turn)
        rest_s = max(turn.every_s - (time.monotonic() - started), _SHORTEST_REST_S)
        self.add(turn.feed, turn.poll, turn.every_s, rest_s)
        return 0.0

    def _attempt(self, turn: _Turn) -> None:
        trouble = None
        try:
            turn.poll()
        except StoreUnavailable:
            # The store has a banner of its own, and the source is not at fault.
            return
        except Exception as error:
            trouble = str(error) if isinstance(error, VerglasError | OSError) else type(error).__name__
            if self._situation.troubles.get(turn.feed, ("",))[0] != trouble:
                _log.warning("%s: %s", turn.feed, trouble, exc_info=not isinstance(error, VerglasError))
        self._situation.report_trouble(turn.feed, trouble)
