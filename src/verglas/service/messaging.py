"""From episodes to the messages that tell of them."""

from datetime import datetime
from secrets import token_hex

from verglas.network.episodes import Episode
from verglas.network.terms import AlertKind, AlertStatus, Change, Level
from verglas.outputs.messages import AlertState, Location, Message, MessageType
from verglas.service.settings import Settings, SiteSettings
from verglas.service.situation import Situation

ANSWERS = {Change.ACKNOWLEDGED: "Acknowledged.", Change.SNOOZED: "Snoozed."}
"""Operators' notes on these stay in the control room."""


class Composer:
    """Words the messages of one control room."""

    def __init__(self, situation: Situation, exercise: bool) -> None:
        settings = situation.settings
        self._sites = situation.sites
        self._always = {"exercise": exercise, "sender": settings.name, "credits": tuple(settings.credits)}
        # The public address is the live room's, which knows nothing of an exercise's alerts.
        self._console = None if exercise else settings.server.public_url

    def site_of(self, episode: Episode) -> SiteSettings | None:
        """None for a feed, and for a site that has left the settings."""
        return None if episode.kind is AlertKind.FEED_SILENT else self._sites.get(episode.subject)

    def message(
        self, episode: Episode, type: MessageType, now: datetime, before: AlertState | None = None
    ) -> Message:
        """A message with an id of its own. Ids are random, since a restore would make a count repeat."""
        site, is_feed = self.site_of(episode), episode.kind is AlertKind.FEED_SILENT
        subject = {"feed_id" if is_feed else "site_id": episode.subject}
        has_thawed = episode.kind is AlertKind.ICE and bool(site and episode.calm_since)
        return Message(
            id=token_hex(12),
            type=type,
            timestamp=now,
            text=_text(episode, type),
            all_clear=has_thawed and not (episode.is_open or episode.cleared_by),
            before=before,
            after=AlertState.model_validate(vars(episode) | subject),
            site=site and Location.model_validate(vars(site) | {"name": site.name or site.id}),
            url=self._console and f"{self._console.rstrip('/')}/alert?id={episode.id}",
            **self._always,  # type: ignore[arg-type]
        )


def trial_message(settings: Settings, now: datetime) -> Message:
    """What "send a test" sends. It has the shape of any other message, about no site."""
    text = "This is a test. It says nothing of any road, and needs no action."
    after = AlertState(
        id=f"test-{token_hex(6)}",
        kind=AlertKind.ICE,
        title=f"Test from {settings.name}",
        detail=text,
        level=Level.WARNING,
        status=AlertStatus.CLEARED,
        raised_at=now,
        updated_at=now,
        cleared_at=now,
        revision=1,
    )
    return Message(
        id=token_hex(12),
        type="test",
        timestamp=now,
        exercise=True,
        sender=settings.name,
        text=text,
        after=after,
    )


def _text(episode: Episode, type: MessageType) -> str:
    if type == "new" or not episode.news:
        return f"{episode.title}. {episode.detail}"
    if type == "end":
        why = episode.news[-1].text
        return f"Closed by an operator: {why}" if episode.cleared_by else why
    return " ".join(ANSWERS.get(event.change, event.text) for event in episode.news)
