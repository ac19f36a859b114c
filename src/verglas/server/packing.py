"""Holding an uploaded file to the size limit as it would be once unpacked."""

from io import BytesIO
from zipfile import ZipFile

import polars as pl

from verglas.errors import VerglasError
from verglas.readings.notes import Notes
from verglas.readings.sources import Source, unpacked
from verglas.server.bodies import too_large
from verglas.service.uploads import as_file

_ZIP, _GZIP, _PARQUET = b"PK\x03\x04", b"\x1f\x8b", b"PAR1"
_BYTES_A_CELL = 4
"""About what a cell takes in CSV."""


def check_packed(content: bytes, limit: int) -> None:
    """Refuse a gzip, zip, workbook or Parquet file that holds more than ``limit`` bytes."""
    if not content.startswith((_ZIP, _GZIP, _PARQUET)):
        return
    room = limit
    with as_file(content) as path:
        for source in unpacked(path, None, Notes()):
            room -= _size(source, room)
            if room < 0:
                raise too_large(limit)


def _size(source: Source, room: int) -> int:
    content = bytearray()
    for block in source.blocks:
        content += block
        if len(content) > room:
            return len(content)
    if content.startswith(_ZIP):
        return sum(member.file_size for member in ZipFile(BytesIO(content)).infolist())
    if content.startswith(_PARQUET):
        try:
            table = pl.scan_parquet(BytesIO(content))
            return table.select(pl.len()).collect().item() * len(table.collect_schema()) * _BYTES_A_CELL
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            raise VerglasError(f"{source.name}: the Parquet file is damaged. Send it again.") from None
    return len(content)
