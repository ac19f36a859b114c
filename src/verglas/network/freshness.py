"""How long an observation counts, learnt from its source's own rhythm."""

from datetime import timedelta

from verglas.network.terms import Source

LONGEST = timedelta(minutes=90)
# A station's is the forecast's own.
_SHORTEST = {
    Source.STATION: timedelta(minutes=45),
    Source.RADAR: timedelta(minutes=15),
    Source.CAMERA: timedelta(minutes=15),
}
_HALF_LIFE = timedelta(minutes=30)
_STEPS_MISSED = 3


def age_limit(source: Source, rhythm: timedelta | None) -> timedelta:
    """Three of the source's usual steps, within bounds. Without a rhythm yet, 45 minutes.

    >>> age_limit(Source.CAMERA, timedelta(minutes=10)).seconds // 60
    30
    """
    if rhythm is None:
        return _SHORTEST[Source.STATION]
    return min(max(_STEPS_MISSED * rhythm, _SHORTEST[source]), LONGEST)


def next_rhythm(rhythm: timedelta | None, step: timedelta) -> timedelta | None:
    """A running mean of the steps. An outage is no step."""
    if not timedelta(0) < step <= LONGEST:
        return rhythm
    return step if rhythm is None else rhythm + (step - rhythm) / 4


def faded(reliability: float, age: timedelta) -> float:
    """An observation's weight, which halves every half hour."""
    return reliability * 0.5 ** max(age / _HALF_LIFE, 0)


def span_in_words(span: timedelta) -> str:
    """A length of time, as coarse as a person would say it."""
    minutes = int(span.total_seconds() // 60)
    if minutes < 180:
        return f"{minutes} min"
    return f"{minutes // 60} h" if minutes < 72 * 60 else f"{minutes // 1440} days"
