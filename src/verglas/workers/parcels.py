"""Pickling that leaves large, lasting objects out, so that each can travel once and by itself."""

import io
import pickle
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from threading import RLock
from typing import Any
from uuid import uuid4


class SentOnce:
    """Marks a class whose objects never change, so that a worker may keep its copy.

    They must be compared by identity. One may hold another, as a model holds its backbone.
    """


@dataclass(frozen=True)
class Parcel:
    """A pickle, and the keys of the ``SentOnce`` objects that it needs, each after those that it needs."""

    content: bytes
    needs: tuple[str, ...]

    def opened(self, kept: Callable[[str], object]) -> Any:
        """The object again. ``kept`` gives the object of a key."""

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, key: str) -> object:
                return kept(key)

        return Unpickler(io.BytesIO(self.content)).load()


class Packer:
    """Packs objects, and keeps the parcel of each ``SentOnce`` among them for as long as that lives."""

    def __init__(self) -> None:
        self.parcels: dict[str, Parcel] = {}
        self._keys: weakref.WeakKeyDictionary[SentOnce, str] = weakref.WeakKeyDictionary()
        self._lock = RLock()

    def pack(self, whole: object) -> Parcel:
        """``whole``, with a key in the place of each ``SentOnce`` inside it."""
        content = io.BytesIO()
        pickler = _Pickler(content, whole, self._key)
        pickler.dump(whole)
        needs = (need for key in pickler.keys for need in (*self.parcels[key].needs, key))
        return Parcel(content.getvalue(), tuple(dict.fromkeys(needs)))

    def _key(self, part: SentOnce) -> str:
        with self._lock:
            if part not in self._keys:
                key = f"{type(part).__name__}-{uuid4().hex}"
                self.parcels[key] = self.pack(part)
                self._keys[part] = key
                weakref.finalize(part, self.parcels.pop, key, None)
            return self._keys[part]


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, whole: object, key_of: Callable[[SentOnce], str]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._whole, self._key_of = whole, key_of
        self.keys: list[str] = []

    def persistent_id(self, part: object) -> str | None:
        if not isinstance(part, SentOnce) or part is self._whole:
            return None
        self.keys.append(self._key_of(part))
        return self.keys[-1]
