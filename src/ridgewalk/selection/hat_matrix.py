"""Rows in the spectrum's coordinates, where a leverage is a weighted sum of squares."""

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.qr import Reflection
from ridgewalk.data.rows import Block, Rows
from ridgewalk.numerics.arrays import Array, Tensor, beside, namespace, to_host
from ridgewalk.solve.basis import RowBasis
from ridgewalk.solve.spectrum import Spectrum


class HatMatrix:
    """At some alphas, a block at a time. It holds no rows, so that it can go to a worker.

    Targets are measured in `unit`, their own length, so that no fourth power overflows.
    """

    def __init__(self, spectrum: Spectrum, rows: Rows, alphas: Array) -> None:
        factor, summary = spectrum.factor, spectrum.factor.summary
        self.alphas, self.weight = alphas, summary.weight
        squares = summary.squares[summary.features :]
        self.unit = np.sqrt(np.where(squares > 0, squares, 1))
        self.z, self.z_of_y = spectrum.z / self.unit, (spectrum.z + spectrum.z_of_prior) / self.unit
        self.shrinkage = spectrum.shrinkage(spectrum.positive(alphas))
        self.y_mean, self.intercept = summary.mean[summary.features :], factor.intercept
        errors = spectrum.rounding_error(np.concatenate(([0.0], alphas)))
        self.error_of_Q, self.rounding_error = float(errors[0]), errors[1:]
        self.saturated = not factor.residual_dof  # least squares fits every row, so each h is 1
        self.mean = summary.mean[: summary.features]
        self.by_qr = factor.method == "qr"
        # Wide rows that were summarised as one block have their Q in the kernel's eigenvectors.
        one_block = isinstance(rows, ArrayRows) and rows.count <= rows.block_size()
        if isinstance(factor.basis, RowBasis) and one_block:
            self.from_kernel, self.matrix = True, factor.basis.U
        else:
            self.from_kernel, self.matrix = False, spectrum.directions / spectrum.s

    def whiten(self, block: Block) -> Tensor:
        """The block's part of Q, where the weighted, centred features are Q·diag(s)·Vᵀ."""
        if self.from_kernel:
            weights = np.ones(len(block)) if block.weights is None else to_host(block.weights)
            return beside(Reflection(weights).restore(self.matrix), block.X)
        centred = block.centred(self.mean, exact=self.by_qr)
        # Stored column by column, so that what is done to each runs along the many rows.
        return block.weighted((beside(self.matrix, block.X).T @ centred.T).T)

    def moved(self, Q: Array) -> Array:
        """(rows, alphas, targets): what the penalty adds to these rows' residuals."""
        along = self.shrinkage[:, :, None] * self.z[:, None, :]
        return np.tensordot(Q, along, axes=1)

    def of_block(self, block: Block) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Q; least squares' residual r₀ and its 1 − h, called m; each row's share of the weight."""
        Q = self.whiten(block)
        xp, y_mean = namespace(Q), self.y_mean.beside(Q)
        weights = xp.ones_like(block.y[:, 0]) if block.weights is None else block.weights
        if self.from_kernel:  # whose Q is square and orthogonal
            return Q, xp.zeros_like(block.y), xp.zeros_like(weights), weights / self.weight
        y = block.weighted(block.y - y_mean.high - y_mean.low) / beside(self.unit, Q)
        m = 1 - weights * (self.intercept / self.weight) - _row_squares(Q)
        return Q, y - Q @ beside(self.z_of_y, Q), m, weights / self.weight


def _row_squares(Q: Tensor) -> Tensor:
    """einsum makes no copy and, unlike vecdot, is quick on rows that are stored apart."""
    return np.einsum("ij,ij->i", Q, Q) if isinstance(Q, np.ndarray) else namespace(Q).vecdot(Q, Q)
