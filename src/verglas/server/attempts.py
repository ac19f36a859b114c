"""A limit on password guesses that a stranger cannot turn into a lock-out.

Each guess spends from allowances that refill by themselves. A browser in which the user has signed in
before spends from its own allowance alone, so nothing that a stranger does can keep it waiting.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import IPv6Address, IPv6Network, ip_address
from threading import Lock

from verglas.errors import VerglasError

_MOST_REMEMBERED = 50_000


class TooManyAttempts(VerglasError):
    """The guess was not checked. ``seconds`` is the wait until the next one will be."""

    def __init__(self, seconds: int) -> None:
        super().__init__(f"Too many attempts. Try again in {seconds} s.")
        self.seconds = seconds


@dataclass(frozen=True)
class _Rate:
    burst: int
    seconds_each: float


_BROWSER = _Rate(5, 30)
_NAME_AT_ADDRESS = _Rate(5, 60)
_ADDRESS = _Rate(20, 10)
# Wider than one address can use up, so that it takes many machines to slow down a new browser.
_NAME = _Rate(50, 10)

_Allowance = tuple[_Rate, str, str]


@dataclass(frozen=True)
class Guess:
    """Who is trying which name. ``browser`` is set when that user has signed in there before."""

    name: str
    address: str
    browser: str | None = None

    def allowances(self) -> list[_Allowance]:
        if self.browser:
            return [(_BROWSER, self.name, self.browser)]
        network = _network(self.address)
        return [(_NAME_AT_ADDRESS, self.name, network), (_ADDRESS, "", network), (_NAME, self.name, "")]


class Attempts:
    """The allowances, kept as the time at which each is full again."""

    def __init__(self, seconds: Callable[[], float] = time.monotonic) -> None:
        self._seconds = seconds
        self._full_at: dict[_Allowance, float] = {}
        self._lock = Lock()

    def spend(self, guess: Guess) -> None:
        """Call this before checking a password, so that guesses sent at once all count."""
        with self._lock:
            now = self._seconds()
            allowances = guess.allowances()
            wait = max(
                self._full_at.get(key, now) - now - (key[0].burst - 1) * key[0].seconds_each
                for key in allowances
            )
            if wait > 0:
                raise TooManyAttempts(math.ceil(wait))
            for key in allowances:
                self._full_at[key] = max(self._full_at.pop(key, now), now) + key[0].seconds_each
            while len(self._full_at) > _MOST_REMEMBERED:
                del self._full_at[next(iter(self._full_at))]

    def refund(self, guess: Guess) -> None:
        """A right password costs nothing."""
        with self._lock:
            for key in self._full_at.keys() & guess.allowances():
                self._full_at[key] -= key[0].seconds_each


def _network(address: str) -> str:
    """One IPv6 subscriber holds a whole /64."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return address
    if isinstance(parsed, IPv6Address):
        return str(parsed.ipv4_mapped or IPv6Network((int(parsed), 64), strict=False))
    return address
