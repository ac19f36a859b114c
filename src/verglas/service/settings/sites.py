"""The settings of sites, and of the folders that their loggers write to."""

from typing import Annotated, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from verglas.feeds.addresses import checked
from verglas.service.settings.kinds import Minutes, Name, Place, Section


class CameraSettings(Section):
    """A site's camera. With neither ``url`` nor ``folder``, its pictures are uploaded."""

    url: SecretStr | None = None
    every_s: Annotated[float, Field(ge=1, le=86_400)] = 300
    folder: Place | None = None
    model: Place | None = None
    reliability: Annotated[float, Field(gt=0, le=1)] = 0.6

    @field_validator("url")
    @classmethod
    def _is_address(cls, url: SecretStr | None) -> SecretStr | None:
        if url:
            checked(url.get_secret_value(), ("http", "https", "rtsp", "rtsps"))
        return url


class RadarSettings(Section):
    """A site's radar or other multi-channel sensor."""

    model: Place
    folder: Place | None = None
    reliability: Annotated[float, Field(gt=0, le=1)] = 0.8


class SiteSettings(Section):
    """A site. Its ``id`` is its station's name in the logs."""

    id: Name
    name: Name | None = None
    latitude: Annotated[float, Field(ge=-90, le=90)] | None = None
    longitude: Annotated[float, Field(ge=-180, le=180)] | None = None
    route: Name | None = None
    km: float | None = None
    bridge: bool = False
    callout_min: Minutes | None = None
    route_min: Minutes | None = None
    station: bool = True
    station_reliability: Annotated[float, Field(gt=0, le=1)] = 0.9
    camera: CameraSettings | None = None
    radar: RadarSettings | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("give both latitude and longitude, or neither")
        if not (self.station or self.camera or self.radar):
            raise ValueError("it has no station, camera or radar")
        return self


class FolderSettings(Section):
    """A folder that loggers write station logs to."""

    path: Place
    name: Name | None = None
    mapping: Place | None = None

    @property
    def feed(self) -> str:
        """What it is called on the screen."""
        return self.name or f"folder {self.path.name}"
