"""The compiled search of the cosine index.

Its innermost step is spelt out in LLVM's portable vectors. The products then never leave the registers,
whereas a matrix product writes them all to memory, to be read again and compared.
"""

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic
from numpy.typing import NDArray

from verglas.compiled import kernel
from verglas.radar.compiled import Floats, Integers

STRIP = 64  # Readings compared in one step: a bit of the answer for each.
_GROUP = 4  # Queries compared in one step.


@kernel
def search(
    units: Floats,
    stored_rows: Integers,
    strips: NDArray[np.float32],
    centres: Floats,
    radii: Floats,
    queries: Floats,
    cosines: Floats,
    rows: Integers,
) -> None:
    """Fill ``cosines`` and ``rows``, which start at -inf and -1, with each query's best matches."""
    count, channels = queries.shape
    last = cosines.shape[1] - 1
    slack = (channels + 2) * 1.2e-7  # What single precision can lose in a product of unit vectors.
    ceilings, first_leaf = _ceilings(centres, radii, queries)
    floors = np.full(count, -np.inf, np.float32)  # Nothing lower can be among a query's best.
    for query in range(count):
        if not queries[query].any():
            floors[query] = np.inf
            for place in range(last + 1):
                cosines[query, place], rows[query, place] = 0.0, place

    single = queries.astype(np.float32)
    waiting = np.zeros(count + _GROUP, np.int64)  # A last, short group is filled up with any query.
    # Each query's nearest leaf goes first: a good match found early rules out the most.
    for nearest_only in (True, False):
        for leaf in range(len(strips)):
            wanted = 0
            for query in range(count):
                waiting[wanted] = query
                in_turn = (first_leaf[query] == leaf) == nearest_only
                wanted += in_turn & (ceilings[query, leaf] >= floors[query])
            for part in range(strips.shape[1]):
                strip, start = strips[leaf, part], (leaf * strips.shape[1] + part) * STRIP
                for begin in range(0, wanted, _GROUP):
                    group = _reaching(strip, single, floors, waiting, begin)
                    if not group[0] | group[1] | group[2] | group[3]:
                        continue
                    for member in range(min(_GROUP, wanted - begin)):
                        query, hits = waiting[begin + member], group[member]
                        while hits:
                            slot = start + trailing_zeros(hits)
                            if slot >= len(units):
                                break
                            hits &= hits - 1
                            cosine = 0.0
                            for channel in range(channels):
                                cosine += queries[query, channel] * units[slot, channel]
                            _admit(cosine, stored_rows[slot], cosines[query], rows[query])
                        floors[query] = cosines[query, last] - slack


@kernel
def _ceilings(centres: Floats, radii: Floats, queries: Floats) -> tuple[NDArray[np.float32], Integers]:
    """The highest cosine that each leaf could give each query, and each query's nearest leaf."""
    ceilings = np.empty((len(queries), len(radii)), np.float32)
    nearest = np.empty(len(queries), np.int64)
    squares = np.empty(len(radii))
    for query in range(len(queries)):
        squares[:] = 0
        for channel in range(len(centres)):
            value = queries[query, channel]
            for leaf in range(len(radii)):
                squares[leaf] += (value - centres[channel, leaf]) ** 2
        nearest[query] = squares.argmin()
        for leaf in range(len(radii)):
            ceilings[query, leaf] = 1 - max(np.sqrt(squares[leaf]) - radii[leaf], 0.0) ** 2 / 2
    return ceilings, nearest


@kernel
def _admit(cosine: float, row: int, cosines: Floats, rows: Integers) -> None:
    """Sort one match in among a query's best."""
    place = len(cosines)
    while place and (cosine, -row) > (cosines[place - 1], -rows[place - 1]):
        place -= 1
        if place + 1 < len(cosines):
            cosines[place + 1], rows[place + 1] = cosines[place], rows[place]
    if place < len(cosines):
        cosines[place], rows[place] = cosine, row


@intrinsic
def _reaching(_typing: Any, strip: Any, queries: Any, floors: Any, waiting: Any, begin: Any) -> Any:
    """For the group of queries at ``waiting[begin]``, a bit for each reading that reaches the query's floor.

    The arrays are contiguous. All but ``waiting`` are in single precision.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        strip, queries, floors, waiting = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(signature.args[:4], arguments[:4], strict=True)
        )
        # As many readings at once as the processor has registers for.
        lanes = STRIP if "+avx512f" in context.codegen().magic_tuple()[2] else 16
        vector, index, word = ir.VectorType(ir.FloatType(), lanes), arguments[4].type, ir.IntType(STRIP)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{lanes}f32"
        )

        def address(array: Any, *offsets: Any) -> Any:
            return builder.gep(array.data, [reduce(builder.add, offsets)])

        def spread(pointer: Any) -> Any:
            one = builder.insert_element(vector(None), builder.load(pointer), index(0))
            return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), lanes)(None))

        channels = builder.extract_value(queries.shape, 1)
        group = [builder.load(address(waiting, arguments[4], index(member))) for member in range(_GROUP)]
        hits = [word(0)] * _GROUP
        for first in range(0, STRIP, lanes):
            sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in group]
            with cgutils.for_range(builder, channels) as loop:
                at = address(strip, builder.mul(loop.index, index(STRIP)), index(first))
                readings = builder.load(builder.bitcast(at, vector.as_pointer()), align=4)
                for query, total in zip(group, sums, strict=True):
                    value = spread(address(queries, builder.mul(query, channels), loop.index))
                    builder.store(builder.call(multiply_add, [value, readings, builder.load(total)]), total)
            for member, (query, total) in enumerate(zip(group, sums, strict=True)):
                reached = builder.fcmp_ordered(">=", builder.load(total), spread(address(floors, query)))
                bits = builder.zext(builder.bitcast(reached, ir.IntType(lanes)), word)
                hits[member] = builder.or_(hits[member], builder.shl(bits, word(first)))
        return context.make_tuple(builder, signature.return_type, hits)

    return types.UniTuple(types.int64, _GROUP)(strip, queries, floors, waiting, begin), generate
