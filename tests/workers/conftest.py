"""Real Dask processes on loopback. They start in an empty folder, with no caches and no Hugging Face."""

import io
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing

import numpy as np
import pytest
from PIL import Image

from verglas.workers import connect

_SURFACES = {"dry": ((135, 130, 120), 14), "wet": ((70, 80, 105), 9), "snow": ((225, 228, 240), 7)}
_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def _eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


class Rig:
    """A scheduler, and the workers that a test adds."""

    def __init__(self, folder, *options, port=0):
        self._folder, self._options, self._processes = folder, options, []
        self.scheduler = self._start("scheduler", "--port", port, "--scheduler-file", "scheduler.json")
        found = folder / "scheduler.json"
        _eventually(lambda: found.exists() and found.read_text().rstrip().endswith("}"))
        self.address = json.loads(found.read_text())["address"]

    def add_workers(self, count=1, *more, **environment):
        """Start workers with a thread each, and return their processes once they have joined."""
        joined = self._joined()
        options = (self.address, "--no-nanny", "--nthreads", 1, "--memory-limit", 0, *more)
        workers = [self._start("worker", *options, **environment) for _ in range(count)]
        _eventually(lambda: self._joined() == joined + count)
        return workers

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()

    def _joined(self):
        return (self._folder / "log").read_text().count("Registered to:")

    def _start(self, role, *options, **environment):
        bare = dict.fromkeys(("HF_HOME", "VERGLAS_CACHE", "VERGLAS_WEIGHTS"), str(self._folder / "nothing"))
        bare |= {"HF_HUB_OFFLINE": "1", "DASK_TEMPORARY_DIRECTORY": str(self._folder)}
        arguments = map(str, (*_LOOPBACK, *self._options, *options))
        with (self._folder / "log").open("a") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", f"distributed.cli.dask_{role}", *arguments],
                cwd=self._folder,
                env=os.environ | bare | environment,
                stdout=log,
                stderr=log,
            )
        self._processes.append(process)
        return process


@pytest.fixture(scope="session")
def eventually():
    return _eventually


@pytest.fixture(scope="package")
def shared(tmp_path_factory):
    """A scheduler with two workers. A test may add more, and must then kill them."""
    with closing(Rig(tmp_path_factory.mktemp("cluster"))) as rig:
        rig.add_workers(2)
        yield rig


@pytest.fixture
def cluster(shared):
    with connect(shared.address) as executor:
        yield executor


@pytest.fixture
def own_rig(tmp_path_factory):
    """Start a scheduler that the test may break."""
    with ExitStack() as stack:
        yield lambda *options, **named: stack.enter_context(
            closing(Rig(tmp_path_factory.mktemp("cluster"), *options, **named))
        )


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture(scope="session")
def jpeg():
    """A simulated frame that is all road in one state."""

    def simulated(state, seed=0):
        random = np.random.default_rng([seed, list(_SURFACES).index(state)])
        colour, grain = _SURFACES[state]
        levels = np.array(colour) + random.normal(0, 2, 3) + random.normal(0, grain, (140, 140, 1))
        content = io.BytesIO()
        Image.fromarray(levels.clip(0, 255).astype(np.uint8)).save(content, "JPEG", quality=95)
        return content.getvalue()

    return simulated


@pytest.fixture(scope="session")
def model(jpeg):
    from verglas.camera import Example, train
    from verglas.surface import State

    examples = [Example(jpeg(state, seed), State(state)) for state in _SURFACES for seed in range(90, 96)]
    return train(examples, features="classic")
