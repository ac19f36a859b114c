from textwrap import dedent

import pytest

from verglas.errors import VerglasError
from verglas.readings import ReadOptions, read_station_log


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def write(content, name="log.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())
        return path

    return write


@pytest.fixture
def log(save):
    """Read text as a station log, in UTC unless told otherwise."""

    def read(content, **settings):
        return read_station_log(save(content), ReadOptions(**{"timezone": "UTC", **settings}))

    return read


@pytest.fixture
def refusal():
    """The message with which a call is refused."""

    def message(call, *arguments, **settings):
        with pytest.raises(VerglasError) as error:
            call(*arguments, **settings)
        return str(error.value)

    return message
