"""The road's surface state from cameras, as a map of blocks.

    model = CameraModel.load()                     # the default, or a file written by ``save``
    verdict = model.classify("frame.jpg")          # one frame on its own
    camera = Camera(model, Road.from_polygons([[(0.4, 0.3), (0.6, 0.3), (0.9, 1), (0.1, 1)]]))
    verdict = camera.classify(jpeg_bytes, time)    # a feed, which may freeze

Names load on first use, so that each job imports only the libraries it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from verglas.camera.classic import FEATURE_NAMES as FEATURE_NAMES
    from verglas.camera.classic import block_features as block_features
    from verglas.camera.evaluation import evaluate as evaluate
    from verglas.camera.examples import Example as Example
    from verglas.camera.examples import read_examples as read_examples
    from verglas.camera.model import CameraModel as CameraModel
    from verglas.camera.overlay import draw_overlay as draw_overlay
    from verglas.camera.pairing import label_frames as label_frames
    from verglas.camera.road import Road as Road
    from verglas.camera.sources import read_frames as read_frames
    from verglas.camera.training import train as train
    from verglas.camera.verdict import Verdict as Verdict
    from verglas.camera.watching import Camera as Camera
    from verglas.camera.watching import classify_frames as classify_frames

_MODULE_OF = {
    "FEATURE_NAMES": "classic",
    "block_features": "classic",
    "evaluate": "evaluation",
    "Example": "examples",
    "read_examples": "examples",
    "CameraModel": "model",
    "draw_overlay": "overlay",
    "label_frames": "pairing",
    "Road": "road",
    "read_frames": "sources",
    "train": "training",
    "Verdict": "verdict",
    "Camera": "watching",
    "classify_frames": "watching",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
