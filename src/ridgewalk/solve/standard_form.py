"""A penalty matrix and a prior as a change of variables, after which the penalty is alpha·‖u‖².

So the spectrum, and all that is computed from it, needs no second form.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ridgewalk.data.features import Identity
from ridgewalk.data.qr import QRSummary
from ridgewalk.numerics.arrays import Array, column_norms, invert, ratio
from ridgewalk.numerics.double_double import DoubleDouble
from ridgewalk.solve.basis import MatrixBasis
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.penalty_matrix import Undetermined, column_units, rowwise_qr
from ridgewalk.solve.rank import factorize


def standard_form(factor: Factor) -> Factor:
    """The factor in which coef = prior + basis.expand(u). Its z is what the prior leaves of y."""
    if factor.penalty_root is not None:
        factor = _with_matrix(factor, factor.penalty_root)
    if factor.prior is None:
        return factor
    # The prior's own fit is subtracted from y, and brings its rounding with it.
    size = np.array((factor.prior * factor.norms) @ (factor.prior * factor.norms))
    growth = np.sqrt(1 + ratio(size, factor.summary.squares[len(factor.prior) :]).max())
    return replace(factor, z=factor.z - factor.fit_of_prior, growth=factor.growth * float(growth))


def _with_matrix(factor: Factor, root: Array) -> Factor:
    """Eliminate as many coefficients as the penalty has rows. The others span its null space.

    The columns have length 1 and are pivoted, so the new ones are about as independent as the old
    ones, in any units.
    """
    summary, data, prior = factor.summary, factor.root, factor.prior
    p, units, share = summary.features, column_units(factor.norms), np.zeros(summary.features)
    if factor.rank < p:  # a penalty on what the data do not see holds that at 0, and does no more
        scales = factor.theta_scales * np.ones(p)
        pins, share, _ = Undetermined.of(data, root, units, scales)
        if prior is not None and len(pins):
            along = pins.T / scales[:, None] ** 2
            prior = prior - along @ np.linalg.solve(pins @ along, pins @ prior)
        root = np.vstack([root, pins * (np.abs(root / units).max(initial=0) or 1)])
    _, R, pivots = rowwise_qr(root / units)
    k, change = len(R), np.eye(p)
    change[:k] = invert(R[:, :k]) @ np.hstack([np.eye(k), -R[:, k:]])
    change = change[np.argsort(pivots)] / units[:, None]

    columns, sizes = data @ change, factor.norms @ np.abs(change)
    columns[:, column_norms(columns) <= factor.epsilon * sizes] = 0
    origin = DoubleDouble.of(np.zeros(2 * p + summary.targets))
    rows = Identity(p), summary.count, summary.weight, origin, None
    # The old columns go along as further targets, to be rotated as z is.
    qty, rss = np.hstack([factor.z, data]), np.pad(factor.rss, (0, p))
    changed = QRSummary(*rows, columns, qty, rss, factor.squared, sizes)
    new = factorize(changed, factor.intercept, np.ones(p), np.arange(p) < k)
    assert new is not None  # as only a Gram summary can fail
    vectors = change @ new.basis.expand(np.eye(new.rank))
    basis = MatrixBasis(factor.basis.scales, vectors, new.basis.penalized, share > 0)
    method = "qr" if factor.method == "kernel" else factor.method  # whose R would be diagonal
    z, data = np.hsplit(new.z, [summary.targets])
    own: dict[str, Any] = dict(R=new.R, z=z, rss=new.rss[: summary.targets], prior=prior)
    own |= dict(inflation=new.inflation, coupled_root=data, penalty_root=root, xtx=None)
    return replace(factor, method=method, basis=basis, **own)
