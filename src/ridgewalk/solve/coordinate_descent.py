"""Sweeps of coordinate descent over sparse columns, compiled by Numba.

Only a fit with hundreds of active sparse columns imports this file, and that takes longer than
compiling it does. The compiled code is cached on disk.
"""

from collections.abc import Callable

import numba

from ridgewalk.numerics.arrays import Array, Indices


def _sweeps(
    starts: Indices,
    rows: Indices,
    values: Array,
    left: Array,
    columns: Array,
    theta: Array,
    misfit: Array,
    history: Array,
) -> None:
    """One sweep for each row of `history`, which receives θ after it.

    Column j is its stored values less centre[j]·left, which is dense. So `misfit` has only the
    stored values' part of the residual, and the rest is `level` times `left`.
    """
    total = level = along = 0.0
    for i in range(len(left)):
        total += left[i] * left[i]
        along += left[i] * misfit[i]
    for sweep in range(len(history)):
        for j in range(len(theta)):
            centre, summed, curvature = columns[j, 0], columns[j, 1], columns[j, 2]
            slope = level * summed - centre * (along + level * total)
            for k in range(starts[j], starts[j + 1]):
                slope += values[k] * misfit[rows[k]]
            slope += columns[j, 4] * (theta[j] - columns[j, 5])
            free, l1 = curvature * theta[j] - slope, columns[j, 3]
            best = (free - l1 if free > l1 else free + l1 if free < -l1 else 0.0) / curvature
            best = columns[j, 6] if best < columns[j, 6] else best
            best = columns[j, 7] if best > columns[j, 7] else best
            if change := best - theta[j]:
                for k in range(starts[j], starts[j + 1]):
                    misfit[rows[k]] += change * values[k]
                along += change * summed
                level -= change * centre
            theta[j] = history[sweep, j] = best


_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
sweeps: Callable[..., None]
try:
    sweeps = numba.njit(cache=True, **_OPTIONS)(_sweeps)
except RuntimeError:  # no folder can be written to, so compile in each process
    sweeps = numba.njit(**_OPTIONS)(_sweeps)
