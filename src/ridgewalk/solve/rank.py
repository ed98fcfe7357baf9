"""Rank-revealing factorisations of a summary.

Rank is decided on columns scaled to one length, so units cannot change it.
"""

import math
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from ridgewalk.data.gram import GRAM_RESOLUTION, GramSummary
from ridgewalk.data.qr import QRSummary
from ridgewalk.data.rows import Block, Rows
from ridgewalk.data.summary import Summary
from ridgewalk.numerics import arrays
from ridgewalk.numerics.arrays import EPS, Array, Indices, Mask, column_norms, column_squares
from ridgewalk.numerics.threads import blas_for, lapack_for, serial_blas
from ridgewalk.solve.basis import RowBasis, combinations, least_norm_problem
from ridgewalk.solve.beyond_rounding import least_norm_beyond_rounding, refactorized, spills
from ridgewalk.solve.factor import Factor, summation_error
from ridgewalk.solve.pivoted_qr import pivoted_qr
from ridgewalk.solve.redundant import redundant_features, sharing_spoils

# A Gram matrix loses about log10 of the sum of the variance inflation factors in digits.
TRUSTED_INFLATION = 1e7
SHARPENED_INFLATION = 1e13  # up to here its least eigenvalue stands clear of the rounding
# A column is dependent if the others explain all but this fraction of its length, which is some
# tens of `summation_error`. In the root of a Gram matrix that error is up to √1e7 roundings.
DEPENDENT, DEPENDENT_IF_SQUARED = 1e-13, 1e-12
# A column with a large mean is known only to EPS·|mean|/sd. That threshold is capped here.
COARSEST_DOUBLE = 1e-7
GRADED = 1e6  # a ratio of units below which no rounding error can stand in for a column
# Below this many operations (rows² × features), a pivoted QR of wide data takes no time.
SMALL_WIDE = 1e5

Fields = dict[str, Any]  # of a Factor


def factorize(
    summary: Summary, intercept: bool, scales: Array, penalized: Mask, *, exact_input: bool = False
) -> Factor | None:
    """The factor under a penalty on scales·θ, or None if a Gram matrix is too ill-conditioned.

    With `exact_input`, values that came as float32 are taken to be exact.
    """
    summary.check_range()
    live, found = np.flatnonzero(summary.sd[: summary.features]), None
    rounding = None if exact_input or summary.precision is None else summary.input_rounding
    if isinstance(summary, GramSummary):
        with lapack_for(len(live)):
            found = _cholesky(summary, live, scales, penalized, rounding)
    else:
        assert isinstance(summary, QRSummary)
        if _is_wide(summary, penalized):
            found = _kernel(summary, scales, TRUSTED_INFLATION)
        found = found or _qr(summary, live, scales, penalized, rounding)
    if found is None:
        return None
    return Factor(summary=summary, intercept=intercept, penalized=penalized, **found)


def sharpened_kernel(
    summary: Summary, intercept: bool, scales: Array, penalized: Mask
) -> Factor | None:
    """The kernel's factor of wide rows that are not nearly dependent."""
    summary.check_range()
    if not (isinstance(summary, QRSummary) and _is_wide(summary, penalized)):
        return None
    if (found := _kernel(summary, scales, SHARPENED_INFLATION)) is None:
        return None
    if found["inflation"] > TRUSTED_INFLATION:
        rounding = summary.input_rounding * np.sqrt(summary.squares[: len(scales)]) / scales
        if np.linalg.norm(rounding) > found["R"][-1, -1] / 4:
            return None  # the rows may be dependent but for the rounding of float32 values
    return Factor(summary=summary, intercept=intercept, penalized=penalized, **found)


def _is_wide(summary: QRSummary, penalized: Mask) -> bool:
    rows, live = len(summary.R), np.count_nonzero(summary.sd[: summary.features])
    return bool(rows < live and rows**2 * live > SMALL_WIDE and penalized.all())


def confirms_dependencies(rows: Rows, factor: Factor) -> bool:
    """Whether the factor's null vectors leave no more than rounding of these rows."""
    mean, null = factor.summary.mean[: factor.summary.features], factor.null

    def leftover(block: Block) -> Array:
        rest = block.weighted(block.centred(mean) @ arrays.beside(null, block.X))
        return arrays.to_host(arrays.namespace(rest).sum(rest * rest, axis=0))

    return bool(rows.reduce(leftover).max() <= (DEPENDENT / 4) ** 2)


