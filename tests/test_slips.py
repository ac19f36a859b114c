"""The slips that newcomers make each get a message that says what to do."""

import pytest


@pytest.fixture
def folder(verglas, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{number},R{number % 2},{number * 7 % 30}\n" for number in range(40))
    (tmp_path / "accidents.csv").write_text(f"id,route,km\n{rows}")
    assert verglas("cases", "build", "accidents.csv", "-o", "base.verglas").code == 0


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("samples accidents.csv", "accidents.csv: a file is in the way"),
        ("init accidents.csv", "accidents.csv: a file is in the way"),
        ("radar evaluate base.verglas", "a table is needed here"),
        ("icing forecast base.verglas", "a table is needed here"),
        ("cases similar accidents.csv route=R1", "Name the .verglas file"),
        ("cases similar route=R1 km=3", "route=R1: there is no such file"),
    ],
)
def test_a_slip_is_named(folder, verglas, command, advice):
    outcome = verglas(*command.split())
    assert outcome.code == 1
    assert advice in outcome.err
