"""The settings of where alerts are sent."""

from typing import Annotated

from pydantic import Field

from verglas.network.terms import AlertKind, Level
from verglas.service.settings.kinds import Name, Section


class Wishes(Section):
    """Which alerts a recipient gets. Once it has been told of an alert, it also gets the updates and the end."""

    kinds: Annotated[tuple[AlertKind, ...], Field(min_length=1)] = tuple(AlertKind)
    """The kinds of alert: `ice` (which includes snow), `site_silent` and `feed_silent`."""
    min_level: Level = Level.WARNING
    """`warning` gives every alert. `danger` gives only those where the road is slippery now."""
    sites: tuple[Name, ...] = ()
    """Only these sites, by id, and those on `routes`. With neither, all sites. A silent feed passes both."""
    routes: tuple[Name, ...] = ()
    """Only the sites on these routes, and those in `sites`."""
    escalated_only: bool = False
    """Only alerts that nobody has answered within `alerts.escalate_after_min`."""
    exercises: bool = False
    """Whether it also gets the alerts of an exercise, such as a replay. They are marked as exercises."""
    expire_min: Annotated[float, Field(ge=1, le=10_080)] = 360
    """A message that cannot be delivered is given up after this many minutes, unless its alert is still open."""


class OutputSettings(Section):
    """Where alerts are sent."""
