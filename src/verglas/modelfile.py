"""The one file format of every model and case base: a zip of a JSON card, arrays and tables.

Loading runs no code. Arrays are ``.npy`` members read without pickle, and tables are Parquet members.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from verglas.atomic import replacing
from verglas.errors import VerglasError

MAX_UNPACKED_BYTES = 4 * 2**30
_CARD = "card.json"
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    pl.exceptions.PolarsError,
    EOFError,
    LookupError,
    RuntimeError,
    TypeError,
    ValueError,
)


@dataclass(frozen=True)
class ModelFile:
    """What a model stores. ``version`` counts the layouts of one ``kind``, from 1."""

    kind: str
    version: int
    inputs: list[str]
    training: dict[str, Any]
    scores: dict[str, Any]
    settings: dict[str, Any] = field(default_factory=dict)
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)

    def card(self) -> dict[str, Any]:
        """Everything but the arrays and tables."""
        return {name: value for name, value in vars(self).items() if name not in ("arrays", "tables")}

    def save(self, path: str | Path) -> None:
        """Write the file whole or not at all. Equal models give equal bytes."""
        with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
            card = json.dumps(self.card(), indent=1, ensure_ascii=False)
            archive.writestr(zipfile.ZipInfo(_CARD), card)
            for name, array in self.arrays.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
            for name, table in self.tables.items():
                packed = io.BytesIO()
                table.write_parquet(packed)
                archive.writestr(zipfile.ZipInfo(f"{name}.parquet"), packed.getbuffer())


@contextmanager
def opened(path: str | Path, kind: str, newest_version: int) -> Iterator[ModelFile]:
    """Yield a stored model of one kind. Build the engine's object inside the block.

    A part that is missing or has the wrong shape then gets the same refusal as any other damage.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            stored = _read(archive, path, kind, newest_version)
        yield stored
    except VerglasError:
        raise
    except OSError as error:
        raise VerglasError(f"{path}: cannot read the {kind} model: {error.strerror or error}.") from error
    except _DAMAGE as error:
        raise VerglasError(
            f"{path}: damaged, or not a Verglas {kind} model ({error}). Restore a copy, or make it again."
        ) from error


def _read(archive: zipfile.ZipFile, path: str | Path, kind: str, newest_version: int) -> ModelFile:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise VerglasError(f"{path}: unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB.")
    card = json.loads(archive.read(_CARD))
    if card["kind"] != kind:
        raise VerglasError(f"{path}: this is a model of kind '{card['kind']}', and '{kind}' is needed here.")
    if card["version"] > newest_version:
        raise VerglasError(
            f"{path}: written by a newer Verglas (format {card['version']}; this one reads up to "
            f"{newest_version}). Upgrade Verglas."
        )
    arrays, tables = {}, {}
    for member in archive.namelist():
        name, _, suffix = member.rpartition(".")
        if suffix == "npy":
            arrays[name] = np.load(io.BytesIO(archive.read(member)), allow_pickle=False)
        elif suffix == "parquet":
            tables[name] = pl.read_parquet(archive.read(member))
    return ModelFile(**card, arrays=arrays, tables=tables)
