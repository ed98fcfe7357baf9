"""A penalty matrix, a prior, or the penalty of plain powers on centred ones, as a change of
variables after which the penalty is alpha·‖u‖².

So the spectrum, and all that is computed from it, needs no second form.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ridgewalk.data.features import Identity
from ridgewalk.data.qr import QRSummary
from ridgewalk.data.rotated import Rotated
from ridgewalk.numerics.arrays import Array, Mask, column_norms, invert, ratio
from ridgewalk.numerics.double_double import DoubleDouble, join
from ridgewalk.solve.basis import MatrixBasis, RotatedBasis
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


def of_centred_powers(
    summary: QRSummary, scales: Array, penalized: Mask, whole: Factor | None
) -> Factor | None:
    """The factor under a penalty on scales times the coefficients of the plain powers.

    A part of the rows starts from the rotation of the `whole`, unless it has further relations.
    None past the rotation's limits.
    """

    def by(features: Rotated) -> Factor:
        rotated = replace(features.summary(summary), precision=None)
        inner, root = _factorize_beside(rotated, summary.R, True, features.scales, penalized)
        seen = features.for_rows(whole.summary.to_qr()) if whole else features
        basis = RotatedBasis(scales, seen, inner.basis)
        own: dict[str, Any] = dict(basis=basis, dependent=features.plain_features(inner.dependent))
        return replace(inner, summary=summary, coupled_root=root, rotated=inner, **own)

    factor = None
    if whole and whole.rotated and isinstance(known := whole.rotated.summary.feature_map, Rotated):
        factor = by(known.rescaled(scales, penalized))
        if factor.rank >= min(whole.rank, summary.count - 1) or factor.truncation:
            return factor
    own = Rotated.of(summary, scales, penalized)
    return by(own) if own else factor


def _factorize_beside(
    changed: QRSummary, old: Array, intercept: bool, scales: Array, penalized: Mask
) -> tuple[Factor, Array]:
    """The factor, and the old columns rotated as z is, for which they go along as targets."""
    targets, p = changed.targets, old.shape[1]
    mean = join([changed.mean, DoubleDouble.of(np.zeros(p))], axis=0)
    qty, rss = np.hstack([changed.qty, old]), np.pad(changed.rss, (0, p))
    new = factorize(replace(changed, mean=mean, qty=qty, rss=rss), intercept, scales, penalized)
    assert new is not None  # as only a Gram summary can fail
    z, root = np.hsplit(new.z, [targets])
    return replace(new, summary=changed, z=z, rss=new.rss[:targets]), root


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
    origin = DoubleDouble.of(np.zeros(p + summary.targets))
    rows = Identity(p), summary.count, summary.weight, origin, None
    changed = QRSummary(*rows, columns, factor.z, factor.rss, factor.squared, sizes)
    new, data = _factorize_beside(changed, data, factor.intercept, np.ones(p), np.arange(p) < k)
    vectors = change @ new.basis.expand(np.eye(new.rank))
    basis = MatrixBasis(factor.basis.scales, vectors, new.basis.penalized, share > 0)
    method = "qr" if factor.method == "kernel" else factor.method  # whose R would be diagonal
    own: dict[str, Any] = dict(R=new.R, z=new.z, rss=new.rss, prior=prior)
    own |= dict(inflation=new.inflation, coupled_root=data, penalty_root=root, xtx=None)
    return replace(factor, method=method, basis=basis, **own)
