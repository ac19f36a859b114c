import json
import zipfile
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from verglas.atomic import replacing
from verglas.cli.options import Format
from verglas.cli.results import show, show_stream
from verglas.errors import VerglasError
from verglas.modelfile import ModelFile, opened
from verglas.surface import State, state_of, worst

MODEL = ModelFile(
    "toy", 2, ["x"], {"rows": 3}, {}, arrays={"w": np.arange(3.0)}, tables={"t": pl.DataFrame({"a": ["é"]})}
)


def load(path, kind="toy", newest=2):
    with opened(path, kind, newest) as stored:
        return stored.arrays["w"].tolist(), stored.tables["t"].rows(), stored.training


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "toy.verglas"
    MODEL.save(path)
    return path


def test_a_model_file_refuses_another_kind_and_a_newer_version(saved):
    assert load(saved) == ([0, 1, 2], [("é",)], {"rows": 3})
    with pytest.raises(VerglasError, match="kind 'toy'"):
        load(saved, kind="radar")
    with pytest.raises(VerglasError, match="newer Verglas"):
        load(saved, newest=1)


@given(st.floats(0, 0.999), st.integers(1, 255), st.booleans())
def test_a_damaged_model_is_refused_or_unharmed(saved, where, flip, cut):
    content = bytearray(saved.read_bytes())
    position = int(where * len(content))
    content[position] ^= flip
    damaged = saved.with_name("damaged.verglas")
    damaged.write_bytes(content[:position] if cut else content)
    try:
        assert load(damaged) == load(saved)
    except VerglasError as error:
        assert "damaged.verglas" in str(error)


def test_loading_a_model_unpickles_nothing(tmp_path):
    MODEL.save(tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m", "a") as archive, archive.open("objects.npy", "w") as member:
        np.save(member, np.array([{}]), allow_pickle=True)
    with pytest.raises(VerglasError, match="damaged"):
        load(tmp_path / "m")


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "kept"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("kept", "old")]


def test_states():
    words = ("DRY", "Trace_Moisture", "slush", "black ice", "not dry", "")
    assert [state_of(word) for word in words] == ["dry", "wet", "snow", "ice", "unknown", "unknown"]
    assert worst([State.DRY, State.UNKNOWN]) is State.UNKNOWN
    assert worst([State.ICE, State.UNKNOWN, State.SNOW]) is State.ICE


def test_text_stays_text_in_spreadsheets_and_terminals(capsys):
    frame = pl.DataFrame({"=name": ["=1+1", "@x", "-3.5", "\x1b[2Jplain"]})
    show(frame, Format.CSV)
    assert capsys.readouterr().out.split("\n")[:4] == ["'=name", "'=1+1", "'@x", "-3.5"]
    show(frame, Format.TABLE)
    assert "\x1b" not in capsys.readouterr().out


def test_a_stream_is_one_json_array_with_offsets_across_a_clock_change(capsys):
    parts = [
        pl.DataFrame({"time": [datetime(2021, 10, 31, hour, 30, tzinfo=UTC)], "x": np.nan}) for hour in (0, 1)
    ]
    show_stream([parts[0].clear(), *parts], Format.JSON, zone="Europe/Vilnius")
    assert json.loads(capsys.readouterr().out) == [
        {"time": "2021-10-31T03:30:00+03:00", "x": None},
        {"time": "2021-10-31T03:30:00+02:00", "x": None},
    ]
