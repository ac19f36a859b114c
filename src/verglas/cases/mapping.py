"""A user's word on an accident table: the reader's settings, and corrections to what is inferred."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from verglas.cases.roles import Role
from verglas.cases.spellings import KM_PER_UNIT
from verglas.errors import VerglasError
from verglas.readings import ReadOptions
from verglas.readings.decoding import as_utf8
from verglas.readings.notes import Notes

_MAX_BYTES = 2**20


@dataclass(frozen=True)
class CaseMapping(ReadOptions):
    """The fields are the keys of a mapping file."""

    roles: Mapping[str, str] = field(default_factory=dict)
    """A column, by its name in the file or in the base, to its `Role`."""
    others: str | None = None
    """``text`` or ``ignore``: the role of every column that the mapping does not name."""
    outcome: str | None = None
    """The column to estimate: a number, or the time at which the case ended."""
    post_unit: str | None = None
    same_case: tuple[str, ...] = ()
    """Rows that agree in these columns are reports of one accident, and the last one counts."""
    defaults: Mapping[str, str] = field(default_factory=dict)
    """A column, by its name in the base, to what its empty cells stand for."""
    merge: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """A new column to the ones it is filled from, for files that name one thing differently."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for column, role in self.roles.items():
            if role not in list(Role):
                raise VerglasError(f"the role of '{column}' is '{role}'. Use one of {', '.join(Role)}.")
        if self.others not in (None, Role.TEXT, Role.IGNORE):
            raise VerglasError(f"others is '{self.others}'. Use text or ignore.")
        if self.post_unit not in (None, *KM_PER_UNIT):
            raise VerglasError(f"post_unit is '{self.post_unit}'. Use km, m or mi.")

    @classmethod
    def from_file(cls, path: str | Path) -> Self:
        """Read a mapping file, which is TOML."""
        try:
            with Path(path).open("rb") as file:
                content = file.read(_MAX_BYTES + 1)
            if len(content) > _MAX_BYTES:
                raise VerglasError("larger than the limit of 1 MiB for a mapping file.")
            text = b"".join(as_utf8(str(path), [content], None, Notes())).decode()
            return cls._checked(tomllib.loads("\n".join(text.replace("\xa0", " ").splitlines())))
        except OSError as error:
            raise VerglasError(f"{path}: cannot read the mapping file: {error.strerror}.") from error
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise VerglasError(
                f'{path}: not valid TOML: {error}. Write each setting as name = "value".'
            ) from error
        except (VerglasError, UnicodeError) as error:
            raise VerglasError(f"{path}: {error}") from error

    @classmethod
    def _checked(cls, settings: dict[str, Any]) -> Self:
        from pydantic import ConfigDict, TypeAdapter, ValidationError

        types: dict[str, Any] = {setting.name: setting.type for setting in fields(cls)}
        checked = {}
        for key, value in settings.items():
            name = key.lower().replace("-", "_")
            if name not in types:
                raise VerglasError(f"'{key}' is not a setting. The settings are {', '.join(types)}.")
            adapter: TypeAdapter[Any] = TypeAdapter(
                types[name], config=ConfigDict(coerce_numbers_to_str=True)
            )
            try:
                checked[name] = adapter.validate_python(value)
            except ValidationError as error:
                fault = error.errors()[0]
                raise VerglasError(f"{'.'.join(map(str, (key, *fault['loc'])))}: {fault['msg']}.") from error
        return cls(**checked)

    def for_reader(self) -> ReadOptions:
        """The settings that turn files into text. Names, codes and times are dealt with afterwards."""
        return ReadOptions(missing=self.missing, encoding=self.encoding, sheet=self.sheet, member=self.member)
