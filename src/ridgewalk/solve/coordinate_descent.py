"""Sweeps of coordinate descent over sparse columns, compiled by Numba.

Only a fit with over a thousand active sparse columns imports this file, so no other waits for the
compiler. The compiled code is cached on disk.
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

    Row j of `columns` has that column's centre, its stored values times `left`, its curvature, l1,
    ridge, prior and two bounds. The column is its stored values less centre·left, which is dense.
    So `misfit` takes only the stored values' changes, and the residual is misfit + level·left.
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
            best = (free - min(max(free, -l1), l1)) / curvature
            best = min(max(best, columns[j, 6]), columns[j, 7])
            change = best - theta[j]
            if change != 0:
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
