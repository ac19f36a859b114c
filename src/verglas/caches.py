"""Somewhere to keep caches, for an account whose home cannot be written to."""

import os
import stat
from contextlib import suppress
from pathlib import Path

# Each cache's variable, its usual folder, and whether it serves once filled though it cannot be written to.
_CACHES = (
    ("NUMBA_CACHE_DIR", "numba", False),
    ("MPLCONFIGDIR", "matplotlib", False),
    ("HF_HOME", "huggingface", True),
    ("VERGLAS_CACHE", "verglas", True),
)


def provide_for_caches() -> None:
    """Point the caches that have no place at a private temporary folder, which later runs find again.

    Numba refuses to load a kernel that it cannot cache. The libraries read these variables on import.
    """
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    homeless = {
        variable: name
        for variable, name, serves_read_only in _CACHES
        if not os.environ.get(variable)
        and not _can_write(usual / name)
        and not (serves_read_only and os.access(usual / name, os.R_OK))
    }
    if homeless and os.name == "posix":
        with suppress(OSError):
            folder = _private_folder()
            os.environ.update({variable: str(folder / name) for variable, name in homeless.items()})


def _can_write(folder: Path) -> bool:
    # An account without an entry in the system's list keeps its "~".
    nearest = next((each for each in (folder, *folder.parents) if os.access(each, os.F_OK)), folder)
    return folder.is_absolute() and os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir()


def _private_folder() -> Path:
    import tempfile

    folder = Path(tempfile.gettempdir(), f"verglas-cache-{os.getuid()}")
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    status = folder.lstat()
    # Numba runs what it finds in its cache, so nobody else may have made the folder or be able to fill it.
    if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077:
        return folder
    return Path(tempfile.mkdtemp(prefix=f"{folder.name}-"))
