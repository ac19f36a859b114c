"""The surface state from radar and other multi-channel sensors, steady over time."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from verglas.radar.evaluation import evaluate as evaluate
    from verglas.radar.model import Model as Model
    from verglas.radar.simulation import simulated_log as simulated_log
    from verglas.radar.simulation import simulated_sweeps as simulated_sweeps
    from verglas.radar.smoothing import Smoothing as Smoothing
    from verglas.radar.sources import read_log as read_log
    from verglas.radar.stream import Decision as Decision
    from verglas.radar.stream import Stream as Stream
    from verglas.radar.training import add_readings as add_readings
    from verglas.radar.training import train as train

_HOMES = {
    "Decision": "stream",
    "Model": "model",
    "Smoothing": "smoothing",
    "Stream": "stream",
    "add_readings": "training",
    "evaluate": "evaluation",
    "read_log": "sources",
    "simulated_log": "simulation",
    "simulated_sweeps": "simulation",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    """Load a name on first use, so that classifying does not wait for what only training needs."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
