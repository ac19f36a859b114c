"""One surface state for a site, from all that watch it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from verglas.network.freshness import faded, span_in_words
from verglas.network.terms import Source
from verglas.surface import KNOWN_STATES, Evidence, State

ENOUGH_SUPPORT = 0.3
"""A worse state needs only this much to prevail, since a wrong "dry" costs more than a wrong "wet"."""
_LEAST_FOR_DRY = 0.5
_TOO_WARM_FOR_ICE_C = 5.0


@dataclass(frozen=True)
class Vote:
    """A source's evidence as it counts now. An ``UNKNOWN`` one has no weight, and a ``note`` on why."""

    source: Source
    state: State
    weight: float
    note: str
    evidence: Evidence | None
    stale: bool = False

    @classmethod
    def of(
        cls,
        source: Source,
        evidence: Evidence | None,
        reliability: float,
        limit: timedelta,
        now: datetime,
        surface_temp_c: float | None = None,
    ) -> "Vote":
        """Weigh evidence by its age, up to ``limit``."""
        if evidence is None:
            return cls(source, State.UNKNOWN, 0, "has not reported", None, stale=True)
        age = now - evidence.time
        if age > limit:
            note = f"stale: last heard {span_in_words(age)} ago"
            return cls(source, State.UNKNOWN, 0, note, evidence, stale=True)
        state, note = _by_its_chances(evidence)
        if state is State.UNKNOWN:
            return cls(source, state, 0, note, evidence)
        if state is State.ICE and (surface_temp_c or 0) >= _TOO_WARM_FOR_ICE_C:
            return cls(source, State.UNKNOWN, 0, "reports ice on a road far above freezing", evidence)
        return cls(source, state, faded(reliability, age), note, evidence)

    @property
    def chances(self) -> dict[State, float]:
        """Its probability for each state that it can tell."""
        return dict(self.evidence.probabilities) if self.evidence else {}


@dataclass(frozen=True)
class Fused:
    """The surface now. An ``UNKNOWN`` one has a ``reason``."""

    state: State
    confidence: float | None = None
    reason: str | None = None
    disagreement: str | None = None


def fuse(votes: Sequence[Vote], freezing: bool) -> Fused:
    """The worst state that some source names and that has enough support.

    ``freezing`` says that the surface is measured to be at or below its freezing point.
    """
    counted = [vote for vote in votes if vote.weight > 0]
    if not counted:
        return Fused(State.UNKNOWN, reason="; ".join(f"{vote.source}: {vote.note}" for vote in votes))
    named = [state for state in KNOWN_STATES if any(vote.state is state for vote in counted)]
    supports = {state: support(counted, state) for state in named}
    if len(named) > 1 and (freezing or supports.get(State.DRY, 0) < _LEAST_FOR_DRY):
        supports.pop(State.DRY, None)
    elif freezing and named == [State.DRY] and not any(State.ICE in vote.chances for vote in counted):
        return Fused(State.UNKNOWN, reason="it looks dry, but it is freezing and nothing here can tell ice")
    supported = [state for state, share in supports.items() if share >= ENOUGH_SUPPORT]
    state = supported[-1] if supported else max(reversed(supports), key=supports.__getitem__)
    disagreement = _disagreement(counted, state, freezing) if len(named) > 1 else None
    return Fused(state, round(supports[state], 3), disagreement=disagreement)


def support(votes: Sequence[Vote], state: State) -> float:
    """The weighted mean probability of a state, among the sources that can tell it and no others."""
    able = [(vote.weight, vote.chances[state]) for vote in votes if state in vote.chances]
    return sum(weight * chance for weight, chance in able) / sum(weight for weight, _ in able) if able else 0


def _by_its_chances(evidence: Evidence) -> tuple[State, str]:
    """A model can decide on dry and yet hold it less likely than not."""
    chances = evidence.probabilities
    dry = chances.get(State.DRY, 0)
    if evidence.state is not State.DRY or dry >= _LEAST_FOR_DRY:
        return evidence.state, evidence.reason
    rival = max(reversed(KNOWN_STATES[1:]), key=lambda state: chances.get(state, 0))
    state = rival if chances.get(rival, 0) >= ENOUGH_SUPPORT else State.UNKNOWN
    return state, "it reads dry, but that is less likely than not"


def _disagreement(votes: Sequence[Vote], state: State, freezing: bool) -> str:
    ordered = sorted(votes, key=lambda vote: vote.state is not state)
    said = ", ".join(f"the {vote.source} says {vote.state}" for vote in ordered)
    others = [vote for vote in votes if vote.state is not state]
    if all(state not in vote.chances for vote in others):
        why = f"the {' and the '.join(vote.source for vote in others)} cannot tell {state}"
    elif freezing and all(vote.state is State.DRY for vote in others):
        why = "a freezing road is dry only if every source says so"
    elif all(KNOWN_STATES.index(vote.state) < KNOWN_STATES.index(state) for vote in others):
        why = "the worse state counts when the evidence for it is fair"
    else:
        why = "its evidence is fresher or more reliable"
    return f"{said.capitalize()}. Taken as {state}: {why}."
