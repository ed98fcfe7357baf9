"""The robust errors that a table's groups and times call for."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from scipy.linalg import orth

from ridgewalk.data.rows import Block
from ridgewalk.inference import sandwich
from ridgewalk.inference.covariance import Covariance
from ridgewalk.inference.influence import RowModel
from ridgewalk.inference.jackknife import with_excess
from ridgewalk.inference.newey_west import newey_west, within_groups
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.layout import levels_in
from ridgewalk.model.measuring.nesting import lasting_within, local_terms, nesting_of, terms_within
from ridgewalk.model.measuring.panel import (
    has_time_effects,
    implied_units,
    only_clusters,
    rows_at_a_time,
)
from ridgewalk.model.measuring.shocks import with_shocks
from ridgewalk.model.measuring.traits import Traits, lasting_levels, traits_of, units_by_traits
from ridgewalk.numerics.arrays import Array, column_norms

MOST_DOUBT = 3  # times a variance; so few units are more often days or quarters than firms


def robust_errors(posed: PosedTable, model: RowModel) -> sandwich.Sandwich:
    errors, options = _of_roles(posed, model), posed.options
    if not errors.clusters:
        return errors
    intercept = options.fit_intercept and not (posed.encoding.absorbed or posed.levels)
    shown = np.append(intercept and not errors.local, posed.terms.listed)
    shown[[j + 1 for j in errors.local]] = False
    named = not options.errors_implied
    return with_excess(errors, model, posed.rows, attrgetter("groups"), shown, named=named)


def _of_roles(posed: PosedTable, model: RowModel) -> sandwich.Sandwich:
    options, rows, ridge = posed.options, posed.rows, not posed.problem.penalty.is_zero
    kind, implied = options.kind_of_errors, options.errors_implied
    if kind == "cluster":
        return _clustered(posed, model)
    if implied and options.group and only_clusters(posed):
        errors = _clustered(posed, model)
        return errors if has_time_effects(posed) else with_shocks(posed, model, errors)
    if kind != "hac":
        return sandwich.heteroskedastic(model, rows, kind)
    times = attrgetter("position" if options.time is None else "times")
    lags = options.lags and int(options.lags)
    errors = newey_west(model, rows, times, lags, ridge=ridge, unlisted=posed.terms.absorbed)
    if options.group:
        every = posed.reading.tags()[0]
        span = _span(model.covariance, local := local_terms(posed))
        errors = within_groups(errors, model, rows, every, nesting_of(posed), span, ridge=ridge)
        return errors._replace(local=local)
    if units := implied_units(posed):
        nested = units.coded and units.name in posed.encoding.absorbed
        nesting = sandwich.Nesting(True, len(units.levels) - 1) if nested else None

        def levels(block: Block) -> Any:
            return levels_in(posed.encoding, units, block.X)[:, None]

        by_unit = sandwich.clustered(model, rows, levels, nesting, ridge=ridge)
        span = _span(model.covariance, terms_within(posed, {units.name}))
        errors = errors._replace(meat=sandwich.no_less(errors.meat, by_unit.meat, span))
    if implied and (traits := traits_of(posed)) is not None:
        meat = _with_traits(posed, model, errors, traits)
        return errors._replace(meat=meat, traits=traits.features)
    return errors


def _clustered(posed: PosedTable, model: RowModel) -> sandwich.Sandwich:
    """Classical errors stand in for those of the local terms, as they do for an absorbed level's.
    Ridge's are no less than the posterior's anyway."""
    ridge, groups = not posed.problem.penalty.is_zero, attrgetter("groups")
    errors = sandwich.clustered(
        model, posed.rows, groups, nesting := nesting_of(posed), ridge=ridge
    )
    count = errors.units or 1
    errors = errors._replace(local=local_terms(posed, count))
    if len(posed.options.group) == 1 and (errors.local or (nesting and nesting.largest)):
        errors = errors._replace(lasting=lasting_within(posed, model, count, errors.local))
    stands_in = posed.options.errors_implied and not ridge
    if not stands_in or (span := _span(model.covariance, errors.local)) is None:
        return errors
    least = errors.lasting * model.covariance.sigma**2 * np.eye(len(span.T))
    return errors._replace(meat=sandwich.no_less_within(errors.meat, span, least))


def _with_traits(
    posed: PosedTable, model: RowModel, errors: sandwich.Sandwich, traits: Traits
) -> Array:
    """The meat, with a lasting level for each firm that may have these features' values."""
    if (span := _span(model.covariance, traits.features)) is None:
        return errors.meat

    def for_few(firms: float) -> tuple[float, float]:
        """The terms have fitted a part of the firms' levels. The rest say little of how those
        differ, though t has the times' degrees of freedom."""
        left = max(firms - len(span.T), 1)
        doubt = sandwich.more_doubt(left, errors.dof)
        return firms / left, min(doubt * firms / left, MOST_DOUBT)

    if not (units := units_by_traits(posed, traits)):
        levels = lasting_levels(posed, model, orth(_moves(model.covariance, traits.features), 1e-8))
        return errors.meat + for_few(rows_at_a_time(posed))[1] * levels
    by_unit, own = sandwich.clustered(model, posed.rows, units, None), span @ span.T
    bias, doubt = for_few(by_unit.units or 1)
    more = errors.meat + doubt * (bias * by_unit.meat - errors.meat)
    return sandwich.no_less(errors.meat, by_unit.meat + own @ (more - by_unit.meat) @ own, span)


def _span(covariance: Covariance, features: Sequence[int]) -> Array | None:
    """Orthonormal directions in which only their coefficients and the intercept move."""
    if not features:
        return None
    moves = _moves(covariance, features)
    return np.asarray(orth(np.hstack([np.eye(len(moves), 1), moves]), 1e-8))


def _moves(covariance: Covariance, features: Sequence[int]) -> Array:
    """For each feature, the whitened direction in which only its coefficient moves."""
    moves = whitened(covariance, np.eye(len(covariance.root))[:, list(features)])
    return np.pad(moves / (column_norms(moves) + 1e-300), [(1, 0), (0, 0)])


def whitened(covariance: Covariance, changes: Array) -> Array:
    """Columns of changes to the slopes, as changes to the whitened ones."""
    units = column_norms(covariance.root.T)[:, None] + 1e-300
    return np.asarray(np.linalg.lstsq(covariance.root / units, changes / units)[0])
