"""How every engine compiles its hot loops."""

import numba

kernel = numba.njit(cache=True, nogil=True, error_model="numpy")
"""Cached on disk, free of the interpreter's lock, and dividing by zero as NumPy does."""
