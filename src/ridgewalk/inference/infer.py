"""Standard errors, intervals and tests for a fit."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr

from ridgewalk.data.inputs import as_columns, float64, is_sparse
from ridgewalk.data.rows import Block, Rows
from ridgewalk.data.summary import Summary
from ridgewalk.display import Grid, Tabular
from ridgewalk.errors import InputError, warn
from ridgewalk.inference.covariance import (
    Covariance,
    covariance_of,
    feature_units,
    is_undetermined,
    null_combinations,
    over_alphas,
    quantile,
)
from ridgewalk.inference.influence import Influence, RowModel, all_rows
from ridgewalk.inference.jackknife import with_excess
from ridgewalk.inference.newey_west import newey_west
from ridgewalk.inference.outliers import with_outlying_terms
from ridgewalk.inference.sandwich import Sandwich, classical, clustered, heteroskedastic
from ridgewalk.inference.wald import FTest, degrees_of_freedom, f_test, rests_on_pinned, wald
from ridgewalk.numerics.arrays import Array, to_host
from ridgewalk.numerics.frozen import Frozen, cached_property
from ridgewalk.options import check_count, check_kind, errors_named
from ridgewalk.selection.folds import group_codes
from ridgewalk.solve.basis import MatrixBasis, RotatedBasis
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.spectrum import Spectrum

MAX_FEATURES = 4000  # the covariance is features × features


@dataclass(frozen=True, eq=False, repr=False)
class Inference(Frozen, Tabular):
    """Printing it gives the table. The arrays have the intercept first, if there is one.

    A ridge fit is biased on purpose, so sampling intervals around it miss the truth. Its errors
    and intervals are those of the posterior under the prior that alpha stands for, and what is a
    test (`t`, `p`, `f`, `f_p`) or counts parameters (`aic`, `bic`) is None.

    Attributes:
        errors: Their kind; for ridge, "posterior".
        standard_errors: NaN for a term that dependent columns leave undetermined.
        vif: Variance inflation factors of the slopes; for ridge, Marquardt's.
        df: The effective degrees of freedom of the slopes.
        dof: The degrees of freedom of the errors.
        term_dof: Those of the t behind each `p` and interval: fewer where few groups carry a term.
        sigma: The estimated noise of a row of weight 1.
    """

    problem: Problem
    model: RowModel
    covariance: Covariance
    sandwich: Sandwich
    errors: str
    level: float
    names: tuple[str, ...]
    coef: Array
    standard_errors: Array
    lower: Array
    upper: Array
    vif: Array
    df: float
    dof: float
    term_dof: Array
    sigma: float
    r2: float
    adjusted_r2: float
    t: Array | None = None
    p: Array | None = None
    f: float | None = None
    f_p: float | None = None
    aic: float | None = None
    bic: float | None = None

    @cached_property
    def influence(self) -> Influence:
        """Residuals, leverage and Cook's distance of every row."""
        return all_rows(self.model, self.problem.rows)

    def prediction_interval(self, X: Any) -> tuple[Array, Array]:
        """The lower and upper ends for a new observation of weight 1 at each row of X.

        They are infinite where dependent columns leave the prediction open.
        """
        X = as_columns(X, "X")
        X = float64(to_host(X.toarray() if is_sparse(X) else X))
        fitted, half = self.model.equation(X)[:, 0], self.covariance.half_width(X, self.level)
        undetermined = is_undetermined(self.covariance.centred(X)[1], self.null)
        half = np.where(undetermined, np.inf, half)
        return fitted - half, fitted + half

    @cached_property
    def null(self) -> Array:
        """(nullity, features): the combinations that neither the data nor a penalty fix."""
        penalty = self.problem.penalty
        factor = self.problem.policy.spectrum_for_variances(penalty).factor
        return null_combinations(factor, ridge=not penalty.is_zero)

    @property
    def units(self) -> Array:
        """Of the features that `null` combines."""
        spectrum = self.problem.policy.spectrum_for_variances(self.problem.penalty)
        return feature_units(spectrum.factor.summary)

    def wald(self, contrasts: Array, values: Array | float = 0.0) -> FTest:
        """Of the constraints contrasts @ [intercept, *slopes] = values. Its F is NaN if the data,
        or too few clusters, cannot test them."""
        rows, solution = contrasts @ self.covariance.coefficients(), self.problem.solution
        gap = contrasts @ np.append(solution.intercept, solution.coef) - values
        return wald(rows, gap, self.sandwich, self.sigma)

    def grid(self) -> Grid:
        ridge, percent = self.errors == "posterior", f"{100 * self.level:g}%"
        columns: dict[str, Any] = {"term": self.names, "coefficient": self.coef}
        columns["posterior sd" if ridge else f"{self.errors} se"] = self.standard_errors
        columns |= {} if ridge else {"t": self.t, "p": self.p}
        columns |= {f"{percent}{' posterior' * ridge} from": self.lower, "to": self.upper}
        return Grid(list(columns), list(zip(*columns.values(), strict=True)))


