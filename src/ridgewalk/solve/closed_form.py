"""The closed-form solution, corrected from the rows until it has the digits that they allow."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ridgewalk.data.departure import Departure
from ridgewalk.data.rotated import Rotated
from ridgewalk.data.rows import Rows
from ridgewalk.data.summary import Summary
from ridgewalk.numerics.arrays import EPS, Array, Indices, column_norms, column_squares
from ridgewalk.numerics.double_double import dot, join
from ridgewalk.numerics.threads import blas_for
from ridgewalk.solve.accuracy import AccuracyPolicy
from ridgewalk.solve.direct import Direct
from ridgewalk.solve.equation import Equation
from ridgewalk.solve.estimate import FEW_DIGITS, OVERALL, Estimate
from ridgewalk.solve.factor import Factor
from ridgewalk.solve.normal_equations import Equations, NormalEquations
from ridgewalk.solve.penalty import Penalty
from ridgewalk.solve.refinement import about_mean, at_origin, is_small, refine, remaining_gradient
from ridgewalk.solve.spectrum import Spectrum


class ClosedForm(NamedTuple):
    estimate: Estimate  # for the user's features
    equation: Equation
    overall_digits: Array  # of each feature, in the basis that was solved in
    route: Factor | Direct  # at the least alpha


def solve_in_closed_form(
    policy: AccuracyPolicy, penalty: Penalty, spectrum: Spectrum | None = None
) -> ClosedForm:
    """With one alpha for all targets, or one for each."""
    targets = np.arange(policy.source.targets)
    if len(penalty.alphas) == 1:
        return _at_one_alpha(policy, penalty, targets, spectrum)
    groups = {alpha: targets[penalty.alphas == alpha] for alpha in np.unique(penalty.alphas)}
    parts = [_at_one_alpha(policy, penalty.at(alpha), group) for alpha, group in groups.items()]
    order, features = np.argsort(np.concatenate([*groups.values()])), parts[0].equation.feature_map
    coef = join([part.equation.in_terms_of(features) for part in parts], axis=1)[:, order]
    estimate = Estimate.side_by_side([part.estimate for part in parts], order)
    departure = Departure.side_by_side([p.equation.departure for p in parts], [*groups.values()])
    equation = Equation(features, coef, any(part.equation.exact for part in parts), departure)
    overall = np.min([part.overall_digits for part in parts], axis=0)
    return ClosedForm(estimate, equation, overall, parts[0].route)


def _at_one_alpha(
    policy: AccuracyPolicy, penalty: Penalty, targets: Indices, spectrum: Spectrum | None = None
) -> ClosedForm:
    direct = policy.direct(penalty, spectrum)
    if direct and (found := direct.estimate(policy.rows, targets)):
        equation = Equation.of(found.coef, direct.summary, targets)
        overall = np.full(direct.summary.features, float(OVERALL))  # or more, which is all one
        return ClosedForm(found, equation, overall, direct)
    with blas_for(policy.source.feature_map.size):
        return _by_factor(policy, penalty, targets)


def _by_factor(policy: AccuracyPolicy, penalty: Penalty, targets: Indices) -> ClosedForm:
    factor = policy.resolved(policy.factor(penalty), penalty)
    solved = factor.rotated or factor
    system = NormalEquations(solved, float(penalty.alphas[0]), targets)
    rows = policy.rows_of(solved) if policy.has_rows else None
    estimate = _with_inherent_error(system, rows, corrected(system, rows))
    own, departure, overall = estimate.coef, None, estimate.overall_digits()
    if factor.input_rounding:  # added after `overall`, so it lowers `digits` but does not warn
        estimate = replace(estimate, error=estimate.error + system.input_error(estimate.rss))
    if isinstance(features := solved.summary.feature_map, Rotated):
        fit = np.sqrt(factor.summary.squares[factor.summary.features + targets])
        own, departure = features.centred_coefficients(own, fit)
        estimate = _unrotated(estimate, features, system, factor, policy.summary)
    elif factor.centred:
        change = features.about(None).change_to(features)
        coef, error = change.coefficients(own), abs(change.matrix) @ estimate.error
        scale = Estimate.scale_of(policy.summary, targets)
        estimate = replace(estimate, coef=coef, error=error, scale=scale)
    equation = replace(Equation.of(own, factor.summary, targets), departure=departure)
    return ClosedForm(estimate, equation, overall, factor)


def _with_inherent_error(system: NormalEquations, rows: Rows | None, found: Estimate) -> Estimate:
    """A bound that would be warned of is worth a pass over the rows, which may show it needless."""
    bounded = replace(found, error=found.error + system.inherent_error(found.rss))
    if rows is None or not system.alpha or bounded.overall_digits().min(initial=15) >= FEW_DIGITS:
        return bounded
    gradient = remaining_gradient(system, rows, found)
    return replace(found, error=found.error + system.inherent_error(found.rss, gradient))


def _unrotated(
    found: Estimate, features: Rotated, system: NormalEquations, factor: Factor, plain: Summary
) -> Estimate:
    """For the plain powers, of which `plain` is the summary."""
    coef, change = dot(features.to_plain, found.coef[1:]), features.to_plain.high
    coef = join([coef[:1] + found.coef[:1], coef[1:]], axis=0)
    rounding = 256 * EPS**2 + features.vanishing.rounding
    error = np.abs(change) @ (found.error[1:] + rounding * np.abs(found.coef.high[1:]))
    error[0] += found.error[0]
    weights = factor.penalized * factor.basis.scales**2
    if (factor.basis.scales != 1).any():  # they are rounded, as in `inherent_error`
        unseen = change[:, system.factor.norms == 0]
        root = np.hstack([math.sqrt(system.alpha) * change @ system.root, unseen])
        pull = np.abs(weights[:, None] * coef.high[1:])
        error += 2 * factor.epsilon * np.abs(root @ root[1:].T) @ pull
    if features.vanishing.rounding or system.factor.rank < np.count_nonzero(system.factor.norms):
        # A rounded dependency spills the large coefficients into the least.
        scales = factor.basis.scales[:, None]
        error[1:] += EPS * column_norms(scales * coef.high[1:]) / scales
    scale = Estimate.scale_of(plain, system.targets, system.alpha * weights)
    return replace(found, coef=coef, error=error, scale=scale)


def corrected(system: Equations, rows: Rows | None) -> Estimate:
    """The solution from the summary, refined from the rows if that is cheap or needed."""
    factor, summary, targets = system.factor, system.factor.summary, system.targets
    scale = Estimate.scale_of(summary, targets, system.penalty[:, 0])
    coef = about_mean(summary, system.theta, targets)  # until the end
    rss = factor.rss[targets] + column_squares(system.misfit())
    size, residual = system.size_of_terms, np.sqrt(rss)
    error = system.rounding_error(residual)
    estimate = Estimate(at_origin(coef, system.mean.high), error, rss, scale)
    if rows is None or factor.method == "kernel" or not factor.rank:
        return estimate
    if is_small(summary) or factor.method == "qr" or not estimate.is_assured():
        # `rounding_error`'s bound, plus y's level, with ε = 256·EPS² for sums in double-double.
        level = math.sqrt(summary.weight) * np.abs(coef.high[0]) * (size > 0)
        floor = 256 * EPS**2 * (level + size + math.sqrt(system.inflation) * residual)
        return refine(system, rows, coef, floor, scale)
    return estimate
