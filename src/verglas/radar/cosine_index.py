"""The exact top k cosines among many stored readings.

Stored readings lie in leaves of near neighbours. A leaf is skipped when its bounding ball cannot hold a
better match. The rest are multiplied out in single precision, in tiles that stay in the cache, and only the
few that may be among the best are worked out again in double precision. So the answer to a query does not
depend on which other queries came with it.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numba
import numpy as np
import scipy.linalg.cython_blas  # noqa: F401  # Numba's matrix product: loaded now, so that it can be limited.
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import threadpool_limits

from verglas.errors import VerglasError
from verglas.radar.compiled import Floats, Integers, kernel

_LEAF = 256
_TILE = 128
_QUERIES_AT_ONCE = 512


class _Leaves(NamedTuple):
    units: Floats  # The stored readings at length 1, leaf after leaf.
    rows: Integers
    tiles: NDArray[np.float32]  # Leaf, channel, reading.
    centres: Floats  # Channel, leaf.
    radii: Floats


class CosineIndex:
    """Stored vectors, searched by angle. A vector of zeros has cosine 0 with everything."""

    def __init__(self, vectors: ArrayLike) -> None:
        units = _unit_vectors(np.ascontiguousarray(vectors, np.float64))
        rows = _leaf_order(units.astype(np.float32), np.arange(len(units)))
        units = units[rows]
        padded = np.pad(units, ((0, -len(units) % _LEAF), (0, 0)), mode="edge")
        padded = padded.reshape(-1, _LEAF, units.shape[1])
        centres = padded.mean(axis=1)
        radii = np.array(
            [
                np.linalg.norm(leaf - centre, axis=1).max()
                for leaf, centre in zip(padded, centres, strict=True)
            ]
        )
        tiles = np.ascontiguousarray(padded.transpose(0, 2, 1), np.float32)
        self._leaves = _Leaves(units, rows, tiles, np.ascontiguousarray(centres.T), radii)

    def nearest(self, queries: ArrayLike, k: int) -> tuple[Floats, Integers]:
        """Each query's ``k`` highest cosines and their rows, best first; of equals, the earlier row."""
        stored, channels = self._leaves.units.shape
        asked = np.ascontiguousarray(queries, np.float64)
        if asked.ndim != 2 or asked.shape[1] != channels or k < 1:
            raise VerglasError(f"Give rows of {channels} channels, and a k of 1 or more.")
        cosines = np.full((len(asked), min(k, stored)), -np.inf)
        rows = np.full(cosines.shape, -1)

        def search(begin: int) -> None:
            part = slice(begin, begin + _QUERIES_AT_ONCE)
            _search(*self._leaves, _unit_vectors(asked[part]), cosines[part], rows[part])

        if len(asked) <= _QUERIES_AT_ONCE:
            search(0)
        else:
            with threadpool_limits(1, "blas"), ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:
                list(pool.map(search, range(0, len(asked), _QUERIES_AT_ONCE)))
        return cosines, rows


