"""The loop compiled by Numba, for long runs. It is loaded on first use and cached on disk."""

from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, register_jitable

from ridgewalk.descent.loop import Loop, Move, Rules, Squares, make_advance, make_loop, numpy_loop
from ridgewalk.descent.updates import GRADIENT, LAST, POINT, THETA, M, Update, V
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.solve.objective import soft_threshold

AHEAD = 8  # rows; a shuffled row comes from main memory, which takes about this many to answer


def _prefetch(context: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(hint, [builder.inttoptr(arguments[0], pointer), word(0), word(3), word(1)])

    return numba.void(numba.uintp), emit


prefetch = intrinsic(_prefetch)


def row_residual(cost: Squares, state: Array, order: Indices, k: int) -> float:
    """The weighted residual of row order[k]. It also asks memory for a row that comes later."""
    A, p = cost.A, state.shape[1]
    i, later = np.uintp(order[k]), order[min(k + AHEAD, len(order) - 1)]
    prefetch(cost.y.ctypes.data + np.uintp(8 * later))
    prefetch(cost.w.ctypes.data + np.uintp(8 * later))
    for j in range(0, p + 7, 8):
        prefetch(A.ctypes.data + np.uintp(8 * (later * p + j)))
    fitted = 0.0
    for j in range(p):
        fitted += (A[i, j] - cost.centre[j]) * state[POINT, j]
    residual: float = (fitted - cost.y[i]) * cost.w[i]
    return residual


def row_by_row_gradient(cost: Squares, state: Array, order: Indices, start: int, stop: int) -> None:
    """`squares_gradient`, without copying the batch."""
    A, p = cost.A, state.shape[1]
    if stop - start == 1:  # in one sweep of the gradient, which saves a third of such a step
        i, residual = np.uintp(order[start]), row_residual(cost, state, order, start)
        for j in range(p):
            of_row = residual * (A[i, j] - cost.centre[j])
            state[GRADIENT, j] = cost.ridge[j] * state[POINT, j] + of_row
    else:
        for j in range(p):
            state[GRADIENT, j] = cost.ridge[j] * state[POINT, j]
        for k in range(start, stop):
            i, residual = np.uintp(order[k]), row_residual(cost, state, order, k) / (stop - start)
            for j in range(p):
                state[GRADIENT, j] += residual * (A[i, j] - cost.centre[j])
    for j in range(len(cost.pull)):
        state[GRADIENT, j] -= cost.pull[j]
    for b in range(len(cost.B)):
        term = 0.0
        for j in range(p):
            term += cost.B[b, j] * state[POINT, j]
        for j in range(p):
            state[GRADIENT, j] += term * cost.B[b, j]


def coordinate_move(update: Update) -> Move:
    """`vector_move`, one coordinate at a time."""
    advance = compilable(make_advance(compilable(update)))

    @compilable  # type: ignore[untyped-decorator]
    def each(rules: Rules, state: Array, t: int, rate: float) -> None:
        for j in range(state.shape[1]):
            carried = state[THETA, j], state[GRADIENT, j], state[LAST, j], state[M, j], state[V, j]
            after = advance(carried, (rules.l1[j], rules.lower[j], rules.upper[j]), t, rate, rules)
            state[M, j], state[V, j] = after[2:4]  # first, so that unchanged ones cost no store
            state[THETA, j], state[LAST, j], state[POINT, j] = after[0], after[1], after[4]

    def move(rules: Rules, state: Array, t: int, rate: float) -> None:
        if rules.proximal or rules.subgradient or rules.projected or rules.lookahead:
            each(rules, state, t, rate)
        else:  # with these as constants the loop has no branch, and is compiled to vector code
            settings, _, l1, _, _, _, lower, upper = rules
            each(Rules(settings, 0.0, l1, False, False, False, lower, upper), state, t, rate)

    return move


# Nothing in the loop allocates, so it can do without reference counts, which would triple its time.
# Its parts are inlined, since passing a cost's arrays takes as long as a step on 100 features.
OPTIONS = {"error_model": "numpy", "_nrt": False}
compilable = register_jitable(forceinline=True, **OPTIONS)
compilable(soft_threshold)
reordered = register_jitable(forceinline=True, fastmath={"reassoc", "contract"}, **OPTIONS)
reordered(row_residual)
reordered(row_by_row_gradient)


@cache
def compiled_loop(update: Update) -> Loop:
    if numba.config.DISABLE_JIT:  # `prefetch` cannot run as Python
        return numpy_loop(update)
    loop = make_loop(row_by_row_gradient, compilable(coordinate_move(update)))
    # Numba names cache files after the function, and does not lock them. Under one name, two
    # processes that saved at once could leave one rule's code filed as another's.
    loop.__qualname__ += f"_{update.__name__}"
    try:
        compiled: Loop = numba.njit(cache=True, nogil=True, **OPTIONS)(loop)
    except RuntimeError:  # no folder can be written to, so compile in each process
        compiled = numba.njit(nogil=True, **OPTIONS)(loop)
    return compiled
