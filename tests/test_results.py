import polars as pl

from verglas.cli.options import Format
from verglas.cli.results import show_stream


def test_a_table_that_comes_in_parts_keeps_its_decimals(capsys):
    show_stream([pl.DataFrame({"dry": [share]}) for share in (0.25, 1.0)], Format.TABLE)
    assert capsys.readouterr().out.split()[2:] == ["0.25", "1.00"]
