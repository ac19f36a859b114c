"""The road surface states that every engine speaks of."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from unicodedata import normalize


class State(StrEnum):
    """What covers the road. ``UNKNOWN`` is never safe: it means that nobody can say."""

    DRY = "dry"
    WET = "wet"
    WATER = "water"
    SNOW = "snow"
    ICE = "ice"
    UNKNOWN = "unknown"


KNOWN_STATES = (State.DRY, State.WET, State.WATER, State.SNOW, State.ICE)
"""From the mildest to the worst."""

_WORDS = {
    State.DRY: "dry, bare dry, bare and dry",
    State.WET: "wet, moist, damp, dew, trace moisture, chemically wet, wet and salty, moist and salty, "
    "probably moist and salty, bare wet, bare and wet, absorption, absorption at dewpoint",
    State.WATER: "water, standing water, streaming water, flooded, flood, puddle, puddles, very wet",
    State.SNOW: "snow, snowy, snow covered, slush, slushy, packed snow, fresh snow, loose snow, wet snow, "
    "melted snow, snow warning, snow watch",
    State.ICE: "ice, icy, black ice, frost, frosty, hoar frost, rime, glaze, frozen, ice warning, ice watch, "
    "snow and ice, ice and snow",
}


def _letters(word: str) -> str:
    return re.sub(r"[\W_]+", "", normalize("NFKC", word).casefold())


_STATE_OF_WORD = {_letters(word): state for state, words in _WORDS.items() for word in words.split(",")}


def state_of(word: str) -> State:
    """Map a sensor's word onto a state, whatever its case and spacing. A strange word is ``UNKNOWN``.

    >>> state_of("Trace_Moisture").value, state_of("not dry").value
    ('wet', 'unknown')
    """
    return _STATE_OF_WORD.get(_letters(word), State.UNKNOWN)


def worst(states: Iterable[State]) -> State:
    """Return the most dangerous of ``states``. ``UNKNOWN`` outranks ``DRY`` alone."""
    order = (State.DRY, State.UNKNOWN, *KNOWN_STATES[1:])
    return max(states, key=order.index, default=State.UNKNOWN)


@dataclass(frozen=True)
class Evidence:
    """What one source said of the surface at one time.

    ``probabilities`` has the states that the source can tell, and is no evidence for or against any other.
    It is empty where the source could not say, and ``reason`` then says why.
    """

    source: str
    time: datetime
    state: State
    probabilities: Mapping[State, float] = field(default_factory=dict)
    reason: str = ""
