"""Making the memory allocators hand back what a long-running service has freed."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def return_freed_memory() -> None:
    """Call this before Polars is imported. By default, a third of a large network's memory lies idle."""
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:0,muzzy_decay_ms:0")
    if platform.libc_ver()[0] == "glibc":
        # Fixed values stop glibc from raising both to fit the largest array that any thread has freed.
        glibc = ctypes.CDLL(None)
        glibc.mallopt(_M_MMAP_THRESHOLD, 4 * 2**20)
        glibc.mallopt(_M_TRIM_THRESHOLD, 16 * 2**20)
        # Otherwise each thread keeps a heap as large as it has ever needed.
        glibc.mallopt(_M_ARENA_MAX, 1)
