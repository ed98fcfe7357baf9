"""Terms that a few of many groups carry, as a treatment of three firms in fifty does."""

from operator import attrgetter

import numpy as np

from ridgewalk.inference.influence import RowModel
from ridgewalk.inference.sandwich import Sandwich, effective_groups, more_doubt, raised
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.numerics.arrays import Mask
from ridgewalk.tables.columns import Quantity

# With 30 equal groups, a 5% test of a group's own trait rejects 8.4% of true nulls; with 40, 7.6%.
FEW_GROUPS = 40
FEWEST_GROUPS = 12  # of fewer, every term rests on a few
UNEVEN = 6  # groups for each effective one; a normal trait of equal groups has 3
DOUBTED, WIDENED = 12, 8  # effective groups


def with_few_groups(posed: PosedTable, model: RowModel, errors: Sandwich) -> Sandwich:
    """Such a term's residuals lack what it has fitted, and say little of the rest. Unless a kind of
    errors is named, its variance makes up for both, and is no less than typical groups give."""
    intercept = posed.options.fit_intercept and not posed.encoding.absorbed and not errors.local
    shown = np.append(intercept, posed.terms.listed) & ~np.asarray(errors.spread)
    shown[[j + 1 for j in errors.local]] = False
    if (errors.clusters or 0) < FEWEST_GROUPS or not shown.any():
        return errors
    effective, typical = effective_groups(model, posed.rows, attrgetter("groups"))
    errors = errors._replace(effective=np.where(shown, effective, np.inf))
    few = np.flatnonzero(widened(posed, errors))[::-1]  # the intercept last, as slopes may move it
    rows, count = model.covariance.coefficients()[few], effective[few]
    variances = np.vecdot(rows @ errors.meat, rows)
    if posed.problem.penalty.is_zero:  # a posterior's does not rest on the residuals alone
        bias = count / np.maximum(count - 1, count / (errors.clusters or 1))
        variances *= bias * more_doubt(np.maximum(count - 1, 2), errors.dof)
    variances = np.maximum(variances, typical[few])
    return errors._replace(meat=raised(errors.meat, rows, variances, rows))


def widened(posed: PosedTable, errors: Sandwich) -> Mask:
    """Of the intercept and the features. Where one needs it, all that are doubted get it. A number
    may have so few effective groups by chance, and an indicator only if few groups have it."""
    assert errors.effective is not None
    effective = errors.effective / min((errors.clusters or 1) / (UNEVEN * WIDENED), 1)
    quantities = (f for f in posed.encoding.variables if isinstance(f, Quantity))
    numbers = {f.name for f in quantities if f.distinct != 2}
    limits = [
        WIDENED,
        *(WIDENED if numbers & {*each} else DOUBTED for each in posed.terms.variables),
    ]
    needed = posed.options.errors_implied and (effective < limits).any()
    return np.asarray((effective < DOUBTED) & needed)
