"""Refusals that a caller may want to tell from bad input."""

from verglas.errors import VerglasError


class NotFound(VerglasError):
    """There is no such site, alert, incident or picture."""


class Conflict(VerglasError):
    """The request is sound, but things have moved on: the alert has cleared, or the incident is closed."""
