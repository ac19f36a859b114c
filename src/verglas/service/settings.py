"""The settings of a control room. Each field is a key of its TOML file."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from unicodedata import normalize

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    IPvAnyNetwork,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from verglas.feeds.addresses import checked
from verglas.readings.zones import zone_named


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path()) / path.expanduser()


Place = Annotated[Path, AfterValidator(_beside_the_file)]
Minutes = Annotated[float, Field(ge=0, le=1440)]
Probability = Annotated[float, Field(gt=0, lt=1)]
Days = Annotated[int, Field(ge=1, le=36_500)]
Name = Annotated[
    str,
    Field(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f]+$"),
    # As the readers spell a station's name.
    AfterValidator(lambda text: normalize("NFC", text)),
]


class _Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
    )


class CameraSettings(_Section):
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


class RadarSettings(_Section):
    """A site's radar or other multi-channel sensor."""

    model: Place
    folder: Place | None = None
    reliability: Annotated[float, Field(gt=0, le=1)] = 0.8


class SiteSettings(_Section):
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


class FolderSettings(_Section):
    """A folder that loggers write station logs to."""

    path: Place
    name: Name | None = None
    mapping: Place | None = None

    @property
    def feed(self) -> str:
        """What it is called on the screen."""
        return self.name or f"folder {self.path.name}"


class IcingSettings(_Section):
    """The forecast, and the advice that follows from it."""

    model: Place | None = None
    matrix: Place | None = None
    callout_min: Minutes = 30
    route_min: Minutes = 60


class AlertSettings(_Section):
    """When alerts are raised, escalated and cleared."""

    raise_at: Probability = 0.3
    clear_below: Probability = 0.1
    within_min: Annotated[int, Field(ge=15, le=360, multiple_of=15)] = 180
    clear_after_min: Minutes = 120
    escalate_after_min: Annotated[float, Field(gt=0, le=1440)] = 15

    @model_validator(mode="after")
    def _leaves_a_gap(self) -> Self:
        if self.clear_below > self.raise_at:
            raise ValueError("clear_below must not be above raise_at")
        return self


class RetentionSettings(_Section):
    """How long things are kept. Decisions, incidents, cases and training labels are kept for ever."""

    readings_days: Annotated[int, Field(ge=14, le=36_500)] = 60
    alerts_days: Days = 400
    audit_days: Days = 400


class ServerSettings(_Section):
    """Where the service listens, and its limits."""

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65_535)] = 8080
    public_url: str | None = None
    allowed_hosts: tuple[Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]+$")], ...] = ()
    trusted_proxies: tuple[IPvAnyNetwork, ...] = ()
    max_upload_mb: Annotated[float, Field(ge=1, le=4096)] = 64
    session_hours: Annotated[float, Field(gt=0, le=8760)] = 14

    @field_validator("public_url")
    @classmethod
    def _is_origin(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(r"(?i)https?://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d+)?/?", url):
            raise ValueError("give an address with no path, such as https://roads.example.org")
        return url

    @property
    def upload_bytes(self) -> int:
        """``max_upload_mb`` in bytes."""
        return round(self.max_upload_mb * 2**20)


class ConsoleSettings(_Section):
    """How the console looks until a user chooses otherwise."""

    units: Literal["C", "F"] = "C"
    map_tiles: str | None = None
    map_credit: str = ""

    @field_validator("map_tiles")
    @classmethod
    def _is_tile_address(cls, address: str | None) -> str | None:
        if address is not None and not (
            re.fullmatch(r"https?://[A-Za-z0-9.-]+(:[0-9]+)?/([^{}\s]|\{[zxy]\})+", address)
            and all(part in address for part in ("{z}", "{x}", "{y}"))
        ):
            raise ValueError(
                "give one host and {z}, {x} and {y}, as in https://tiles.example/{z}/{x}/{y}.png"
            )
        return address


class Settings(_Section):
    """Read a file with ``settings_file.read_settings``, or build these in code."""

    name: Name = "Verglas"
    timezone: str = "UTC"
    data: Annotated[Place, Field(validate_default=True)] = Path("verglas-data")
    database: SecretStr | None = None
    stations: Place | None = None
    cases: Place | None = None
    sites: tuple[SiteSettings, ...] = ()
    folders: tuple[FolderSettings, ...] = ()
    icing: IcingSettings = IcingSettings()
    alerts: AlertSettings = AlertSettings()
    retention: RetentionSettings = RetentionSettings()
    server: ServerSettings = ServerSettings()
    console: ConsoleSettings = ConsoleSettings()

    @field_validator("timezone")
    @classmethod
    def _is_zone(cls, name: str) -> str:
        zone = zone_named(name)
        if zone.name == "UTC" and zone.offset:
            raise ValueError("give the zone by its name, such as Asia/Kolkata")
        return zone.name

    @field_validator("sites")
    @classmethod
    def _are_distinct(cls, sites: Any) -> Any:
        seen = set()
        for site in sites:
            if site.id in seen:
                raise ValueError(f"two sites have the id '{site.id}'")
            seen.add(site.id)
        return sites

    @field_validator("folders")
    @classmethod
    def _are_told_apart(cls, folders: Any) -> Any:
        if len({folder.feed for folder in folders}) < len(folders):
            raise ValueError("two folders go by one name. Give each a name of its own")
        return folders

    @property
    def database_url(self) -> str:
        """With its password."""
        return self.database.get_secret_value() if self.database else f"sqlite:///{self.data / 'verglas.db'}"
