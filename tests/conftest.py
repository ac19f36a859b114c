"""Fixtures that the tests of every engine share."""

import io
import os
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pytest
from hypothesis import settings

from verglas.cli.main import run

settings.register_profile("verglas", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("verglas")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and os.environ.get("VERGLAS_REFERENCE"):
        report.outcome = "failed"
        report.longrepr = f"No test may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def reference():
    """The folder of real data and formats."""
    folder = os.environ.get("VERGLAS_REFERENCE")
    if not folder or not Path(folder, "data").is_dir():
        pytest.skip("needs the reference data: set VERGLAS_REFERENCE to its folder")
    return Path(folder)


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    def csv(self, **options):
        assert self.code == 0, self.err
        return pl.read_csv(io.StringIO(self.out), infer_schema_length=None, **options)


@pytest.fixture
def verglas(capsys):
    """Run the command in this process. An error that would reach a user as a traceback fails the test."""

    def invoke(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            run([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return invoke
