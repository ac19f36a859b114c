"""The control room's screen: pages made in Python, which one small script keeps up to date."""

from verglas.console.routes import mount

__all__ = ["mount"]
