"""When the accuracy policy tries one Cholesky factor in place of a rank-revealing one.

That is for plain columns in memory. Tall ones must be far from dependent: if they are not, a
`Factor` is more accurate, and costs little beside the pass. With under twice as many rows as
columns it would cost many passes, and corrections from the rows make up the difference.
"""

import math

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.features import Identity
from ridgewalk.data.gram import GramSummary
from ridgewalk.data.qr import QRSummary
from ridgewalk.data.summary import Summary
from ridgewalk.numerics.arrays import Array, Mask, column_squares
from ridgewalk.solve.basis import ColumnBasis, RowBasis
from ridgewalk.solve.dual import Dual
from ridgewalk.solve.factor import Factor, summation_error
from ridgewalk.solve.inverse import Cholesky, Diagonalized, Inverse
from ridgewalk.solve.penalty import Penalty
from ridgewalk.solve.primal import Primal
from ridgewalk.solve.rank import TRUSTED_INFLATION
from ridgewalk.solve.refinement import is_small
from ridgewalk.solve.spectrum import Spectrum
from ridgewalk.solve.summaries import Summaries

Direct = Primal | Dual

CORRECTABLE = 1e-3  # the largest share of an error that a correction from the rows may leave


def direct_route(
    summaries: Summaries, penalty: Penalty, spectrum: Spectrum | None = None
) -> Direct | None:
    """At the penalty's one alpha; None if it is not worth trying. A `spectrum` under the same
    penalty, at any positive alpha, may spare it a factorisation."""
    rows = summaries.source
    if not (isinstance(rows, ArrayRows) and type(rows.feature_map) is Identity and rows.count > 2):
        return None
    if summaries.dependencies or penalty.has_matrix or penalty.has_prior:
        return None
    summary, scales = summaries.fitted_summary, penalty.factor_scales(summaries.summary)
    summary.check_range()
    side = _primal if isinstance(summary, GramSummary) else _dual
    if (attempt := side(summaries, penalty, scales, spectrum)) is None:
        return None
    found, inflation = attempt
    if 10 * summation_error(max(rows.count, len(scales))) * found.inverse.inflation > CORRECTABLE:
        return None
    if summary.precision is None:
        return found
    # The rounding of float32 values must not pass for independence, unless alpha resolves it.
    rounding, squares = summary.input_rounding, summary.squares[: len(scales)] / scales**2
    resolved = penalty.alphas[0] > rounding.max() * squares.max()
    if resolved and penalty.penalized(len(scales)).all():
        return found
    return found if _clear_of_rounding(summary, inflation) else None


def unpivoted_factor(summaries: Summaries, penalty: Penalty) -> Factor | None:
    """The `Factor` of tall, plain columns that are far from dependent, and so need no pivoting."""
    summary, p = summaries.fitted_summary, summaries.source.feature_map.size
    if not (isinstance(summary, GramSummary) and type(summary.feature_map) is Identity):
        return None
    summary.check_range()
    if summaries.dependencies or not 0 < np.count_nonzero(summary.sd[:p]) == p:
        return None
    if (H := _unpenalized(summaries, summary, None)) is None:
        return None
    inflation = H.inflation - 1 if H.exact else 2 * H.inflation  # probes may have halved it
    if inflation > TRUSTED_INFLATION or not _clear_of_rounding(summary, inflation):
        return None
    scales, penalized = penalty.factor_scales(summaries.summary), penalty.penalized(p)
    R, z, columns = H.triangle, H.whiten(summary.xty), np.arange(p)
    basis = ColumnBasis(scales, penalized, columns, columns[:0], R[:0, :0])
    rss, unit_R = np.maximum(summary.yty - column_squares(z), 0), R / np.sqrt(summary.squares[:p])
    found = basis, R / scales, z, rss, columns[:0], unit_R, inflation
    factor = Factor("moments", summary, summaries.fit_intercept, penalized, *found, xtx=summary.xtx)
    return factor.under(penalty)


def _unpenalized(summaries: Summaries, summary: GramSummary, dead: Mask | None) -> Cholesky | None:
    """A search for alpha and the fit that follows it share this one."""
    xtx = summary.xtx
    return summaries.remember("cholesky", lambda: Cholesky.of(xtx, np.zeros(len(xtx)), dead))


def _clear_of_rounding(summary: Summary, inflation: float) -> bool:
    """Whether the columns are independent however their float32 values were rounded."""
    if summary.precision is None:
        return True
    return math.sqrt(summary.input_rounding @ summary.input_rounding * inflation) <= 0.25


def _primal(
    summaries: Summaries, penalty: Penalty, scales: Array, spectrum: Spectrum | None
) -> tuple[Direct, float] | None:
    """With a bound on the columns' inflation under no penalty, which may be infinite."""
    summary, alpha, p = summaries.fitted_summary, float(penalty.alphas[0]), len(scales)
    assert isinstance(summary, GramSummary)
    varying = np.count_nonzero(summary.sd[:p])
    dead = None if varying == p else summary.sd[:p] == 0
    if not varying or (dead is not None and not alpha):  # whose rank is to be reported
        return None
    diagonal = alpha * scales**2 * (penalty.penalized(p) if penalty.is_weighted else 1)
    H: Inverse | None
    if spectrum and spectrum.factor.xtx is summary.xtx:
        values = spectrum.eigenvalues(penalty.alphas)
        H = Diagonalized(spectrum.directions, values, summary.xtx, diagonal)
    elif (H := Cholesky.of(summary.xtx, diagonal, dead)) is None:
        return None
    tall, inflation = summary.count >= 2 * p or is_small(summary), H.inflation
    if tall and spectrum and isinstance(H, Diagonalized):
        inflation = spectrum.factor.inflation
    elif alpha and H.penalty_is_slight:
        inflation *= 2
    elif alpha:
        plain = _unpenalized(summaries, summary, dead) if tall else None
        inflation = plain.inflation if plain else math.inf
    independent, scaled = inflation <= TRUSTED_INFLATION, penalty.is_scaled
    if tall and not independent:
        return None
    return Primal(summary, summaries.fit_intercept, H, independent, scaled), inflation


def _dual(
    summaries: Summaries, penalty: Penalty, scales: Array, spectrum: Spectrum | None
) -> tuple[Direct, float] | None:
    """With the like of `_primal`'s bound, if there are float32 columns that need it."""
    summary, p = summaries.fitted_summary, len(scales)
    assert isinstance(summary, QRSummary)
    if penalty.is_weighted and not penalty.penalized(p).all():
        return None
    if np.count_nonzero(summary.sd[:p]) < len(summary.R):
        return None
    kernel, diagonal = summary.kernel(scales), np.full(len(summary.R), penalty.alphas[0])
    H: Inverse | None
    if spectrum and isinstance(basis := spectrum.factor.basis, RowBasis):
        H = Diagonalized(basis.U, spectrum.eigenvalues(penalty.alphas), kernel.matrix, diagonal)
    elif (H := Cholesky.of(kernel.matrix, diagonal)) is None:
        return None
    found = Dual(summary, summaries.fit_intercept, H, scales, kernel.rows, kernel.matrix)
    if summary.precision is None or not H.penalty_is_slight:
        return found, math.inf
    return found, 2 * H.variances.sum() * found.lengths.max() ** 2