def _cholesky(
    summary: GramSummary, live: Indices, scales: Array, penalized: Mask, rounding: Array | None
) -> Fields | None:
    norms = np.sqrt(summary.squares[live])
    gram = summary.xtx if len(live) == summary.features else summary.xtx[np.ix_(live, live)]
    R, pivots, rank = np.empty((0, 0)), np.empty(0, np.intp), 0
    if len(live):
        R, pivots, rank, _ = lapack.dpstrf((gram / norms / norms[:, None]).T, tol=GRAM_RESOLUTION)
    R, columns, norms = arrays.upper(R[:rank]), live[pivots - 1], norms[pivots - 1]
    if rank < len(live) and not penalized.all():
        _, R, pivots, _ = pivoted_qr(R / math.sqrt(GRAM_RESOLUTION), penalized[columns])
        R, columns, norms = R * math.sqrt(GRAM_RESOLUTION), columns[pivots], norms[pivots]
    inverse = arrays.invert(R[:, :rank])
    inflation = float(np.vdot(inverse, inverse))
    if not inflation <= TRUSTED_INFLATION:
        return None
    if rounding is not None and (rounding[columns[:rank]] @ np.abs(inverse) > 0.25).any():
        return None  # `redundant_features` might drop a column
    z = inverse.T @ (summary.xty[columns[:rank]] / norms[:rank, None])
    rss = np.maximum(summary.yty - column_squares(z), 0)
    C, null, growth = np.empty((rank, 0)), None, 1.0
    if rank < len(live):
        # Powers were rounded before they were centred. At full rank the inflation allows for that.
        powers = live[live >= summary.feature_map.linear]
        offset = (np.abs(summary.mean.high[powers]) / summary.sd[powers]).max(initial=0)
        growth = max(growth, EPS * offset / summation_error(summary.count))
        miss = DEPENDENT * max(1, math.sqrt(inflation) / 10)
        C = combinations(R, inverse, lambda C: miss * np.maximum(1, column_norms(C)))
        vectors, null = np.vstack([-C, np.eye(C.shape[1])]), np.zeros((len(scales), C.shape[1]))
        null[columns] = vectors / column_norms(vectors) / norms[:, None]
    reduced = least_norm_problem(R[:, :rank], z, C, columns, norms, scales, penalized)
    reduced |= dict(method="moments", rss=rss, unit_R=R, inflation=inflation)
    return reduced | dict(null=null, growth=growth)


def _qr(
    summary: QRSummary, live: Indices, scales: Array, penalized: Mask, rounding: Array | None
) -> Fields:
    """Each column is divided by its rounding error (`units`), so a pivot below 1 counts as zero.

    The small factors on `floor`, here and in `_cholesky`, are margins set by trial against mpmath.
    """
    norms, sizes = np.sqrt(summary.squares[live]), summary.error_scales[live]
    floor = DEPENDENT_IF_SQUARED if summary.squared else DEPENDENT
    floor *= max(1, math.sqrt(min(len(summary.R), len(live))) / 8)  # reflections' errors add up
    offset = np.abs(summary.mean.high[live]) / summary.sd[live]
    offset[live >= summary.feature_map.linear] = 0  # powers are formed here, and are not rounded
    units = np.maximum(floor * sizes, norms * np.minimum(EPS * offset, COARSEST_DOUBLE))
    redundant = np.zeros(len(live), bool)
    if rounding is not None:
        redundant = redundant_features(summary, live, units, norms * rounding[live], penalized)
        units[redundant] = 2 * norms[redundant]
    Q, R, pivots, rank = pivoted_qr(summary.R[:, live] / units, penalized[live])
    columns, units, norms, sizes = live[pivots], units[pivots], norms[pivots], sizes[pivots]
    z, rss = Q[:, :rank].T @ summary.qty, summary.rss
    if rank < len(Q):
        rss = rss + column_squares(summary.qty - Q[:, :rank] @ z)
    inverse = arrays.invert(R[:rank, :rank])
    inflation = float(column_squares(inverse.T) @ (norms / units)[:rank] ** 2)
    C, left, truncation = np.empty((rank, 0)), column_norms(R[rank:, rank:]), 0.0
    if rank < len(live):
        error = floor / 8 * sizes / units  # of each column of R, typically
        own, others = 3 * left + error[rank:], error[:rank, None]
        C = combinations(R[:rank], inverse, lambda C: own + column_norms(C * others))
    if rank < min(len(Q), len(live)):
        dropped = float((left * (units / sizes * ~redundant[pivots])[rank:]).max())
        no_gap = inflation > 1e20  # the columns fade into dependence, as high powers do
        inexact = no_gap or dropped > floor / (40 if summary.squared else 4)
        truncation = max(dropped, EPS) if inexact else 0.0
    found = least_norm_problem(R[:rank, :rank], z, C, columns, units, scales, penalized)
    found |= dict(method="qr", rss=rss, unit_R=R[:rank] * (units / norms), inflation=inflation)
    found |= dict(squared=summary.squared, truncation=truncation)
    if rounding is not None and redundant.any():
        found |= _within_rounding(summary, found, rounding, penalized[live][redundant].all())
        if sharing_spoils(summary, rank, rss, found["rss"]):
            return _qr(summary, live, scales, penalized, None)
    graded = rank < len(live) and np.ptp(np.log(sizes / scales[columns])) > math.log(GRADED)
    if (truncation or graded) and spills(summary, found, columns, units * ~redundant[pivots]):
        found |= least_norm_beyond_rounding(summary, R[:rank], columns, units, scales, penalized)
    found["growth"] = float((sizes / norms)[:rank].max(initial=1))
    return found


