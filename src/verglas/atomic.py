"""Writing a file so that an interruption leaves the old one or the new one, never a part."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO

from verglas.errors import VerglasError


@contextmanager
def replacing(path: str | Path) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of ``path`` once the block has ended without an error."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise VerglasError(f"{path}: cannot write here, as it is not an ordinary file. Give a file name.")
    draft = target.with_name(f".verglas-{token_hex(6)}.part")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise VerglasError(f"{path}: cannot write: {error.strerror or error}.") from error
    finally:
        draft.unlink(missing_ok=True)
