"""What a table cannot say for itself, and the mapping file that keeps it."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from verglas.errors import VerglasError
from verglas.readings.decoding import as_utf8
from verglas.readings.notes import Notes
from verglas.readings.zones import zone_named

_DATE_ORDERS = ("dmy", "mdy", "ymd")
_MAX_MAPPING_BYTES = 2**20


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table. The fields are the keys of a mapping file."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """Verglas's name to the file's column. ``time`` may join several: ``"date+hour"``."""
    timezone: str | None = None
    """The zone of times that carry none: ``Europe/Vilnius``, ``UTC`` or ``+01:00``."""
    date_order: str | None = None
    """``dmy``, ``mdy`` or ``ymd``, for dates such as 01/02/2024."""
    units: Mapping[str, str] = field(default_factory=dict)
    """A station log's column, by either name, to its unit. ``temperature`` covers unlabelled ones."""
    codes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For a column, by Verglas's name, the word that each code stands for."""
    missing: tuple[str, ...] = ()
    """Further cells that mean "no value"."""
    decimal: str | None = None
    """``.`` or ``,``, for numbers such as 1,234."""
    encoding: str | None = None
    sheet: str | None = None
    member: str | None = None
    """The files to read from a zip: a name, or a pattern with ``*``."""
    station: str | None = None
    """The name of the station in logs that have no station column."""

    def __post_init__(self) -> None:
        if self.timezone is not None:
            zone_named(self.timezone)
        if self.date_order not in (None, *_DATE_ORDERS):
            raise VerglasError(f"date_order (--date-order) is '{self.date_order}'. Use dmy, mdy or ymd.")
        if self.decimal not in (None, ".", ","):
            raise VerglasError(f'decimal is \'{self.decimal}\'. Use "." or ",".')
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise VerglasError(
                f"encoding '{self.encoding}' is not known. Use a name such as utf-8, cp1257 or big5."
            ) from None

    @classmethod
    def from_file(cls, path: str | Path) -> "ReadOptions":
        """Read a mapping file, which is TOML."""
        try:
            with Path(path).open("rb") as file:
                content = file.read(_MAX_MAPPING_BYTES + 1)
            if len(content) > _MAX_MAPPING_BYTES:
                raise VerglasError("larger than the limit of 1 MiB for a mapping file.")
            text = b"".join(as_utf8(str(path), [content], None, Notes())).decode()
            settings = tomllib.loads("\n".join(text.replace("\xa0", " ").splitlines()))
            return cls(**{_field_name(key): _checked(key, value) for key, value in settings.items()})
        except OSError as error:
            raise VerglasError(f"{path}: cannot read the mapping file: {error.strerror}.") from error
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise VerglasError(
                f'{path}: not valid TOML: {error}. Write each setting as name = "value", with plain quotes.'
            ) from error
        except (VerglasError, UnicodeError) as error:
            raise VerglasError(f"{path}: {error}") from error


def _field_name(key: str) -> str:
    name = key.lower().replace("-", "_")
    known = [setting.name for setting in fields(ReadOptions)]
    if name not in known:
        raise VerglasError(f"'{key}' is not a setting. The settings are {', '.join(known)}.")
    return name


def _checked(key: str, value: Any) -> Any:
    name = _field_name(key)
    if name == "missing":
        markers = value if isinstance(value, list) else [value]
        return tuple(str(m) if type(m) in (int, float) else _text(key, m) for m in markers)
    if name == "codes":
        return {column: _texts(f"{key}.{column}", table) for column, table in _section(key, value).items()}
    if name in ("columns", "units"):
        return _texts(key, value)
    return _text(key, value).lower() if name == "date_order" else _text(key, value)


def _texts(key: str, value: Any) -> dict[str, str]:
    return {name: _text(f"{key}.{name}", entry) for name, entry in _section(key, value).items()}


def _section(key: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise VerglasError(f'{key} must be a section: a line [{key}], then lines of name = "value".')
    return value


def _text(key: str, value: Any) -> str:
    if not isinstance(value, str):
        raise VerglasError(f"{key} must be text in quotes, and is {value!r}.")
    return value.strip()