def infer(
    problem: Problem,
    errors: str | None = None,
    *,
    groups: ArrayLike | None = None,
    lags: int | None = None,
    level: float = 0.95,
    tuned: bool = False,
) -> Inference:
    """How sure the fit is. Weights are precisions, as in weighted least squares.

    Args:
        errors: For least squares: "classical"; "hc1" or "hc3", if the noise differs from row to
            row; "cluster", if the rows of each of the `groups` share some of it; or "hac", if each
            row shares some with the next. By default, what the `groups` or `lags` call for.
        groups: A label for each row, or two columns of them.
        lags: Of "hac" errors; by default chosen from the data.
        level: The coverage of the intervals.
        tuned: Say so if alpha was chosen from these rows. The posterior then allows for that.
    """
    check_kind(problem, Problem, "problem")
    problem, ridge = problem.densified(), bool(problem.alphas.any())
    implied = "cluster" if groups is not None else "classical" if lags is None else "hac"
    kind = implied if errors is None else errors_named(errors)
    if ridge and kind != "classical":
        raise InputError(
            f"errors={kind!r} does not apply. It is for least squares (alpha 0), and ridge has "
            "only its posterior."
        )
    problem.check_one_target()
    if problem.l1:
        raise InputError(
            "The lasso has no standard errors. Refit the chosen columns, or use ridge."
        )
    if problem.penalty.bounds:
        raise InputError(
            "A fit under bounds has no standard errors, as its coefficients are not normal. "
            "Leave the bounds out, or resample the rows."
        )
    if problem.size > MAX_FEATURES:
        raise InputError(
            f"Standard errors need a matrix of {problem.size:,}² numbers; "
            f"the limit is {MAX_FEATURES:,} terms. Use fewer."
        )
    model = row_model(problem)
    covariance = over_alphas(model.covariance, problem) if ridge and tuned else model.covariance
    sandwich = (
        classical(covariance)
        if kind == "classical"
        else _robust(model, problem.rows, kind, groups, lags, implied=errors is None)
    )
    if ridge and tuned:
        sandwich = with_outlying_terms(problem, model.covariance, covariance, sandwich)[0]
    inference = tabulate(problem, problem.policy.source, model, covariance, sandwich, level)
    warn(problem.solution.notes)
    return inference


def row_model(problem: Problem) -> RowModel:
    spectrum = problem.policy.spectrum_for_variances(problem.penalty)
    parameters = spectrum.df(problem.alphas).item() + spectrum.factor.intercept
    return RowModel(problem.solution.equation, covariance_of(problem, spectrum), parameters)


