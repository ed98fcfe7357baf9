"""The figures of each of a fitted table's terms."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import stdtr

from ridgewalk.data.recentred import as_listed, uncentring
from ridgewalk.formula.contrasts import Product
from ridgewalk.inference.covariance import quantile
from ridgewalk.inference.infer import Inference
from ridgewalk.inference.levels import level_terms
from ridgewalk.inference.wald import degrees_of_freedom
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.record import Term
from ridgewalk.numerics.arrays import Array, column_norms
from ridgewalk.solve.elimination import Elimination
from ridgewalk.solve.solution import Solution

Figures = dict[str, Array]  # by field of `Term`: a value for the intercept, then for each term


def terms_of(
    posed: PosedTable, solution: Solution, inference: Inference | None
) -> tuple[Term | None, tuple[Term, ...]]:
    """The intercept and the terms that are listed, in the order that they were asked for."""
    encoding, terms = posed.encoding, posed.terms
    figures = _own_figures(solution, inference, posed.problem.policy.fit_intercept)
    moved = np.zeros(len(solution.coef) + 1)  # how much of each coefficient goes to the intercept
    if (change := as_listed(terms.feature_map)) is not None:
        figures, moved = _uncentred(posed, figures, change, inference), change[[0]].toarray()[0]
    intercept, *own = _rows(["intercept", *solution.names], [None, *terms.columns], figures)
    listed = [(terms.products.get(j), own[j]) for j in np.flatnonzero(terms.listed).tolist()]
    if posed.levels and (coded := encoding.coded) and not encoding.absorbed:
        names = ["intercept", *(coded.term(level) for level in coded.levels)]
        columns = [None, *[coded.name] * len(coded.levels)]
        figures = _level_figures(posed.levels, coded.reference, solution, inference, moved[1:])
        intercept, *levels = _rows(names, columns, figures)
        listed += [(None, level) for level in levels[coded.reference :]]
    position = {feature.name: k for k, feature in enumerate(encoding.features)}

    def place(entry: tuple[Product | None, Term]) -> float:
        """The powers that a degree makes come last."""
        product, term = entry
        if product:
            return product.after - 0.5
        return position[term.column] if term.column and term.name not in powers else math.inf

    powers = {*solution.names[len(encoding.sources) :]}
    shown = posed.options.fit_intercept and not encoding.absorbed
    return intercept if shown else None, tuple(term for _, term in sorted(listed, key=place))


def _own_figures(solution: Solution, inference: Inference | None, intercept: bool) -> Figures:
    figures = {"coefficient": np.append(solution.intercept, solution.coef)}
    figures["standardized"] = np.append(np.nan, solution.standardized_coef)
    if inference is not None:
        measured = {key: getattr(inference, key) for key in ("lower", "upper", "t", "p")}
        for name, values in (measured | {"standard_error": inference.standard_errors}).items():
            if values is not None:
                figures[name] = np.append([np.nan] * (not intercept), values)
        figures["vif"] = np.append(np.nan, inference.vif)
    return figures


def _uncentred(
    posed: PosedTable, fitted: Figures, change: Any, inference: Inference | None
) -> Figures:
    """Those of the plain terms, from a fit of recentred ones. The VIFs stay the fit's own."""
    summary = posed.levels.summary if posed.levels else posed.problem.summary.to_qr()
    back = uncentring(posed.terms.feature_map, inverse=True)
    plain = summary.R if back is None else summary.R @ back[1:, 1:]
    sd = np.append(np.nan, column_norms(plain[:, : posed.problem.size]) / math.sqrt(summary.weight))
    coef = change @ fitted["coefficient"]
    figures = fitted | {"coefficient": coef, "standardized": coef * sd}
    if inference:
        rows = change @ inference.covariance.coefficients()
        se = np.sqrt(np.maximum(np.vecdot(rows @ inference.sandwich.meat, rows), 0))
        se[np.isnan(fitted["standard_error"])] = np.nan
        half = quantile(inference.level, degrees_of_freedom(rows, inference.sandwich)) * se
        figures |= {"standard_error": se, "lower": coef - half, "upper": coef + half}
    return figures


def _level_figures(
    levels: Elimination,
    reference: bool,
    solution: Solution,
    inference: Inference | None,
    moved: Array,
) -> Figures:
    """Robust errors would need a pass for each level, so levels have classical ones or none."""
    kind = inference.errors if inference else None
    usable = kind == "posterior" or (kind == "classical" and not solution.dependent)
    covariance = inference.covariance if inference and usable else None
    covariance = covariance and replace(covariance, mean=covariance.mean - moved)
    coef, variances = level_terms(levels, solution, covariance, reference)
    coef[0] += moved @ solution.coef
    share = levels.summary.weights / levels.summary.weight
    sd = np.append(np.nan, np.sqrt(share * (1 - share)))
    figures = {"coefficient": coef, "standardized": coef * sd}
    if inference and covariance:
        se = covariance.sigma * np.sqrt(variances)
        half = quantile(inference.level, inference.dof) * se
        figures |= {"standard_error": se, "lower": coef - half, "upper": coef + half}
        if inference.errors == "classical":
            with np.errstate(divide="ignore", invalid="ignore"):  # an exact fit has infinite t
                figures |= {"t": (t := coef / se), "p": 2 * stdtr(inference.dof, -np.abs(t))}
            squares = levels.summary.weights * (1 - levels.intercept * share)
            figures["vif"] = variances * np.append(np.nan, squares)
    return figures


def _rows(names: list[str], columns: list[str | None], figures: Figures) -> list[Term]:
    values = (np.ma.masked_invalid(each).tolist() for each in figures.values())  # None if masked
    keys = ("name", "column", *figures)
    rows = zip(names, columns, *values, strict=True)
    return [Term(**dict(zip(keys, row, strict=True))) for row in rows]
