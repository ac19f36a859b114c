"""Training examples: what was known at past issue times, and what happened next."""

from dataclasses import dataclass

import numpy as np

from verglas.icing.arrays import DAY, HOUR, Floats, Integers
from verglas.icing.nowcast.distribution import Outcomes
from verglas.icing.nowcast.features import Features
from verglas.icing.nowcast.timeline import LEAD_STEPS, STEP, STEPS_PER_HOUR, Timeline, timelines
from verglas.icing.observations import Observations
from verglas.progress import Progress

_MOST_EXAMPLES = 170_000
_MOST_HOURLY_EXAMPLES = 50_000
_WETTING_BELOW_C = 5


@dataclass(frozen=True)
class Examples:
    """One row for each example."""

    issued: Integers
    features: Features
    outcomes: Outcomes

    @classmethod
    def of(cls, observations: Observations, random: np.random.Generator, progress: Progress) -> "Examples":
        """Examples from the log as it is, and from the log thinned to hourly readings, up to a fixed number."""
        views = [(observations, _MOST_EXAMPLES), (_hourly(observations, random), _MOST_HOURLY_EXAMPLES)]
        work = [
            (view, timeline)
            for view, most in views
            for timeline in timelines(_issue_times(observations, most, random), len(observations.places))
        ]
        parts = []
        for done, (view, timeline) in enumerate(work):
            progress("Gathering examples", done, len(work))
            features, fresh = Features.of(view, timeline)
            ahead = timeline.around(observations.surface_shown(timeline.grid), LEAD_STEPS)
            change = ahead[fresh] - features.now[:, None]
            wetted = _wetted(observations, timeline)[fresh]
            wetted[features.now > _WETTING_BELOW_C] = np.nan
            issued = np.broadcast_to(timeline.issued, fresh.shape)[fresh]
            known = np.isfinite(change).any(axis=1)
            parts.append([values[known] for values in (issued, *vars(features).values(), change, wetted)])
        issued, now, inputs, curves, change, wetted = (
            np.concatenate(part) for part in zip(*parts, strict=True)
        )
        return cls(issued, Features(now, inputs, curves), Outcomes(change, wetted))


def _issue_times(observations: Observations, most: int, random: np.random.Generator) -> Integers:
    """Steps in the hours that have readings, as many as give about ``most`` examples."""
    hours = observations.times // HOUR
    station_hours = 1 + np.count_nonzero(np.diff(hours))
    steps = (np.unique(hours)[:, None] * HOUR + np.arange(STEPS_PER_HOUR) * STEP).ravel()
    wanted = np.clip(round(len(steps) * most / (station_hours * STEPS_PER_HOUR)), 1, len(steps))
    return np.sort(random.choice(steps, wanted, replace=False))


def _hourly(observations: Observations, random: np.random.Generator) -> Observations:
    """Keep each station's last reading of every hour, where hours begin at a minute that changes each week."""
    times = observations.times
    minutes = random.integers(4, size=53) * STEP + 1
    hours = (times - minutes[times // (7 * DAY) % len(minutes)]) // HOUR
    return observations.keeping(np.diff(hours, append=-1) != 0)


def _wetted(observations: Observations, timeline: Timeline) -> Floats:
    moist = observations.series("moist").held(timeline.grid, HOUR)
    dry_now = moist[:, timeline.positions, None] == 0
    return np.where(dry_now, np.maximum.accumulate(timeline.around(moist, LEAD_STEPS), axis=-1), np.nan)
