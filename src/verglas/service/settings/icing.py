"""The settings of the forecast, and of the weather that drives it."""

from verglas.service.settings.kinds import Minutes, Place, Section


class IcingSettings(Section):
    """The forecast, and the advice that follows from it."""

    model: Place | None = None
    matrix: Place | None = None
    callout_min: Minutes = 30
    route_min: Minutes = 60


class WeatherSettings(Section):
    """A weather forecast for every site with coordinates."""

    @property
    def credit(self) -> str | None:
        """What the provider's licence asks to be shown."""
        return None
