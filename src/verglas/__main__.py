"""Lets ``python -m verglas`` stand in for the ``verglas`` command."""

from verglas.cli.main import run

run()
