"""What runs in a worker's process: keeping what was sent once, and making calls."""

import pickle
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

from distributed import get_worker
from threadpoolctl import threadpool_limits

from verglas.workers.parcels import Parcel
from verglas.workers.trouble import ClusterTrouble

# Another release of any of these may change a result, or fail to read a pickle.
_PACKAGES = ("verglas", "numpy", "scipy", "numba", "polars", "pillow", "onnxruntime")
# A client takes its things back, unless it is killed.
_KEPT_UNUSED_S = 3600

_kept: dict[str, object] = {}
_used_at: dict[str, float] = {}


@dataclass(frozen=True)
class Lacking:
    """A worker's reply to a call that needs what it has not been sent."""

    worker: str
    keys: list[str]


class _Order:
    def __init__(self, call: tuple[Callable[..., Any], tuple[Any, ...]]) -> None:
        self._call = call

    def __reduce__(self) -> tuple[Any, ...]:
        return self._call


def order(function: Callable[..., Any], *arguments: Any) -> bytes:
    """A pickle that makes a call as it is loaded. To Dask it is bytes, so the scheduler needs no Verglas."""
    return pickle.dumps(_Order((function, arguments)), pickle.HIGHEST_PROTOCOL)


@cache
def versions() -> dict[str, str]:
    """What must be the same on the client and every worker."""
    return {"Python": "{}.{}".format(*sys.version_info), **{name: version(name) for name in _PACKAGES}}


def check(wanted: dict[str, str]) -> None:
    """Refuse to work for a client with other versions."""
    own = versions()
    if others := [
        f"{name} {own.get(name)}, not {its}" for name, its in wanted.items() if own.get(name) != its
    ]:
        raise ClusterTrouble(f"has {'; '.join(others)}")


def call(wanted: dict[str, str], content: bytes, needs: tuple[str, ...]) -> bytes | Lacking:
    """Make a packed call. The pickled reply says whether it succeeded, and holds its result or its error."""
    check(wanted)
    found = {key: _kept.get(key) for key in needs}
    if lacking := [key for key, value in found.items() if value is None]:
        return Lacking(get_worker().address, lacking)
    _used_at.update(dict.fromkeys(needs, time.monotonic()))
    try:
        work = Parcel(content, needs).opened(found.__getitem__)
        _one_thread_each(len(sys.modules))
        return pickle.dumps((True, work()), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        error.add_note(f"Raised on the worker {get_worker().address}.")
        return pickle.dumps((False, error))


def keep(key: str, parcel: Parcel) -> None:
    """Take in an object that is sent once."""
    now = time.monotonic()
    forget([old for old, used in _used_at.copy().items() if now - used > _KEPT_UNUSED_S])
    _kept[key], _used_at[key] = parcel.opened(_kept.__getitem__), now


def forget(keys: Iterable[str]) -> None:
    """Drop objects that are needed no more."""
    for key in keys:
        _kept.pop(key, None)
        _used_at.pop(key, None)


@cache
def _one_thread_each(modules_loaded: int) -> None:
    """Dask runs a call on each core already. A new module may have brought a new pool."""
    threadpool_limits(1)
