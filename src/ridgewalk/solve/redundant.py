"""Which columns are dependent but for the rounding of values that came as float32."""

import math

import numpy as np

from ridgewalk.data.qr import QRSummary
from ridgewalk.numerics import arrays
from ridgewalk.numerics.arrays import Array, Indices, Mask, column_norms, column_squares
from ridgewalk.solve.pivoted_qr import pivoted_qr

SIGNIFICANT = 1e-4  # how often rounding may pass a test by luck
SINGULAR = 1e-13  # of the largest singular value, in the tests' own fits
NOTICEABLE = 1e-6  # of the target's variance: a gain that is worth having, whatever its source


def redundant_features(
    summary: QRSummary, live: Indices, fine: Array, coarse: Array, penalized: Mask
) -> Mask:
    """The live features made of a column that the other columns explain but for their rounding.

    If each column j may be off by eⱼ, then X·v may truly be 0 wherever ‖X·v‖ ≤ Σ |vⱼ|·eⱼ. The
    columns of R⁻¹ are the combinations v with ‖X·v‖ = 1 that the pivoting finds. One of k
    columns took k − 1 steps to compute, each with its rounding, and a few rows may show more.
    """
    given = live < summary.feature_map.linear
    columns, fine = live[given], fine[given]
    most = np.maximum(fine, coarse[given])
    units = np.maximum(fine, coarse[given] * _last_rounding(summary, columns))
    _, R, pivots, rank = pivoted_qr(summary.R[:, columns] / units, penalized[columns])
    V, first = np.abs(arrays.invert(R[:rank, :rank])), pivots[:rank]
    involved = (V * (np.sqrt(summary.squares[columns]) / units)[first, None] > 1).sum(axis=0)
    steps = np.maximum(involved - 1, 1) * (1 + 1 / math.sqrt(max(summary.count - rank, 1)))
    within = (units > fine)[first] @ (V * np.minimum(steps, (most / units)[first, None])) >= 1
    inexact = column_norms(R[rank:, rank:]) > (fine / units)[pivots[rank:]]
    dropped = columns[pivots][np.concatenate([within, inexact])]
    made_of = summary.feature_map.made_of
    while len(dropped):
        kept = np.isin(live, made_of(np.setdiff1d(columns, dropped).tolist()))
        if not (needed := _informative(summary, live[kept], dropped, coarse[kept])).any():
            break
        dropped = dropped[~needed]
    needless = np.setdiff1d(made_of(columns.tolist()), made_of(np.setdiff1d(columns, dropped)))
    return np.isin(live, needless)


def sharing_spoils(summary: QRSummary, rank: int, rss: Array, shared_rss: Array) -> bool:
    """Whether the fit is clearly worse once the redundant columns share the coefficients. It is if
    it rests on gaps that are as small as theirs, as among a series of times."""
    by_chance = 4 * rss / max(summary.count - rank - 1, 1)  # two standard errors
    least = NOTICEABLE * summary.squares[summary.features :]
    return bool((shared_rss - rss > np.maximum(by_chance, least)).any())


def _last_rounding(summary: QRSummary, columns: Indices) -> Array:
    """The share of `input_rounding` that storing the values once accounts for: a third of their
    spacing. Columns near 0 may have been centred or rescaled, and keep a coarser rounding."""
    mean = np.abs(summary.mean.high[columns] + summary.feature_map.offsets[columns])
    sd = summary.sd[columns]
    binade = 2.0 ** np.floor(np.log2(mean + 3 * sd))
    return np.where(mean > np.maximum(sd, 1), np.minimum(binade / np.hypot(mean, sd), 1) / 3, 1)


def _informative(summary: QRSummary, kept: Indices, dropped: Indices, rounding: Array) -> Mask:
    """Which dropped columns would improve the fit by more than chance, and than the `rounding` of
    the kept ones, could: each alone, or else all together. What sets them apart is then data."""
    from scipy.special import fdtri

    norms, dof = np.sqrt(summary.squares[kept]), summary.count - len(kept) - len(dropped) - 1
    A, B = summary.R[:, kept] / norms, np.hstack([summary.R[:, dropped], summary.qty])
    coef = np.linalg.lstsq(A, B, rcond=SINGULAR)[0]
    x, y = np.hsplit(B - A @ coef, [len(dropped)])
    x = x / np.maximum(column_norms(x), 1e-300)
    fit = x @ np.linalg.lstsq(x, y, rcond=math.sqrt(SINGULAR))[0]
    rest = summary.rss + column_squares(y - fit)
    by_rounding = (rounding / norms @ np.abs(coef[:, len(dropped) :])) ** 2
    least = np.minimum(by_rounding, NOTICEABLE * summary.squares[summary.features :])

    def passes(gains: Array, columns: int) -> Mask:
        by_chance = fdtri(columns, dof, 1 - SIGNIFICANT / gains.size) * columns * rest / dof
        return np.asarray((gains > np.maximum(by_chance, least)).any(axis=1))

    alone = passes((x.T @ y) ** 2, 1)
    return alone if alone.any() else alone | passes(column_squares(fit)[None], len(dropped))
