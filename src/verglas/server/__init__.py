"""The control room over HTTP: its API, and the guard in front of the API and the console alike."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from verglas.server.callers import Caller, Role, caller_of

if TYPE_CHECKING:
    from verglas.server.app import create_app
    from verglas.server.packing import check_packed
    from verglas.server.running import serve

__all__ = ["Caller", "Role", "caller_of", "check_packed", "create_app", "serve"]

# Every command loads `Role`, and few need FastAPI.
_HOMES = {"check_packed": "packing", "create_app": "app", "serve": "running"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
