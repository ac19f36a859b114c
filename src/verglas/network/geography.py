"""Which site is nearest to a place on the network."""

from collections.abc import Iterable
from dataclasses import dataclass

from verglas.earth import great_circle_km


@dataclass(frozen=True)
class Spot:
    """A place, by coordinates or by route and kilometre post, or both."""

    latitude: float | None = None
    longitude: float | None = None
    route: str | None = None
    km: float | None = None

    def km_to(self, other: "Spot") -> float | None:
        """Along the route where they share one, and else as the crow flies."""
        if (
            self.km is not None
            and other.km is not None
            and place_key(self.route) == place_key(other.route) != ""
        ):
            return abs(self.km - other.km)
        if (
            self.latitude is None
            or self.longitude is None
            or other.latitude is None
            or other.longitude is None
        ):
            return None
        return float(great_circle_km(self.latitude, self.longitude, other.latitude, other.longitude))


def nearest(spot: Spot, sites: Iterable[tuple[str, Spot]]) -> tuple[str, float] | None:
    """The nearest site's id and its distance in km, if any can be measured."""
    measured = [(km, site) for site, place in sites if (km := spot.km_to(place)) is not None]
    return (min(measured)[1], round(min(measured)[0], 2)) if measured else None


def place_key(name: str | None) -> str:
    """What is left of a route's or region's name for comparing: ``E 6`` is ``e6``."""
    return "".join(filter(str.isalnum, name or "")).casefold()
