"""The loop compiled by Numba, for long runs. It is loaded on first use and cached on disk."""

from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, register_jitable

from ridgewalk.core.arrays import Array, Indices
from ridgewalk.core.objective import soft_threshold
from ridgewalk.descent.loop import Loop, Squares, make_loop, squares_bend
from ridgewalk.descent.updates import Update

AHEAD = 4  # rows; a shuffled row comes from main memory, which takes about this many to answer


def _prefetch(context: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(hint, [builder.inttoptr(arguments[0], pointer), word(0), word(3), word(1)])

    return numba.void(numba.uintp), emit


prefetch = intrinsic(_prefetch)


def row_by_row_gradient(
    cost: Squares, theta: Array, order: Indices, start: int, stop: int
) -> Array:
    """`squares_gradient`, without copying the batch."""
    A, g = cost.A, cost.ridge * theta
    for k in range(start, stop):
        if k + AHEAD < len(order) and len(A) > 1000:
            address = A.ctypes.data + np.uintp(order[k + AHEAD] * A.strides[0])
            for offset in range(0, A.strides[0], 64):
                prefetch(address + np.uintp(offset))
        i = order[k]
        residual = -cost.y[i]
        for j in range(len(theta)):
            residual += A[i, j] * theta[j]
        residual *= cost.w[i] / (stop - start)
        for j in range(len(theta)):
            g[j] += residual * A[i, j]
    return g


register_jitable(fastmath={"reassoc", "contract"}, error_model="numpy")(row_by_row_gradient)
register_jitable(squares_bend)
register_jitable(soft_threshold)


@cache
def compiled_loop(update: Update) -> Loop:
    register_jitable(error_model="numpy")(update)
    loop = make_loop(update, row_by_row_gradient, squares_bend)
    try:
        compiled: Loop = numba.njit(cache=True, nogil=True, error_model="numpy")(loop)
    except RuntimeError:  # no folder can be written to, so compile in each process
        compiled = numba.njit(nogil=True, error_model="numpy")(loop)
    return compiled
