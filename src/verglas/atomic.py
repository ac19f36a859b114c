"""Writing a file so that an interruption leaves the old one or the new one, never a part."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO

from verglas.errors import VerglasError

_OPEN_FILES = Path("/proc/self/fd")


@contextmanager
def replacing(path: str | Path) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of ``path`` once the block has ended without an error."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".verglas-{token_hex(6)}.part"
    try:
        if target.exists() and not target.is_file():
            raise VerglasError(f"{path}: cannot write here, as it is not an ordinary file. Give a file name.")
        nameless = _nameless(target.parent)
        with nameless or draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if nameless:
                # Only with a folder's descriptor does Python follow the link. The path is absolute.
                os.link(file.name, draft, src_dir_fd=file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise VerglasError(f"{path}: cannot write: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _nameless(folder: Path) -> BinaryIO | None:
    """Where Linux offers one, a file that vanishes with its process, so that a kill leaves no draft."""
    if hasattr(os, "O_TMPFILE") and _OPEN_FILES.is_dir():
        with suppress(OSError):
            handle = os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
            return open(f"{_OPEN_FILES}/{handle}", "wb", opener=lambda *_: handle)
    return None