def _leaf_order(units: NDArray[np.float32], rows: Integers) -> Integers:
    """Halve ``rows`` along their widest direction until each part fills one leaf."""
    if len(rows) <= _LEAF:
        return rows
    sample = units[rows[:: len(rows) // 128]]
    sample = sample - sample.mean(axis=0)
    direction = sample[(sample**2).sum(axis=1).argmax()]
    for _ in range(3):
        direction = sample.T @ (sample @ direction)
        direction /= np.abs(direction).max() or 1
    half = -(-len(rows) // (2 * _LEAF)) * _LEAF
    rows = rows[np.argpartition(units[rows] @ direction, half)]
    return np.concatenate([_leaf_order(units, rows[:half]), _leaf_order(units, rows[half:])])


@kernel
def _unit_vectors(vectors: Floats) -> Floats:
    units = np.zeros(vectors.shape)
    for row in range(len(vectors)):
        squares = 0.0
        for value in vectors[row]:
            squares += value * value
        if 0 < squares < np.inf:
            for channel in range(vectors.shape[1]):
                units[row, channel] = vectors[row, channel] / np.sqrt(squares)
    return units


@kernel
def _search(
    units: Floats,
    stored_rows: Integers,
    tiles: NDArray[np.float32],
    centres: Floats,
    radii: Floats,
    queries: Floats,
    cosines: Floats,
    rows: Integers,
) -> None:
    count, channels = queries.shape
    last = cosines.shape[1] - 1
    slack = (channels + 2) * 1.2e-7  # What single precision can lose in a product of unit vectors.
    ceilings, first_leaf = _ceilings(centres, radii, queries)
    for query in range(count):
        if not queries[query].any():
            cosines[query], rows[query], ceilings[:, query] = 0.0, np.arange(last + 1), -np.inf

    single = queries.astype(np.float32)
    tile = np.empty((_TILE, channels), np.float32)
    products = np.empty((_TILE, _LEAF), np.float32)
    waiting = np.empty(count, np.int64)
    # Each query's nearest leaf goes first: a good match found early rules out the most.
    for nearest_only in (True, False):
        for leaf in range(len(tiles)):
            wanted = 0
            for query in range(count):
                waiting[wanted] = query
                in_turn = (first_leaf[query] == leaf) == nearest_only
                wanted += in_turn & (ceilings[leaf, query] >= cosines[query, last] - slack)
            for begin in range(0, wanted, _TILE):
                size = min(_TILE, wanted - begin)
                for place in range(size):
                    query = waiting[begin + place]
                    for channel in range(channels):
                        tile[place, channel] = single[query, channel]
                np.dot(tile[:size], tiles[leaf], products[:size])
                for place in range(size):
                    query = waiting[begin + place]
                    floor = np.float32(cosines[query, last] - slack)
                    hits = np.int32(0)
                    for slot in range(_LEAF):
                        hits = np.int32(hits | (products[place, slot] >= floor))
                    if hits:
                        candidates = products[place, : len(units) - leaf * _LEAF]
                        stored = units[leaf * _LEAF :], stored_rows[leaf * _LEAF :]
                        _admit(candidates, slack, stored, queries[query], cosines[query], rows[query])


@kernel
def _ceilings(centres: Floats, radii: Floats, queries: Floats) -> tuple[Floats, Integers]:
    """The highest cosine that each leaf could give each query, and each query's nearest leaf."""
    products = np.dot(queries, centres)
    lengths = (centres**2).sum(axis=0)
    ceilings = np.empty((len(radii), len(queries)))
    nearest = np.empty(len(queries), np.int64)
    for query in range(len(queries)):
        nearest[query] = (lengths - 2 * products[query]).argmin()
        for leaf in range(len(radii)):
            distance = np.sqrt(max(1 + lengths[leaf] - 2 * products[query, leaf], 0.0))
            ceilings[leaf, query] = 1 - max(distance - radii[leaf], 0.0) ** 2 / 2
    return ceilings, nearest


@kernel
def _admit(
    products: NDArray[np.float32],
    slack: float,
    stored: tuple[Floats, Integers],
    query: Floats,
    cosines: Floats,
    rows: Integers,
) -> None:
    """Work out exactly the products that may be among one query's best, and sort those in."""
    units, stored_rows = stored
    last = len(cosines) - 1
    for slot in range(len(products)):
        if products[slot] < cosines[last] - slack:
            continue
        cosine, row = 0.0, stored_rows[slot]
        for channel in range(len(query)):
            cosine += query[channel] * units[slot, channel]
        place = last + 1
        while place and (cosine, -row) > (cosines[place - 1], -rows[place - 1]):
            place -= 1
            if place < last:
                cosines[place + 1], rows[place + 1] = cosines[place], rows[place]
        if place <= last:
            cosines[place], rows[place] = cosine, row
