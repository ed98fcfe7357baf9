"""Bias and variance, by the bootstrap and exactly."""

import math
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.inputs import check_finite
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.options import check_count, check_number
from ridgewalk.solve.accuracy import summarize_once
from ridgewalk.solve.problem import Problem
from ridgewalk.studies.complexity import DEGREES, whole_numbers
from ridgewalk.studies.results import BiasVariance


def bias_variance(
    problem: Problem,
    degrees: Iterable[int] = DEGREES,
    *,
    function: Callable[[Array], ArrayLike] | None = None,
    noise: float | None = None,
    resamples: int = 100,
    test_size: float = 0.2,
    seed: int = 0,
) -> BiasVariance:
    """Hold some rows out, refit on bootstrap samples of the others, and split the error.

    A bootstrap sample leaves out a third of the rows, so at high degrees its variance is far above
    the exact one, which keeps the inputs and draws only the noise again.

    Args:
        function: The true, noiseless target as a function of X. It sets the noise apart.
        noise: The noise's standard deviation, if it is known; else it is estimated.
        test_size: The share of rows held out.
    """
    values, rows = whole_numbers(degrees, "degrees"), problem.rows
    problem.check_one_target()
    X, y = rows.collect(lambda block: block.X), rows.collect(lambda block: block.y)[:, 0]
    w = rows.collect(lambda block: block.weights) if rows.weighted else np.ones(len(y))
    rng = np.random.default_rng(seed)
    held = math.ceil(check_number(test_size, "test_size", below=1, positive=True) * len(y))
    if len(y) - held < 2:
        raise InputError(f"{len(y)} rows leave too few to train on. Give more, or hold fewer out.")
    test, train = np.split(rng.permutation(len(y)), [held])
    draws = rng.choice(train, (check_count(resamples, "resamples", least=2), len(train)))
    truth = None if function is None else _true_values(function, X)

    def on(posed: Problem, index: Indices, targets: Array = y) -> Problem:
        # From the summary alone: a correction from the rows would change no digit that shows.
        chosen = ArrayRows(X[index], targets[index, None], w[index], posed.feature_map)
        return posed.on(summarize_once(chosen))

    def predicted(posed: Problem) -> Array:
        return np.asarray(posed.solution.equation(X[test])[:, 0])

    def mean(squares: Array) -> float:
        return float(np.mean(squares @ w[test]) / w[test].sum())

    target = (y if truth is None else truth)[test]
    table, exact_bias2, gains, estimates = [], [], [], []
    for posed in map(problem.with_degree, values.tolist()):
        fits = np.array([predicted(on(posed, draw)) for draw in draws])
        bias2 = mean((fits.mean(axis=0) - target) ** 2)
        table.append([mean((fits - y[test]) ** 2), bias2, mean(fits.var(axis=0))])
        if not problem.l1:
            gain, estimate = _noise_gain(on(posed, train), X[test])
            gains.append(mean(gain))
            estimates.append(estimate)
            if truth is not None:  # the fit is linear in y, so its mean is the fit to the truth
                exact_bias2.append(mean((predicted(on(posed, train, truth)) - target) ** 2))
    if noise is not None:
        variance = check_number(noise, "noise") ** 2
    else:
        known = None if truth is None else float(np.mean(w * (y - truth) ** 2))
        variance = min(estimates, default=0) if known is None else known
    errors, biases, variances = np.array(table).T
    held_out = None if truth is None else mean((y[test] - target) ** 2)
    exact_variance = variance * np.array(gains)
    exact = (np.array(each) if len(each) else None for each in (exact_bias2, exact_variance))
    return BiasVariance(values, errors, biases, variances, held_out, *exact)


def _true_values(function: Callable[[Array], ArrayLike], X: Array) -> Array:
    values = np.asarray(function(X), np.float64).reshape(-1, 1)
    if len(values) != len(X):
        raise InputError(
            f"The function gave {len(values)} values for {len(X)} rows. Give one each."
        )
    check_finite(values, "The function's result")
    return values[:, 0]


def _noise_gain(problem: Problem, X: Array) -> tuple[Array, float]:
    """The variance of the fit at each row of X, per unit of noise; and an estimate of the noise."""
    spectrum, alphas = problem.policy.spectrum_for_variances(problem.penalty), problem.alphas
    summary = spectrum.factor.summary
    centred = (summary.feature_map.exactly(X) - summary.mean[: problem.size]).high
    gain = (centred @ spectrum.directions) ** 2 @ spectrum.gain(alphas)[:, 0] ** 2
    left = spectrum.residual_dof(alphas).item()
    estimate = spectrum.rss(alphas).item() / left if left >= 1 else math.inf
    return gain + spectrum.factor.intercept / summary.weight, estimate
