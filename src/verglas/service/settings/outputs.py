"""The settings of where alerts are sent."""

from verglas.service.settings.kinds import Section


class OutputSettings(Section):
    """Where alerts are sent."""
