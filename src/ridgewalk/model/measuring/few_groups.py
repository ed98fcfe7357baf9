"""Terms that a few groups carry, as a treatment of three firms in fifty does."""

from operator import attrgetter

import numpy as np

from ridgewalk.inference.influence import RowModel
from ridgewalk.inference.jackknife import DOUBTED, UNEVEN, with_excess
from ridgewalk.inference.sandwich import Sandwich, raised
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.numerics.arrays import Mask
from ridgewalk.tables.columns import Quantity

FEWEST_GROUPS = 12  # of fewer, every number rests on a few
WIDENED = 8  # effective groups


def with_few_groups(posed: PosedTable, model: RowModel, errors: Sandwich) -> Sandwich:
    """Unless a kind of errors is named, tests and intervals allow for the excess. It is part of the
    errors themselves for the terms that are `widened`."""
    if not errors.clusters:
        return errors
    intercept = posed.options.fit_intercept and not posed.encoding.absorbed and not errors.local
    shown = np.append(intercept and not posed.levels, posed.terms.listed)
    shown[[j + 1 for j in errors.local]] = False
    named = not posed.options.errors_implied
    errors = with_excess(errors, model, posed.rows, attrgetter("groups"), shown, named=named)
    if errors.excess is None:
        return errors
    whole = errors.meat + errors.excess
    rows = model.covariance.coefficients()[widened(posed, errors)]
    meat = raised(errors.meat, rows, np.vecdot(rows @ whole, rows), rows)
    return errors._replace(meat=meat, excess=whole - meat)


def widened(posed: PosedTable, errors: Sandwich) -> Mask:
    """Of the intercept and the features. Where one needs it, all that are doubted get it. A number
    may have so few effective groups by chance, and an indicator only if few groups have it."""
    if errors.effective is None or not errors.clusters or errors.excess is None:
        return np.zeros(len(posed.terms.variables) + 1, bool)
    effective = errors.effective / min(errors.clusters / (UNEVEN * WIDENED), 1)
    quantities = (f for f in posed.encoding.variables if isinstance(f, Quantity))
    numbers = {f.name for f in quantities if f.distinct != 2}
    of_number = WIDENED * (errors.clusters >= FEWEST_GROUPS)
    limits = [of_number if numbers & {*each} else DOUBTED for each in posed.terms.variables]
    return np.asarray((effective < DOUBTED) & (effective < [of_number, *limits]).any())
