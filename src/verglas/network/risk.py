"""A site's risk: its station's forecast, made graver by what its other sources see, and never milder."""

from dataclasses import dataclass, replace
from datetime import datetime

from verglas.icing import Status
from verglas.icing.outlook import POSSIBLE_PROBABILITY, WARNING_PROBABILITY, Cause
from verglas.network.fusion import Fused
from verglas.surface import State

SLIPPERY = (Status.FROZEN, Status.SNOW)
_MOIST = (State.WET, State.WATER, State.SNOW, State.ICE)


@dataclass(frozen=True)
class Prospect:
    """When ice would come, and what to do about it."""

    p_ice: float | None = None
    p_ice_soon: float | None = None
    """Within the time that alerts look ahead."""
    hourly: tuple[float, ...] = ()
    """The probability of ice by the end of each coming hour."""
    ice_from: datetime | None = None
    ice_at: datetime | None = None
    ice_until: datetime | None = None
    cause: str | None = None
    advice: str | None = None
    treat_by: datetime | None = None
    night: "Prospect | None" = None
    """The same for as far as the weather forecast reaches."""


@dataclass(frozen=True)
class StationForecast:
    """What the icing engine makes of a station alone."""

    status: Status = Status.UNKNOWN
    reason: str | None = None
    freezing: bool = False
    """At or below its freezing point now."""
    as_measured: Prospect = Prospect()
    if_wet: Prospect = Prospect()
    """Should the road be wet after all."""


@dataclass(frozen=True)
class Risk:
    """A site's place on the board."""

    status: Status
    reason: str | None
    prospect: Prospect
    as_if_wet: bool = False
    """Whether another source sees water that the station does not, so that ice is as likely as freezing."""


def assess(forecast: StationForecast, fused: Fused, now: datetime) -> Risk:
    """Join the forecast and the fused surface."""
    status, reason, prospect = forecast.status, forecast.reason, forecast.as_measured
    if status is Status.FROZEN or fused.state not in _MOIST:
        return Risk(status, reason, prospect)
    if as_if_wet := _chances(forecast.if_wet) != _chances(prospect):
        prospect, reason = forecast.if_wet, f"{fused.state} by another source, though dry by the station"
        status = min(status, _status_of(prospect.p_ice or 0), key=list(Status).index)
    if fused.state is State.ICE or forecast.freezing:
        reason = "ice is seen" if fused.state is State.ICE else f"{fused.state}, and below its freezing point"
        cause = Cause.SNOW.value if fused.state is State.SNOW else prospect.cause
        return Risk(Status.FROZEN, reason, _already(prospect, cause, now), as_if_wet)
    if fused.state is State.SNOW and status is not Status.ICE_LIKELY:
        return Risk(
            Status.SNOW, "snow lies on the road", replace(prospect, cause=Cause.SNOW.value), as_if_wet
        )
    return Risk(status, reason, prospect, as_if_wet)


def _chances(prospect: Prospect) -> tuple[object, ...]:
    return prospect.hourly, prospect.night and prospect.night.p_ice


def _status_of(p_ice: float) -> Status:
    if p_ice >= WARNING_PROBABILITY:
        return Status.ICE_LIKELY
    return Status.ICE_POSSIBLE if p_ice >= POSSIBLE_PROBABILITY else Status.NO_ICE


def _already(prospect: Prospect, cause: str | None, now: datetime) -> Prospect:
    hourly = (1.0,) * len(prospect.hourly)
    treat_by = min(prospect.treat_by or now, now)
    night = prospect.night and _already(prospect.night, cause, now)
    return Prospect(1.0, 1.0, hourly, now, now, now, cause, prospect.advice, treat_by, night)
