"""How long the noise of a series lasts, under a working model: AR(1) plus white noise."""

from typing import NamedTuple

import numpy as np

from ridgewalk.numerics.arrays import Array

MEMORIES, BANDS = 20, 60  # on logarithmic grids: of 1/(1 − ρ), and of frequencies
SHARES = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.96, 0.99, 1])
LONG_MEMORY = 1 / 6  # of the series' length


class Persistence(NamedTuple):
    """Posterior means.

    Attributes:
        autocovariance: At each lag from 0.
        wandering: The chance that most of the noise outlasts `LONG_MEMORY`.
        if_wandering: The autocovariance in that case.
    """

    autocovariance: Array
    wandering: float
    if_wandering: Array


def cosines(series: Array) -> Array:
    """Each column along orthonormal cosines, the slowest first."""
    from scipy.fft import dct

    return np.asarray(dct(series, axis=0, norm="ortho"))


def persistence_of(residuals: Array, fitted: Array) -> Persistence:
    """By the restricted likelihood, which allows for the noise that the `fitted` columns took.

    It is averaged over ρ and the AR part's share of the variance: at their most likely values,
    the series that look tame by chance would be trusted too far.
    """
    count, size = fitted.shape
    # The covariance is all but diagonal in cosines, and all but constant within a narrow band.
    edges = np.unique(np.geomspace(1, count + 1, BANDS).round().astype(int)) - 1
    bands = np.split(cosines(np.column_stack([fitted, residuals])), edges[1:-1])
    frequency = np.pi * (edges[:-1] + edges[1:] - 1) / (2 * count)
    memory = np.geomspace(1.1, 4 * count, MEMORIES)[:, None]
    rho = 1 - 1 / memory
    of_ar = (1 - rho**2) / ((1 - rho) ** 2 + 4 * rho * np.sin(frequency / 2) ** 2)
    spectrum = 1 + SHARES[:, None] * (of_ar[:, None] - 1)  # (memories, shares, bands)
    grams = np.tensordot(1 / spectrum, [band.T @ band for band in bands], 1)
    pivots = np.linalg.cholesky(grams).diagonal(axis1=2, axis2=3)  # the last is √rss
    score = np.log(spectrum) @ np.diff(edges) / 2 + np.log(pivots) @ [*[1] * size, count - size]
    # Beforehand, long memories are the rarer, and the more so if they are faint.
    belief = np.exp(score.min() - score) / memory ** (0.7 - 0.4 * SHARES) + 1e-300
    long = memory > LONG_MEMORY * count
    wanders = belief * (long & (SHARES > 0.5))
    wandering = float(wanders.sum() / belief.sum())

    def autocovariance(weights: Array) -> Array:
        variance = weights / weights.sum() * pivots[..., -1] ** 2 / (count - size)
        found = variance @ SHARES @ rho ** np.arange(count)
        found[0] = variance.sum()
        return np.asarray(found - found[-1])  # what the whole series shares is its level

    # The variance of a long memory is so large that a slight chance of one would rule the mean.
    likely = belief * np.where(long, wandering, 1)
    return Persistence(autocovariance(likely), wandering, autocovariance(wanders))
