"""Frames in sequence: a feed that has frozen, or switched to infrared, gives no evidence."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from verglas.camera.checks import Look
from verglas.camera.model import CameraModel
from verglas.camera.pictures import Picture, Pixels, UnreadablePicture, decode, read_bytes
from verglas.camera.road import Road
from verglas.camera.sources import Frame
from verglas.camera.stamps import frame_time
from verglas.camera.verdict import Verdict
from verglas.camera.workers import in_parallel
from verglas.surface import State

# Between key frames, a video encoder repeats an empty road exactly.
_VIDEO_STILL_S = 3.0


@dataclass(frozen=True, eq=False)
class Judged:
    """A frame with its verdict. ``rgb`` is missing where the frame could not be read."""

    frame: Frame
    verdict: Verdict
    rgb: Pixels | None = None


class Camera:
    """One camera's frames, in order. Keep one for each camera; they may share a model.

    A picture that has not changed for ``frozen_after_s`` is frozen. Without times, any repeat is.
    """

    def __init__(self, model: CameraModel, road: Road | None = None, *, frozen_after_s: float = 0.0) -> None:
        self.model, self.road = model, road
        self._memory = _Memory(model, frozen_after_s)

    def classify(
        self, picture: Picture, time: datetime | None = None, *, night: bool | None = None
    ) -> Verdict:
        """Judge the next frame, taken or fetched at ``time``. See ``CameraModel.classify``."""
        judged, look, _ = _judge(Frame("", picture), self.model, self.road, night)
        return self._memory.review(judged.verdict, look, time.timestamp() if time else None)


class _Memory:
    def __init__(self, model: CameraModel, frozen_after_s: float) -> None:
        self._model, self._frozen_after_s = model, frozen_after_s
        self._last: Look | None = None
        self._changed_s: float | None = None
        self._state_in_colour = State.UNKNOWN
        self._state_of_switch: State | None = None

    def review(self, verdict: Verdict, look: Look | None, seconds: float | None) -> Verdict:
        if look is None:
            return verdict
        last, self._last = self._last, look
        if not (last and look.same_as(last)):
            self._changed_s = seconds
        elif verdict.state is not State.UNKNOWN or verdict.blocks:
            if seconds is None or self._changed_s is None:
                return verdict.withheld("frozen: the picture is the same as the one before")
            if (still_s := abs(seconds - self._changed_s)) >= self._frozen_after_s:
                return verdict.withheld(f"frozen: the picture has not changed for {still_s:.0f} s")

        if not look.monochrome or self._model.knows_night:
            self._state_in_colour = verdict.state
            self._state_of_switch = None
        elif verdict.state is not State.UNKNOWN:
            if last and not last.monochrome and self._state_in_colour not in (State.UNKNOWN, verdict.state):
                self._state_of_switch = verdict.state
            if verdict.state is self._state_of_switch:
                return verdict.withheld(f"it has looked {verdict.state} only since the switch to infrared")
            self._state_of_switch = None
        return verdict


@dataclass(frozen=True, eq=False)
class _File:
    path: Path
    digest: bytes
    look: Look

    def repeats(self, other: "_File") -> bool:
        """Its neighbour's very bytes, or its picture under another time. A mere copy has the same time."""
        if self.path == other.path or not self.look.same_as(other.look):
            return False
        if self.digest == other.digest and self.path.parent == other.path.parent:
            return True
        times = frame_time(self.path), frame_time(other.path)
        return all(times) and times[0] != times[1]


def classify_frames(
    frames: Iterable[Frame],
    model: CameraModel,
    road: Road | None = None,
    *,
    night: bool | None = None,
    frozen_after_s: float = 0.0,
    live: bool = False,
) -> Iterator[Judged]:
    """Judge frames in order, several at once. With ``live``, one at a time and without delay."""
    memories: dict[str, _Memory] = {}
    previous: _File | None = None
    for judged, look, digest in (map if live else in_parallel)(
        lambda frame: _judge(frame, model, road, night), frames
    ):
        frame, verdict = judged.frame, judged.verdict
        seconds = frame.time.timestamp() if frame.time else frame.offset_s
        if seconds is not None:
            if frame.source not in memories:
                patience_s = max(frozen_after_s, 0 if frame.offset_s is None else _VIDEO_STILL_S)
                memories = (memories if live else {}) | {frame.source: _Memory(model, patience_s)}
            verdict = memories[frame.source].review(verdict, look, seconds)
        elif digest and look:
            file = _File(Path(frame.source), digest, look)
            if previous and file.repeats(previous):
                verdict = verdict.withheld(f"frozen: the same picture as {previous.path.name}")
            previous = file
        yield replace(judged, verdict=verdict)


def _judge(
    frame: Frame, model: CameraModel, road: Road | None, night: bool | None
) -> tuple[Judged, Look | None, bytes]:
    picture, digest = frame.picture, b""
    if picture is None:
        return Judged(frame, model.unknown(frame.fault)), None, digest
    try:
        if isinstance(picture, str | Path):
            picture = read_bytes(picture)
            digest = hashlib.sha256(picture).digest()
        rgb = decode(picture)
    except UnreadablePicture as error:
        return Judged(frame, model.unknown(str(error))), None, b""
    look = Look.at(rgb)
    return Judged(frame, model.judge(rgb, look, road, night), rgb), look, digest
