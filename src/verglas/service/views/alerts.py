"""Alerts and their histories."""

from datetime import datetime

from verglas.network.terms import AlertKind, AlertStatus, Change, Level
from verglas.service.views.base import View


class Alert(View):
    """One episode, from its raising to its all-clear."""

    id: str
    kind: AlertKind
    site_id: str | None
    feed_id: str | None
    title: str
    detail: str
    """Holds no clock time or temperature, so that it reads right in any zone and unit."""
    level: Level
    status: AlertStatus
    cause: str | None
    ice_at: datetime | None
    treat_by: datetime | None
    p_ice: float | None
    blind: bool
    """The site can no longer be seen, so this stays open on what was last known."""
    raised_at: datetime
    updated_at: datetime
    acknowledged_at: datetime | None
    acknowledged_by: str | None
    snoozed_until: datetime | None
    escalated_at: datetime | None
    cleared_at: datetime | None
    cleared_by: str | None
    """Who closed it, where no reading gave the all-clear."""
    revision: int
    """The number of its latest event."""


class AlertEvent(View):
    """One step of an alert's history."""

    alert_id: str
    revision: int
    time: datetime
    change: Change
    by: str | None
    text: str