def tabulate(
    problem: Problem,
    source: Rows | Summary,
    model: RowModel,
    covariance: Covariance,
    sandwich: Sandwich,
    level: float,
) -> Inference:
    """The figures of the problem's own terms. The `model` of its `source` may have levels too."""
    spectrum, solution = problem.policy.spectrum_for_variances(problem.penalty), problem.solution
    factor, ridge = spectrum.factor, bool(problem.alphas.any())
    df = model.parameters - factor.intercept
    rows = covariance.coefficients()
    variance = np.einsum("ij,ij->i", rows @ sandwich.meat, rows)
    plain = np.einsum("ij,ij->i", rows, rows)
    unknown = rests_on_pinned(rows, sandwich.pinned)
    unknown |= variance < -1e-8 * covariance.sigma**2 * plain  # as two-way clusters may give
    if not ridge:
        unknown |= _undetermined(factor)
    elif isinstance(basis := factor.basis, MatrixBasis):
        unknown |= np.append(
            factor.summary.mean.high[: problem.size][basis.undetermined].any(), basis.undetermined
        )
    elif len(null := null_combinations(factor, ridge=True)):
        mean, sd = factor.summary.mean.high[: problem.size], factor.summary.spread[: problem.size]
        unknown |= is_undetermined(np.vstack([mean, np.diag(np.where(sd > 0, sd, 1))]), null)
    shown = slice(0 if factor.intercept else 1, None)
    coef = np.append(solution.intercept, solution.coef)[shown]
    se = np.where(unknown, np.nan, np.sqrt(np.maximum(variance, 0)))[shown]
    dof = degrees_of_freedom(rows[shown], sandwich)
    half = quantile(level, dof) * se

    r2, left = np.asarray(solution.r2).item(), spectrum.residual_dof(problem.alphas).item()
    adjusted = 1 - (1 - r2) * (left + df) / left if left > 0 else math.nan
    # For ridge: the sampling variance of each slope, over what it would be alone and unpenalised.
    gain = spectrum.gain(problem.alphas)[:, 0]
    sampling = spectrum.as_given(spectrum.V) ** 2 @ gain**2 if ridge else plain[1:]
    inflation = sampling * problem.fitted_summary.squares[: problem.size]
    found: Any = dict(coef=coef, standard_errors=se, lower=coef - half, upper=coef + half)
    found |= dict(df=df, dof=sandwich.dof, term_dof=dof)
    found |= dict(sigma=covariance.sigma, r2=r2, adjusted_r2=adjusted)
    if not ridge:
        with np.errstate(divide="ignore", invalid="ignore"):  # an exact fit has infinite t
            found |= dict(t=(t := coef / se), p=2 * stdtr(dof, -np.abs(t)))
        found |= _overall(source, spectrum, model, sandwich)
    names, vif = ("intercept", *problem.names)[shown], np.where(unknown[1:], np.nan, inflation)
    kind = "posterior" if ridge else sandwich.kind
    return Inference(problem, model, covariance, sandwich, kind, level, names, vif=vif, **found)


def _robust(
    model: RowModel, rows: Rows, kind: str, groups: Any, lags: int | None, *, implied: bool
) -> Sandwich:
    if kind == "hac":
        lags = None if lags is None else check_count(lags, "lags", least=0)
        return newey_west(model, rows, lambda block: block.position, lags)
    if kind != "cluster":
        return heteroskedastic(model, rows, kind)
    if groups is None:
        raise InputError("Clustered standard errors need groups. Give one for each row.")
    ways = np.asarray(groups).T if np.shape(groups)[1:] == (2,) else [groups]
    codes = np.column_stack([group_codes(rows, way) for way in ways])

    def keys(block: Block) -> Any:
        return codes[block.position]

    errors = clustered(model, rows, keys, None)
    every = np.append(model.covariance.share > 0, np.ones(len(model.covariance.root), bool))
    return with_excess(errors, model, rows, keys, every) if implied else errors


def _undetermined(factor: Factor) -> Any:
    """Which of the intercept and the slopes would differ in another least-squares solution."""
    p = factor.summary.features
    unknown = np.zeros(p + 1, bool)
    unknown[1 + factor.dependent] = True
    if factor.rotated and isinstance(factor.basis, RotatedBasis):
        unexplained = factor.rank < np.count_nonzero(factor.rotated.norms)
        unknown[0] = unexplained or factor.basis.features.vanishing.broken_at_zero()
        return unknown
    mean = np.where(unknown[1:], factor.summary.mean.high[:p], 0)
    seen = factor.basis.expand(factor.basis.restrict(mean[None]).T)[:, 0] * factor.basis.scales**2
    size = np.abs(mean) + factor.summary.sd[:p]
    unknown[0] = (np.abs(mean - seen) > 1e-8 * size)[factor.dependent].any()
    return unknown


def _overall(
    source: Rows | Summary, spectrum: Spectrum, model: RowModel, sandwich: Sandwich
) -> Any:
    """The F test of all the slopes, and the information criteria."""
    count, covariance = source.count, model.covariance
    test = f_test(spectrum.z[:, 0], sandwich, covariance.sigma, lambda meat: meat[1:, 1:])
    with np.errstate(divide="ignore"):  # an exact fit has infinite likelihood
        log_weight = source.log_weight if isinstance(source, Rows) else 0.0
        variance = covariance.sigma**2 * covariance.dof / count  # the most likely one
        deviance = count * (np.log(2 * np.pi * variance) + 1) - log_weight
    aic, bic = (float(deviance + price * model.parameters) for price in (2, math.log(count)))
    return dict(f=test.f, f_p=test.p, aic=aic, bic=bic)
