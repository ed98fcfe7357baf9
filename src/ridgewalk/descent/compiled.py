"""The loop compiled by Numba, for long runs. It is loaded on first use and cached on disk."""

from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, register_jitable

from ridgewalk.descent.loop import Loop, Move, Rules, Squares, make_advance, make_loop
from ridgewalk.descent.updates import GRADIENT, LAST, POINT, THETA, M, Update, V
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.solve.objective import soft_threshold

AHEAD = 4  # rows; a shuffled row comes from main memory, which takes about this many to answer


def _prefetch(context: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(hint, [builder.inttoptr(arguments[0], pointer), word(0), word(3), word(1)])

    return numba.void(numba.uintp), emit


prefetch = intrinsic(_prefetch)


def row_by_row_gradient(cost: Squares, state: Array, order: Indices, start: int, stop: int) -> None:
    """`squares_gradient`, without copying the batch."""
    A, p = cost.A, state.shape[1]
    for j in range(p):
        state[GRADIENT, j] = cost.ridge[j] * state[POINT, j]
    for j in range(len(cost.pull)):
        state[GRADIENT, j] -= cost.pull[j]
    for i in range(len(cost.B)):
        term = 0.0
        for j in range(p):
            term += cost.B[i, j] * state[POINT, j]
        for j in range(p):
            state[GRADIENT, j] += term * cost.B[i, j]
    for k in range(start, stop):
        if k + AHEAD < len(order) and len(A) > 1000:
            later = order[k + AHEAD]
            prefetch(cost.y.ctypes.data + np.uintp(8 * later))
            prefetch(cost.w.ctypes.data + np.uintp(8 * later))
            for j in range(0, p + 7, 8):
                prefetch(A.ctypes.data + np.uintp(8 * (later * p + j)))
        i = order[k]
        residual = -cost.y[i]
        for j in range(p):
            residual += A[i, j] * state[POINT, j]
        residual *= cost.w[i] / (stop - start)
        for j in range(p):
            state[GRADIENT, j] += residual * A[i, j]


def coordinate_move(update: Update) -> Move:
    """`vector_move`, one coordinate at a time."""
    advance = compilable(make_advance(compilable(update)))

    def move(rules: Rules, state: Array, t: int, rate: float) -> None:
        for j in range(state.shape[1]):
            carried = state[THETA, j], state[GRADIENT, j], state[LAST, j], state[M, j], state[V, j]
            after = advance(carried, (rules.l1[j], rules.lower[j], rules.upper[j]), t, rate, rules)
            state[THETA, j], state[LAST, j], state[M, j], state[V, j], state[POINT, j] = after

    return move


# Nothing in the loop allocates, so it can do without reference counts, which would triple its time.
OPTIONS = {"error_model": "numpy", "_nrt": False}
compilable = register_jitable(forceinline=True, **OPTIONS)
compilable(soft_threshold)
register_jitable(fastmath={"reassoc", "contract"}, **OPTIONS)(row_by_row_gradient)


@cache
def compiled_loop(update: Update) -> Loop:
    loop = make_loop(row_by_row_gradient, compilable(coordinate_move(update)))
    try:
        compiled: Loop = numba.njit(cache=True, nogil=True, **OPTIONS)(loop)
    except RuntimeError:  # no folder can be written to, so compile in each process
        compiled = numba.njit(nogil=True, **OPTIONS)(loop)
    return compiled
