"""Rows in the spectrum's coordinates, where a leverage is a weighted sum of squares."""

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.qr import restore_rows
from ridgewalk.data.rows import Block, Rows
from ridgewalk.numerics.arrays import Tensor, beside, to_host
from ridgewalk.solve.basis import RowBasis
from ridgewalk.solve.spectrum import Spectrum


class Whitening:
    """Block → its part of Q, where the weighted, centred features are Q·diag(s)·Vᵀ.

    It holds no rows, so that it can be sent to a worker.
    """

    def __init__(self, spectrum: Spectrum, rows: Rows) -> None:
        factor = spectrum.factor
        self.mean, self.exact = (
            factor.summary.mean[: factor.summary.features],
            factor.method == "qr",
        )
        # Wide rows that were summarised as one block have their Q in the kernel's eigenvectors.
        one_block = isinstance(rows, ArrayRows) and rows.count <= rows.block_size()
        if isinstance(factor.basis, RowBasis) and one_block:
            self.known, self.matrix = True, factor.basis.combine * spectrum.s
        else:
            self.known, self.matrix = False, spectrum.directions / spectrum.s

    def __call__(self, block: Block) -> Tensor:
        if self.known:
            weights = np.ones(len(block)) if block.weights is None else to_host(block.weights)
            return beside(restore_rows(self.matrix, weights), block.X)
        centred = block.centred(self.mean, exact=self.exact)
        return block.weighted(centred @ beside(self.matrix, block.X))