def _kernel(summary: QRSummary, scales: Array, limit: float) -> Fields | None:
    """Eigenvectors of the n × n side, if its condition number is below the limit."""
    kernel = summary.kernel(scales)
    squares, vectors = kernel.eigen
    if not squares[0] * limit > squares[-1]:
        return None
    s, U = np.sqrt(squares[::-1]), vectors[:, ::-1].copy()
    inflation = float(squares[-1] / squares[0])
    if inflation > TRUSTED_INFLATION:
        with blas_for(len(s)):
            _sharpen(kernel.rows, s, U)
    basis = RowBasis(scales, kernel.rows, U, s)
    found = dict(method="kernel", basis=basis, R=np.diag(s), z=U.T @ summary.qty, rss=summary.rss)
    # The columns are scaled only if the condition number is asked for.
    return found | dict(dependent=np.arange(len(scales)), unit_R=summary.R, inflation=inflation)


def _sharpen(rows: Array, s: Array, U: Array) -> None:
    """Take the weakest of the kernel's directions again from the rows themselves, in place.

    Directions i and j are orthogonal only to EPS·s₁² / (sᵢ·sⱼ), so of any pair that is not to be
    trusted one has s² < s₁² / TRUSTED_INFLATION. An SVD sets those of up to twice that s apart.
    From the others they are then so far that the angle to turn by is under 1e-9, and first-order
    perturbation theory gives it to rounding.
    """
    k = np.count_nonzero(s**2 >= 4 * s[0] ** 2 / TRUSTED_INFLATION)
    combined = rows.T @ U[:, k:]
    _, s[k:], rotation = np.linalg.svd(arrays.triangle(combined))
    U[:, k:] = U[:, k:] @ rotation.T
    j = k + np.count_nonzero(s[k:] ** 2 >= s[0] ** 2 / TRUSTED_INFLATION)
    strong, weak = U[:, :k], U[:, j:]
    coupling = strong.T @ (rows @ (combined @ rotation[j - k :].T))
    angles = coupling / (s[:k, None] ** 2 - s[j:] ** 2)
    turn = strong @ angles
    with serial_blas():  # strong += weak·anglesᵀ, with no temporary
        every = np.vstack([angles, np.zeros((len(s) - k, len(s) - j))])
        blas.dgemm(1.0, every, weak, 1.0, U.T, trans_b=True, overwrite_c=True)
    weak -= turn


def _within_rounding(summary: QRSummary, found: Fields, rounding: Array, penalized: Any) -> Fields:
    """A penalty resolves the dependency once it exceeds the error that rounding leaves in XᵀX."""
    basis, involved = found["basis"], found["dependent"]
    squares = summary.squares[involved] / basis.scales[involved] ** 2
    largest = float(rounding[involved].max())
    exact = refactorized(summary, basis)
    if found["coupled_root"] is None:
        exact["coupled_root"] = None
    alpha = largest * squares.max() if penalized else math.inf
    return exact | dict(input_rounding=largest, resolving_alpha=alpha)
