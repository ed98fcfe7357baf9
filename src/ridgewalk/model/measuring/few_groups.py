"""Terms that a few of many groups carry, as a treatment of three firms in fifty does."""

from operator import attrgetter

import numpy as np
from scipy.special import stdtrit

from ridgewalk.inference.influence import RowModel
from ridgewalk.inference.sandwich import Sandwich, effective_groups, raised
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.numerics.arrays import Mask

# With 30 equal groups, a 5% test of a group's own trait rejects 8.4% of true nulls; with 40, 7.6%.
FEW_GROUPS, MANY_GROUPS = 40, 2000
DOUBTED, WIDENED = 12, 8  # effective groups


def with_few_groups(posed: PosedTable, model: RowModel, errors: Sandwich) -> Sandwich:
    """Such a term's residuals lack what it has fitted, and say little of the rest. Unless a kind of
    errors is named, its variance makes up for both."""
    if not FEW_GROUPS <= (errors.clusters or 0) < MANY_GROUPS:
        return errors
    effective = effective_groups(model, posed.rows, attrgetter("groups"))
    shown = np.append(
        posed.options.fit_intercept and not posed.encoding.absorbed, posed.terms.listed
    )
    shown[[0, *(j + 1 for j in errors.local)] if errors.local else []] = False
    errors = errors._replace(effective=np.where(shown, effective, np.inf))
    few = np.flatnonzero(widened(posed, errors))[::-1]  # the intercept last, as slopes may move it
    rows, count = model.covariance.coefficients()[few], effective[few]
    bias = count / np.maximum(count - 1, count / (errors.clusters or 1))
    doubt = np.maximum(stdtrit(np.maximum(count - 1, 1), 0.975) / stdtrit(errors.dof, 0.975), 1)
    variances = np.vecdot(rows @ errors.meat, rows) * bias * doubt**2
    return errors._replace(meat=raised(errors.meat, rows, variances))


def widened(posed: PosedTable, errors: Sandwich) -> Mask:
    """Of the intercept and the features. Where one needs it, all that are doubted get it."""
    assert errors.effective is not None
    needed = posed.options.errors_implied and errors.effective.min() < WIDENED
    return np.asarray((errors.effective < DOUBTED) & needed)
