"""Newey and West's sum of scores: its lag, and its bias."""

import math
from typing import NamedTuple

import numpy as np

from ridgewalk.inference.persistence import cosines, persistence_of
from ridgewalk.numerics.arrays import Array

MAX_PERIODS = 2048  # the bias of a longer series is that of its sums over so many periods
MAX_DIRECTIONS = 32  # it is worked out for the smoothest ones, at a cost of their cube


def windows(scores: Array, lags: int) -> Array:
    """W with WᵀW = Σ (1 − |s − t| / (lags + 1))₊·score_s·score_tᵀ. These weights, Bartlett's,
    count the windows of lags + 1 times that two times are both in."""
    running = np.cumsum(np.pad(scores, [(lags + 1, lags), (0, 0)]), axis=0)
    return np.asarray(running[lags + 1 :] - running[: -lags - 1]) / math.sqrt(lags + 1)


def lags_for(scores: Array) -> int:
    """Andrews's (1991) bandwidth for the most persistent score, taken as an AR(1) series.

    It is doubled, since it aims at the variance's own error, and a test loses more to its bias.
    The window is no shorter than a period, within which `bias_of` sees nothing.
    """
    count, squares = len(scores), np.vecdot(scores.T, scores.T)
    # Where each time has an effect of its own, the level's score is only rounding.
    rho = np.max(
        np.vecdot(scores[1:].T, scores[:-1].T) / (squares + 1e-16 * squares.max() + 1e-300)
    )
    rho = float(np.clip(rho + (2 + 4 * rho) / count, 0, 0.99))  # residuals understate it
    bandwidth = 1.1447 * (4 * rho**2 / (1 - rho**2) ** 2 * count) ** (1 / 3)
    return max(int(min(2 * bandwidth, count / 2)), (count - 1) // MAX_PERIODS)


def local_loss(grams: Array, window: float) -> Array:
    """The share of each direction's variance that WᵀW lacks under independent noise, as a matrix.

    Scores add up to 0, so those of a term that lives in one window cancel. `grams` are those of
    each period's whitened rows, and `window` is in periods.
    """
    distance = np.abs(np.subtract.outer(*[np.arange(len(grams))] * 2))
    weights = np.maximum(1 - distance / window, 0) * min(window, 1)
    return np.asarray(np.sum(grams @ np.tensordot(weights, grams, 1), axis=0))


class Bias(NamedTuple):
    """What WᵀW lacks under the working model.

    Attributes:
        lost: Over σ². Its eigenvalues are never negative.
        covered: The share of each direction that this allows for, as a matrix.
        wandering: See `Persistence`.
        if_wandering: The covariance of the smooth directions in that case, over σ².
    """

    lost: Array
    covered: Array
    wandering: float
    if_wandering: Array


def bias_of(q: Array, residuals: Array, weights: Array, lags: int) -> Bias:
    """The sum stops at the lag, and smooth terms take the slow noise out of the residuals.

    For each time, give the weighted sums of whitened rows and of residuals over σ, and the weight.
    """
    step = math.ceil(len(q) / MAX_PERIODS)
    starts = np.arange(0, len(q), step)
    both = np.add.reduceat(np.column_stack([q, residuals]), starts)
    both /= np.sqrt(np.add.reduceat(weights, starts))[:, None]
    basis, lengths = _smoothest(both[:, :-1])
    Z = both[:, :-1] @ basis
    residuals = both[:, -1] - Z @ (both[:, -1] @ Z / lengths**2)
    if not (len(lengths) and np.linalg.norm(residuals) > 1e-6):  # as when each time has a term
        nothing = np.zeros((len(basis), len(basis)))
        return Bias(nothing, nothing, 0.0, nothing)
    autocovariance, wandering, lasting = persistence_of(residuals, Z)
    true, expected = moments(Z, autocovariance, round((lags + 1) / step) - 1)
    # The positive part of true − expected, taken relative to true so that no basis is special.
    root = np.linalg.cholesky(true)
    seen, vectors = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, expected).T))
    lost = basis @ root @ vectors * np.sqrt(np.clip(1 - seen, 0, 1))
    if_wandering = basis @ (Z.T @ _convolved(lasting, Z)) @ basis.T
    return Bias(lost @ lost.T, (basis * lengths**2) @ basis.T, wandering, if_wandering)


def moments(Z: Array, autocovariance: Array, lags: int) -> tuple[Array, Array]:
    """For noise u with residuals u − Z·Zᵀu: the covariance of Zᵀu, and the mean of their WᵀW."""
    shared = _convolved(autocovariance, Z)
    true = Z.T @ shared
    weights = np.maximum(1 - np.arange(len(Z)) / (lags + 1), 0)
    of_noise = Z.T @ _convolved(weights * autocovariance, Z)
    # The residuals' covariance is the noise's less H·Zᵀ + Z·Hᵀ.
    H = shared - Z @ true / 2
    pairs = zip(H.T[..., None], Z.T[..., None], strict=True)
    taken = np.sum([windows(Z * h, lags).T @ windows(Z * z, lags) for h, z in pairs], axis=0)
    return true, of_noise - taken - taken.T


def _smoothest(Z: Array) -> tuple[Array, Array]:
    """Orthonormal directions in which Z varies most slowly, and its lengths along them."""
    slow = cosines(Z)[: 8 * MAX_DIRECTIONS]
    directions = np.linalg.svd(slow / np.arange(1, len(slow) + 1)[:, None], full_matrices=False)[2]
    basis = directions[: min(MAX_DIRECTIONS, len(Z) // 2)].T
    _, lengths, turn = np.linalg.svd(Z @ basis, full_matrices=False)
    return basis @ turn[lengths > 0.01].T, lengths[lengths > 0.01]


def _convolved(autocovariance: Array, Z: Array) -> Array:
    """The Toeplitz matrix times Z, as a corner of a circulant one."""
    size = 1 << (2 * len(Z)).bit_length()
    spectrum = 2 * np.fft.rfft(autocovariance, size).real - autocovariance[0]
    return np.fft.irfft(spectrum[:, None] * np.fft.rfft(Z, size, axis=0), size, axis=0)[: len(Z)]
