"""One site at one moment: its votes, their fusion and its risk, as the rules and the board need them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from verglas.icing import Status
from verglas.icing.outlook import POSSIBLE_PROBABILITY, WARNING_PROBABILITY
from verglas.network.freshness import age_limit
from verglas.network.fusion import Fused, Vote, fuse
from verglas.network.ice_alerts import IceSigns
from verglas.network.risk import SLIPPERY, Risk, assess
from verglas.network.silence import NO_FEED, Pulse, Sight
from verglas.network.terms import Source
from verglas.service.forecasts import StationAnswer
from verglas.service.heard import Heard
from verglas.service.settings import SiteSettings
from verglas.service.situation import Situation
from verglas.service.views import Outage, Site
from verglas.surface import State

_HOUR = timedelta(hours=1)
_LONG_AGO = datetime.fromtimestamp(0, UTC)
_NO_VALUES = dict.fromkeys(
    (
        "surface_temp_c",
        "air_temp_c",
        "dew_point_c",
        "freezing_point_c",
        "lowest_c",
        "p_freeze",
        "drivers",
        "issued",
    )
)
_URGENCY = {status: rank for rank, status in enumerate(Status)}


@dataclass(frozen=True)
class Assessment:
    """``heard`` has the sources in service, and ``outages`` the others."""

    site: SiteSettings
    now: datetime
    station: StationAnswer
    heard: Mapping[Source, Heard | None]
    outages: Mapping[Source, Outage]
    votes: list[Vote]
    fused: Fused
    risk: Risk

    @classmethod
    def of(
        cls,
        site: SiteSettings,
        station: StationAnswer | None,
        situation: Situation,
        outages: Mapping[tuple[str, Source], Outage],
        returns: Mapping[tuple[str, Source], datetime],
        now: datetime,
    ) -> "Assessment":
        """Judge a site from its station's answer and its other sources' last words.

        ``returns`` says when each source last came back into service.
        """
        sources = [source for source in Source if getattr(site, source)]
        out = {source: outages[site.id, source] for source in sources if (site.id, source) in outages}
        heard = {source: situation.heard.get((site.id, source)) for source in sources if source not in out}
        if Source.STATION in out:
            station = StationAnswer.none(f"the station is out of service: {out[Source.STATION].reason}")
        elif station is None:
            why = "no recent readings" if heard.get(Source.STATION) else "no readings yet"
            station = StationAnswer.none(why if site.station else "no station here, so no forecast")
        votes, surface_c = [], station.values.get("surface_temp_c")
        for source in sources:
            last = heard.get(source)
            evidence, limit = (last.evidence, last.limit) if last else (None, timedelta(0))
            if source in out:
                votes.append(Vote(source, State.UNKNOWN, 0, f"out of service: {out[source].reason}", None))
            elif source is Source.STATION:
                told = station.evidence or evidence
                vote = Vote.of(source, told, site.station_reliability, station.limit, now, surface_c)
                if vote.state is State.DRY and not station.is_known:
                    # One sensor in the road gives both, so its "dry" fails with its temperature.
                    vote = Vote(source, State.UNKNOWN, 0, station.forecast.reason or "", told)
                votes.append(vote)
            elif evidence and evidence.time < returns.get((site.id, source), _LONG_AGO):
                votes.append(Vote(source, State.UNKNOWN, 0, "not heard since its return to service", None))
            else:
                reliability = getattr(site, source).reliability
                votes.append(Vote.of(source, evidence, reliability, limit, now, surface_c))
        fused = fuse(votes, station.forecast.freezing)
        return cls(site, now, station, heard, out, votes, fused, assess(station.forecast, fused, now))

    @property
    def name(self) -> str:
        """What people call the site."""
        return self.site.name or self.site.id

    @property
    def rank(self) -> tuple[object, ...]:
        """Sorts by time to ice."""
        prospect = self.risk.prospect
        lowest = self.station.values.get("lowest_c") or 0
        soonest = (prospect.ice_at is None, max(prospect.ice_at or self.now, self.now))
        later = prospect.night.ice_at if prospect.night and not prospect.ice_at else None
        tonight = (later is None, later or self.now)
        return _URGENCY[self.risk.status], *soonest, *tonight, -(prospect.p_ice or 0), lowest, self.site.id

    def signs(self, clear_below: float) -> IceSigns:
        """For the rules of ice alerts."""
        prospect, counted = self.risk.prospect, [vote for vote in self.votes if vote.weight]
        p_ice, observed_at = prospect.p_ice_soon, self.station.observed_at
        if not self.site.station and counted:
            # Nothing can be forecast here, so an alert lasts as long as what was seen.
            p_ice, observed_at = p_ice or 0.0, max(vote.evidence.time for vote in counted if vote.evidence)
        p_freeze = self.station.values.get("p_freeze")
        may_freeze = p_freeze is None or p_freeze >= clear_below
        dangerous = (State.SNOW, State.ICE) if not self.site.station else set(State) - {State.DRY}
        return IceSigns(
            site=self.site.id,
            name=self.name,
            slippery=self.risk.status in SLIPPERY or self.fused.state is State.SNOW,
            p_ice=p_ice,
            observed_at=observed_at,
            cause=prospect.cause,
            ice_at=prospect.ice_at,
            treat_by=prospect.treat_by,
            reason=self.risk.reason,
            witnesses=tuple(vote.source.value for vote in counted if vote.state in dangerous),
            lost=tuple(vote.source.value for vote in self.votes if may_freeze and not vote.weight),
        )

    def pulses(self, opened_at: datetime) -> list[Pulse]:
        """For the rules of silent feeds. A site that has never reported is awaited from the start."""
        pulses = [
            Pulse(
                self.site.id,
                last.feed,
                last.time,
                self.station.limit if source is Source.STATION else last.limit,
            )
            for source, last in self.heard.items()
            if last
        ]
        awaited = Pulse(self.site.id, NO_FEED, opened_at, age_limit(Source.STATION, None))
        return [*pulses, awaited] if self._main_source and not self.heard[self._main_source] else pulses

    def sight(self, opened_at: datetime) -> Sight | None:
        """For the rules of silent sites. None is due for a site that is out of service."""
        source, site = self._main_source, self.site.id
        if source is None:
            return None
        last, station = self.heard[source], self.station
        if last is None:
            return Sight(site, self.name, NO_FEED, opened_at, station.limit, False, "it has never reported")
        if source is Source.STATION:
            seen_at = station.observed_at or (_LONG_AGO if station.source else last.time)
            reason = station.forecast.reason or ""
            return Sight(site, self.name, last.feed, seen_at, station.limit, station.is_known, reason)
        usable = self.now - last.time <= last.limit
        return Sight(site, self.name, last.feed, last.time, last.limit, usable, self.fused.reason or "")

    @property
    def _main_source(self) -> Source | None:
        """The station, without which there is no forecast; at a site with none, the last one heard."""
        if self.site.station:
            return Source.STATION if Source.STATION in self.heard else None
        times = {source: last.time if last else _LONG_AGO for source, last in self.heard.items()}
        return max(times, key=times.__getitem__, default=None)

    def view(self, treated_at: datetime | None, alert_ids: list[str]) -> Site:
        """The site's row of the board."""
        prospect, site = self.risk.prospect, self.site
        return Site.model_validate(
            _NO_VALUES
            | dict(self.station.values)
            | vars(prospect)
            | {name: getattr(site, name) for name in ("id", "latitude", "longitude", "route", "km")}
            | vars(self.fused)
            | {
                "name": self.name,
                "status": self.risk.status,
                "reason": self.risk.reason or (self.fused.reason if not site.station else None),
                "sources": [self._verdict(vote) for vote in self.votes],
                "observed_at": self.station.observed_at,
                "treated_at": treated_at,
                "strip": self._strip(),
                "night": prospect.night and vars(prospect.night) | dict(self.station.night or {}),
                "salt": self._salt(),
                "alert_ids": alert_ids,
            }
        )

    def _salt(self) -> Mapping[str, Any] | None:
        """What salt should do is not shown against what is seen: ice, snow, or water that it has left out."""
        contradicted = self.risk.status in SLIPPERY or self.fused.state in (State.ICE, State.SNOW)
        return None if contradicted or self.risk.as_if_wet else self.station.salt

    def _verdict(self, vote: Vote) -> dict[str, Any]:
        chances = vote.chances
        return {
            "source": vote.source,
            "state": vote.state,
            "time": vote.evidence.time if vote.evidence else None,
            "confidence": round(chances[vote.state], 3) if vote.state in chances else None,
            "tells": list(chances),
            "weight": round(vote.weight, 3),
            "note": vote.note or None,
            "out_of_service": self.outages.get(vote.source),
        }

    def _strip(self) -> list[dict[str, Any]]:
        start, bands = self.station.values.get("issued") or self.now, []
        hours = list(zip(self.risk.prospect.hourly, self.station.hourly_c, strict=False))
        for hour in range(6):
            p_ice, surface_c = hours[hour] if hour < len(hours) else (None, None)
            risk = self._risk_in(p_ice, surface_c, is_first=hour == 0)
            span = {"start": start + hour * _HOUR, "end": start + (hour + 1) * _HOUR}
            bands.append(span | {"risk": risk, "p_ice": p_ice, "surface_temp_c": surface_c})
        return bands

    def _risk_in(self, p_ice: float | None, surface_c: float | None, is_first: bool) -> str:
        slippery = self.risk.status in SLIPPERY
        if p_ice is None or surface_c is None:
            return "ice" if slippery and is_first else "unknown"
        cold = surface_c <= self.station.values["freezing_point_c"]
        if slippery and (is_first or cold):
            return "ice"
        if p_ice >= POSSIBLE_PROBABILITY or slippery:
            return "likely" if p_ice >= WARNING_PROBABILITY and not slippery else "possible"
        return "cold" if cold else "clear"
