"""Bias and variance: over fresh noise if the true function is known, else by the bootstrap."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.inputs import as_numbers, check_finite, check_penalties
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.options import check_choice, check_count, check_kind, check_number
from ridgewalk.selection.folds import one_split
from ridgewalk.selection.grid import DEGREES, whole_numbers
from ridgewalk.solve.penalty import PenaltyName
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.summaries import summarize_once
from ridgewalk.studies.results import BiasVariance


def bias_variance(
    problem: Problem,
    degrees: Iterable[int] | None = None,
    *,
    alphas: ArrayLike | None = None,
    penalty: PenaltyName = "alpha",
    function: Callable[[Array], ArrayLike] | None = None,
    noise: float | None = None,
    resamples: int = 100,
    test_size: float = 0.2,
    seed: int = 0,
) -> BiasVariance:
    """Split the error on new targets into its parts, at each degree or at each penalty.

    With the true `function`, the inputs are kept and the noise is drawn again, as in a textbook:
    error = bias² + variance + noise. That is exact for least squares and ridge, and simulated for
    the lasso and under bounds. Without it, bootstrap samples of the training rows are fitted and
    scored on the test rows, and the noise cannot be told from the bias.

    Args:
        degrees: By default 1 to 10.
        alphas: Vary the `penalty`, "alpha" or "l1", over these values instead of the degree.
        function: The noiseless target as a function of X.
        noise: The noise's standard deviation, if it is known; else it is estimated. A row of
            weight w has noise / √w.
        resamples: How many bootstrap samples, or draws of the noise for the lasso.
        test_size: The share of rows that the bootstrap holds out: those of `cv=test_size`.
    """
    check_kind(problem, Problem, "problem")
    problem.check_one_target()
    variable, values, models = _models(problem, degrees, alphas, penalty)
    resamples = check_count(resamples, "resamples", least=2)
    seed = check_count(seed, "seed", least=0)
    share = check_number(test_size, "test_size", below=1, positive=True)
    variance = None if noise is None else check_number(noise, "noise") ** 2
    data, rng = _Sample.of(problem), np.random.default_rng(seed)

    if function is not None:
        truth = _true_values(function, data.X)
        variance = float(np.mean(data.w * (data.y - truth) ** 2)) if variance is None else variance
        parts = [_over_noise(model, data, truth, variance, resamples, seed) for model in models]
        bias2, spread = np.transpose(parts)
        floor = data.mean(variance / data.w)
        exact = (bias2, spread) if all(m.penalty.is_linear for m in models) else (None, None)
        return BiasVariance(variable, values, bias2 + spread + floor, bias2, spread, floor, *exact)

    ((train, test),) = one_split(problem.rows, share, seed=seed).listed(problem.rows).pairs
    if len(train) < 2:
        raise InputError(f"{len(data.y)} rows leave too few to train on. Give more rows.")
    draws, held_out = rng.choice(train, (resamples, len(train))), data.take(test)
    table = []
    for model in models:
        fits = np.array([_predict(data.take(draw).pose(model), held_out.X)[0] for draw in draws])
        table.append([held_out.mean((fits - held_out.y) ** 2), *held_out.parts(fits, held_out.y)])
    error, bias2, spread = np.transpose(table)
    exact_variance = _exact_variance(models, data.take(train), held_out, variance)
    return BiasVariance(variable, values, error, bias2, spread, None, None, exact_variance)


def _models(
    problem: Problem, degrees: Iterable[int] | None, alphas: ArrayLike | None, penalty: PenaltyName
) -> tuple[str, Array | Indices, list[Problem]]:
    """What varies, its values, and the problem at each.

    They are on J's scale, so that a fit to fewer rows has the whole problem's penalty.
    """
    check_choice(penalty, "penalty", ("alpha", "l1"))
    if alphas is None:
        whole = whole_numbers(DEGREES if degrees is None else degrees, "degrees")
        return "degree", whole, [problem.standard.with_degree(d) for d in whole.tolist()]
    if degrees is not None:
        raise InputError("Both degrees and alphas are given. Vary one; the problem sets the other.")
    values = check_penalties(alphas, "alphas")
    return penalty, values, [problem.with_penalty(**{penalty: v}).standard for v in values]


@dataclass(frozen=True, eq=False)
class _Sample:
    """Rows in memory. A row of weight w has noise of variance σ² / w."""

    X: Array
    y: Array
    w: Array

    @staticmethod
    def of(problem: Problem) -> "_Sample":
        rows = problem.rows
        X, y = rows.collect(lambda block: block.X), rows.collect(lambda block: block.y)[:, 0]
        return _Sample(X, y, rows.collect_weights())

    def take(self, index: Indices) -> "_Sample":
        return _Sample(self.X[index], self.y[index], self.w[index])

    def pose(self, model: Problem, targets: Array | None = None) -> Problem:
        """The model on these rows, with their own targets or a column for each set of others."""
        y = self.y[:, None] if targets is None else targets
        # From the summary alone: a correction from the rows would change no digit that shows.
        summary = summarize_once(ArrayRows(self.X, y, self.w, model.feature_map))
        return Problem.of(model.policy.on(summary), model.penalty, one_target=y.shape[1] == 1)

    def mean(self, squares: Array) -> float:
        return float(np.mean(squares @ self.w) / self.w.sum())

    def parts(self, fits: Array, target: Array) -> tuple[float, float]:
        """The bias² and variance of some fits, each a row of predictions."""
        return self.mean((fits.mean(axis=0) - target) ** 2), self.mean(fits.var(axis=0))


def _predict(problem: Problem, X: Array) -> Array:
    """(targets, rows)."""
    return np.asarray(problem.solution.equation(X).T)


def _over_noise(
    model: Problem, data: _Sample, truth: Array, variance: float, draws: int, seed: int
) -> tuple[float, float]:
    """The bias² and variance at the rows' own inputs. Every model gets the same draws."""
    if not model.penalty.is_linear:
        noise = np.random.default_rng(seed).standard_normal((draws, len(truth)))
        targets = truth + noise * np.sqrt(variance / data.w)
        return data.parts(_predict(data.pose(model, targets.T), data.X), truth)
    mean_fit = data.pose(model, truth[:, None])  # the fit is linear in y
    bias2 = data.mean((_predict(mean_fit, data.X) - truth) ** 2)
    return bias2, variance * data.mean(_noise_gain(mean_fit, data.X)[0])


def _exact_variance(
    models: list[Problem], train: _Sample, test: _Sample, variance: float | None
) -> Array | None:
    """Over fresh noise at the training inputs. The lasso and bounds have no formula for it."""
    if not all(model.penalty.is_linear for model in models):
        return None
    gains, estimates = zip(*(_noise_gain(train.pose(m), test.X) for m in models), strict=True)
    variance = float(min(estimates)) if variance is None else variance
    return np.array([variance * test.mean(gain) for gain in gains])


def _true_values(function: Callable[[Array], ArrayLike], X: Array) -> Array:
    if not callable(function):
        raise InputError(
            f"function is of type {type(function).__name__}. Give a function of X that returns "
            "the noiseless targets."
        )
    values = np.asarray(as_numbers(function(X), "The function's result"), np.float64).reshape(-1, 1)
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
