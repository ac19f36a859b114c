"""Acconeer recordings that are odd, damaged or far larger than they seem."""

import json
from contextlib import suppress

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from verglas import radar
from verglas.errors import VerglasError
from verglas.readings import ReadOptions

RESULT = "sessions/session_0/group_0/entry_0/result"
A111 = {
    "data": np.arange(120, dtype=np.uint16).reshape(3, 1, 40),
    "data_info": json.dumps([[{"data_saturated": False}]] * 3),
    "session_info": json.dumps({"step_length_m": 0.000484}),
    "sensor_config_dump": json.dumps({"update_rate": 30}),
    "sample_times": 1.7e9 + np.arange(3),
}
A121 = {
    "server_info": json.dumps({"ticks_per_second": 1000}),
    "timestamp": "2024-01-01T00:00:00",
    f"{RESULT}/frame": np.full((3, 2, 4), np.array((3, 4), [("real", "i2"), ("imag", "i2")])),
    f"{RESULT}/data_saturated": np.zeros(3, bool),
    f"{RESULT}/tick": np.arange(3) * 500,
}
NUMBERS = st.sampled_from([0, -1, 1e-320, 1e308, 10**30, float("nan"), None, "x", []])
ODD_PARTS = st.one_of(
    st.none(),
    st.sampled_from(["", "[]", "null", "[[1]]", "[" * 5000, "9999-12-31T23:59:59.9", h5py.Empty("f")]),
    NUMBERS.map(lambda value: json.dumps(dict.fromkeys(("step_length_m", "ticks_per_second"), value))),
    st.builds(
        np.full,
        st.lists(st.integers(0, 3), max_size=5),
        st.sampled_from([0, True, 2**62, 1e300, 1e12, float("nan"), 1j, b"x"]),
    ),
)


def written(path, parts):
    with h5py.File(path, "w") as file:
        file.update({name: part for name, part in parts.items() if part is not None})
    return path


def test_both_layouts_by_hand(tmp_path):
    old = radar.read_log(written(tmp_path / "wet_01.h5", A111)).frame
    assert old.select("label", "ch00", "ch01").row(0) == ("wet", 9.5, 29.5)
    new = radar.read_log(written(tmp_path / "dry.h5", A121)).frame
    assert new.select("time", "ch03").rows() == [(0, 5), (0.5, 5), (1, 5)]


@given(st.sampled_from([A111, A121]), st.data(), st.sampled_from([None, "Europe/Oslo"]))
def test_any_part_may_be_anything(tmp_path_factory, parts, data, zone):
    changes = data.draw(st.dictionaries(st.sampled_from(list(parts)), ODD_PARTS, min_size=1, max_size=2))
    path = written(tmp_path_factory.getbasetemp() / "odd.h5", parts | changes)
    with suppress(VerglasError):
        assert radar.read_log(path, ReadOptions(timezone=zone)).frame.height


@pytest.mark.parametrize("parts", [A111, A121])
def test_damaged_bytes(tmp_path, parts):
    whole = np.fromfile(path := written(tmp_path / "hurt.h5", parts), np.uint8)
    for random in map(np.random.default_rng, range(100)):
        content = whole.copy()
        content[random.choice(np.flatnonzero(whole), 3)] = random.integers(256, size=3)
        content.tofile(path)
        with suppress(VerglasError):
            assert radar.read_log(path).frame.height
    whole[: len(whole) // 2].tofile(path)
    with pytest.raises(VerglasError, match="damaged"):
        radar.read_log(path)


def test_a_heap_that_would_send_hdf5_into_a_loop_is_refused(tmp_path):
    content = bytearray((path := written(tmp_path / "hurt.h5", A111)).read_bytes())
    first_entry = content.index(b"GCOL") + 16
    content[first_entry : first_entry + 16] = bytes(16)
    path.write_bytes(content)
    with pytest.raises(VerglasError, match="heap of texts is broken"):
        radar.read_log(path)


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        ({"shape": (10**11, 1, 40), "chunks": (10, 1, 40)}, "100 times its size"),
        ({"shape": (3, 1, 400_000)}, "the limit is 16,384"),
        ({"shape": (3, 1, 40), "external": [("other.bin", 0, 240)]}, "in other files"),
    ],
)
def test_data_that_is_not_really_there(tmp_path, dataset, message):
    path = written(tmp_path / "wet.h5", A111 | {"data": None})
    with h5py.File(path, "a") as file:
        file.create_dataset("data", dtype=np.uint16, **dataset)
    with pytest.raises(VerglasError, match=message):
        radar.read_log(path)


def test_a_link_to_another_file_is_not_followed(tmp_path):
    link = h5py.ExternalLink(written(tmp_path / "other.h5", A111), "data")
    with pytest.raises(VerglasError, match="holds a link"):
        radar.read_log(written(tmp_path / "wet.h5", A111 | {"data": link}))
