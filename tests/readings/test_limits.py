"""Small files that would swell to fill the memory are refused. docs/limits.md states the limits."""

import gzip
import io
import json
import re
import zipfile

import polars as pl
import pytest
import xlsxwriter

from verglas.readings import ReadOptions, read_table

HEADER, ROW = b"station,time,surface_temp_c\n", b"A,2024-01-13T17:00Z,1.5\n"
ODS_ROW = (
    '<table:table-row table:number-rows-repeated="1000000">'
    '<table:table-cell table:number-columns-repeated="90" office:value-type="float" office:value="1"/>'
)


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def workbook(stray, colour=None):
    """With one cell far from the rest, and without the sheet's own word on its size."""
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["km", 1])
        sheet.write(stray, None if colour else 1, book.add_format({"bg_color": colour} if colour else {}))
    with zipfile.ZipFile(file) as archive:
        return zipped(
            {name: re.sub(rb"<dimension.*?>", b"", archive.read(name)) for name in archive.namelist()}
        )


def constant_parquet():
    pl.select(a=pl.repeat(None, 11_000_000, dtype=pl.Boolean)).write_parquet(file := io.BytesIO())
    return file.getvalue()


def repeated_text_parquet():
    pl.select(a=pl.repeat("x" * 2**20, 500, dtype=pl.Categorical)).write_parquet(file := io.BytesIO())
    return file.getvalue()


def names(count):
    return b",".join(b"c%d" % at for at in range(count)) + b"\n"


SWELLING = {
    "gzip": (lambda: gzip.compress(b" " * 2**20) * 200, "200 times its size"),
    "zip": (lambda: zipped({"a.csv": bytes(65 * 2**20)}), "200 times its size"),
    "line": (lambda: HEADER + b"A" * 21 * 2**20, "16 MiB"),
    "columns": (lambda: names(100_000) + ROW, "10,000 columns"),
    "short rows": (lambda: names(5000) + b"1,2\n" * 100_000, "cells for so little"),
    "deep json": (lambda: b'{"a":' * 100_000 + b"1" + b"}" * 100_000, "not valid JSON"),
    "json keys": (lambda: b"".join(b'{"k%d":1}\n' % at for at in range(50_000)), "10,000 columns"),
    "json list": (lambda: json.dumps([{"a": [1] * 50_000}]), "10,000 columns"),
    "sparse json": (lambda: json.dumps([{at: 1} for at in range(5000)]), "cells for so little"),
    "far corner": (lambda: workbook("XFD1048576"), "limit"),
    "far row": (lambda: workbook("Z1048576"), "cells for so little"),
    "repeated ods cells": (lambda: zipped({"content.xml": ODS_ROW}), "cells for so little"),
    "parquet": (constant_parquet, "cells for so little"),
    "parquet text": (repeated_text_parquet, "its texts unpack"),
}


@pytest.mark.parametrize("way", SWELLING)
def test_a_file_past_a_limit_is_refused(save, refusal, way):
    make, cause = SWELLING[way]
    message = refusal(read_table, save(make()), others="infer")
    assert "log.csv" in message and cause in message


def test_a_far_cell_that_is_only_coloured_does_no_harm(save):
    assert read_table(save(workbook("XFD1048576", "red")), others="infer").frame.rows() == [(1,)]


def test_a_long_run_of_carriage_returns_is_read(log):
    assert log(HEADER + ROW + b"\r" * 300_000 + ROW + b"\r\r\n").frame.height == 1


@pytest.mark.parametrize(
    "content", ["a" + ".a" * 30_000 + "=1", "a=" + "[" * 100_000, "#" * 2**21], ids=range(3)
)
def test_a_mapping_file_past_a_limit_is_refused(save, refusal, content):
    assert re.search("map.toml.*(limit|depth)", refusal(ReadOptions.from_file, save(content, "map.toml")))
