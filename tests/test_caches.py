"""Caches for an account without a home to write to. `.ci/check-install` runs the engines so."""

import os
import subprocess
import sys

import pytest

from verglas.caches import provide_for_caches


@pytest.fixture
def provided(tmp_path, monkeypatch):
    """The variables that are set, given these."""

    def provide(**given):
        environment = {name: str(value) for name, value in given.items()}
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", environment)
            patch.setattr("verglas.caches._SYSTEM_TEMPORARY", [str(tmp_path)])
            # Or the Numba of the other tests would move its cache too.
            patch.delitem(sys.modules, "numba", raising=False)
            provide_for_caches()
        return {name: value for name, value in environment.items() if value != str(given.get(name))}

    return provide


def test_a_home_that_can_be_written_to_changes_nothing(provided, tmp_path):
    assert provided(HOME=tmp_path) == {}
    assert provided(HOME=os.devnull, XDG_CACHE_HOME=tmp_path / "new") == {}


def test_without_one_every_run_finds_the_same_private_folder(provided, tmp_path):
    folder = tmp_path / f"verglas-cache-{os.getuid()}"
    for _ in range(2):
        assert provided(HOME=os.devnull, HF_HOME="/chosen") == {
            "NUMBA_CACHE_DIR": str(folder / "numba"),
            "MPLCONFIGDIR": str(folder / "matplotlib"),
            "VERGLAS_CACHE": str(folder / "verglas"),
        }
    assert folder.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("is_link", [True, False])
def test_a_folder_that_others_could_fill_is_not_used(provided, tmp_path, is_link):
    folder = tmp_path / f"verglas-cache-{os.getuid()}"
    if is_link:
        folder.symlink_to(tmp_path)
    else:
        folder.mkdir()
        folder.chmod(0o777)
    assert provided(HOME=os.devnull)["NUMBA_CACHE_DIR"].startswith(f"{folder}-")


def test_nor_is_one_that_others_could_swap(provided, tmp_path):
    inner = tmp_path / "open" / "inner"
    inner.mkdir(parents=True)
    inner.parent.chmod(0o1777)
    assert provided(HOME=os.devnull, TMPDIR=inner)["NUMBA_CACHE_DIR"].startswith(f"{inner}/verglas")
    inner.parent.chmod(0o777)
    assert provided(HOME=os.devnull, TMPDIR=inner)["NUMBA_CACHE_DIR"].startswith(f"{tmp_path}/verglas")
    tmp_path.chmod(0o777)
    with pytest.warns(UserWarning, match="XDG_CACHE_HOME"):
        assert provided(HOME=os.devnull, TMPDIR=inner) == {}


def test_a_program_may_import_numba_first(tmp_path):
    program = [sys.executable, "-c", "import numba, verglas; print(numba.config.CACHE_DIR)"]
    said = subprocess.check_output(program, env={"HOME": os.devnull, "TMPDIR": tmp_path}, text=True)
    assert said.startswith(f"{tmp_path}/verglas")
