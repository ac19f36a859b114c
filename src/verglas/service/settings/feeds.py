"""The settings of road agencies' station feeds."""

from verglas.service.settings.kinds import Section


class DigitrafficSettings(Section):
    """Fintraffic's road weather stations."""

    @property
    def credit(self) -> str | None:
        """What the data's licence asks to be shown."""
        return None


class DatexSettings(Section):
    """A DATEX II v3 source of measured weather."""

    @property
    def credit(self) -> str | None:
        """What the data's licence asks to be shown."""
        return None
