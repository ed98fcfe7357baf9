"""Rows in the spectrum's coordinates, where a leverage is a weighted sum of squares."""

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.qr import Reflection
from ridgewalk.data.rows import Block
from ridgewalk.numerics.arrays import Array, Tensor, beside, column_squares, namespace
from ridgewalk.solve.accuracy import SCORES, AccuracyPolicy
from ridgewalk.solve.basis import ColumnBasis, RowBasis
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.spectrum import Spectrum


class HatMatrix:
    """At some alphas, a block at a time. It holds no rows, so that it can go to a worker.

    Targets are measured in `unit`, their own length, so that no fourth power overflows.
    """

    def __init__(self, policy: AccuracyPolicy, factor: Factor, alphas: Array) -> None:
        spectrum, rows = policy.spectrum(factor), policy.rows_of(factor)
        factor, summary = spectrum.factor, spectrum.factor.summary
        self.alphas, self.weight = alphas, summary.weight
        squares = summary.squares[summary.features :]
        self.unit = np.sqrt(np.where(squares > 0, squares, 1))
        self.z = self.z_of_y = spectrum.z / self.unit
        if factor.prior is not None:
            self.z_of_y = (spectrum.z + spectrum.z_of_prior) / self.unit
        self.shrinkage = spectrum.shrinkage(spectrum.positive(alphas))
        self.y_mean, self.intercept = summary.mean[summary.features :], factor.intercept
        self.error_of_Q, self.rounding_error = _rounding_errors(spectrum, alphas)
        self.saturated = not factor.residual_dof  # least squares fits every row, so each h is 1
        self.mean = summary.mean[: summary.features]
        self.by_qr = factor.method == "qr"
        # Wide rows that were summarised as one block have their Q in the kernel's eigenvectors.
        basis, one_block = factor.basis, rows.count <= rows.block_size()
        if isinstance(basis, RowBasis) and isinstance(rows, ArrayRows) and one_block:
            self.from_kernel = True
            self.matrix = policy.remember((factor, "Q"), lambda: _restored(basis.U, rows))
        else:
            self.from_kernel, self.matrix = False, spectrum.directions / spectrum.s
        self.near_origin = factor.method == "moments" and summary.near_origin

    def whiten(self, block: Block) -> Tensor:
        """The block's part of Q, where the weighted, centred features are Q·diag(s)·Vᵀ."""
        if self.from_kernel:
            return beside(self.matrix, block.X)
        # Stored column by column, so that what is done to each runs along the many rows.
        matrix = beside(self.matrix, block.X).T
        if self.near_origin:  # this spares a copy, and rounds less than the moments have
            columns = matrix @ block.feature_map(block.X).T
            columns -= beside(self.mean.high @ self.matrix, columns)[:, None]
        else:
            columns = matrix @ block.centred(self.mean, exact=self.by_qr).T
        return block.weighted(columns.T)

    def moved(self, Q: Array) -> Array:
        """(rows, alphas, targets): what the penalty adds to these rows' residuals."""
        along = self.shrinkage[:, :, None] * self.z[:, None, :]
        return np.tensordot(Q, along, axes=1)

    def of_block(self, block: Block) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Q; least squares' residual r₀ and its 1 − h, called m; each row's share of the weight."""
        Q = self.whiten(block)
        xp, y_mean = namespace(Q), self.y_mean.beside(Q)
        share = xp.full_like(block.y[:, 0], 1 / self.weight)
        if block.weights is not None:
            share = block.weights / self.weight
        if self.from_kernel:  # whose Q is square and orthogonal
            return Q, xp.zeros_like(block.y), xp.zeros_like(share), share
        y = block.weighted(block.y - y_mean.high - y_mean.low) / beside(self.unit, Q)
        m = (1 - share if self.intercept else 1) - _row_squares(Q)
        return Q, y - Q @ beside(self.z_of_y, Q), m, share


def _rounding_errors(spectrum: Spectrum, alphas: Array) -> tuple[float, Array]:
    """At alpha 0, and at each of the alphas. If the first is slight, it will do for them all."""
    factor = spectrum.factor
    error = float(factor.rounding_error(1 + factor.inflation))
    plain = factor.method == "moments" and isinstance(factor.basis, ColumnBasis)
    if plain and error <= SCORES / 1000:
        return error, np.full(len(alphas), error)
    errors = spectrum.rounding_error(np.concatenate(([0.0], alphas)))
    return float(errors[0]), errors[1:]


def _restored(U: Array, rows: ArrayRows) -> Array:
    """From the rows of their summary to the rows themselves."""
    weights = np.ones(rows.count) if rows.weights is None else rows.weights[rows.weights > 0]
    return Reflection(weights).restore(U)


def _row_squares(Q: Tensor) -> Tensor:
    return column_squares(Q.T) if isinstance(Q, np.ndarray) else namespace(Q).vecdot(Q, Q)
