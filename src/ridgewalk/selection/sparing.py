"""Sparing the other bands, where a validation tells against some of them only."""

from dataclasses import replace

import numpy as np

from ridgewalk.numerics.arrays import Array
from ridgewalk.selection.evidence import Bands, Evidence
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.selection.search import Validation, search

SUSPECT = 3  # a multiple above this may be meant for some of the bands only
WORTH_IT = 0.9  # of the error with bands spared: a common multiple must do better than this
MOST_BLAMED = 12  # bands that are tried singly, at three validations each


def sparing(
    plan: ValidationPlan, validation: Validation, bands: Bands, evidence: Evidence, alphas: Array
) -> tuple[ValidationPlan, Validation, Array | float]:
    """From the plan at the evidence's alphas and its search for a common multiple: both again, and
    the multiples that the bands have had first."""
    multiple = validation.alpha / plan.problem.alpha
    if multiple <= SUSPECT or not _costs_several(evidence, alphas, multiple):
        return plan, validation, 1.0
    if ((apart := _blamed(plan, bands, alphas, multiple, evidence.off / alphas)) != 1).any():
        plan = plan.with_bands(bands, alphas * apart)
        validation = search(plan.for_choice)
    return plan, _nearest(validation, plan.problem.alpha), apart


def _costs_several(evidence: Evidence, alphas: Array, multiple: float) -> bool:
    """Whether the multiple takes 3% of the df of more bands than one."""
    before, after = map(evidence.degrees_of_freedom, (alphas, alphas * multiple))
    return bool(np.count_nonzero(after < 0.97 * before - 0.01) > 1)


def _nearest(validation: Validation, own: float) -> Validation:
    """With the alpha nearest to the evidence's `own` that the folds cannot tell from their best,
    by one standard error of the difference. One wild fold then does not shrink everything."""
    alphas, folds = validation.alphas, validation.fold_mse
    if folds is None or folds.shape[1] < 2 or validation.alpha <= SUSPECT * own:
        return validation
    worse = folds - folds[alphas == validation.alpha][0]
    alike = worse.mean(axis=1) <= worse.std(axis=1, ddof=1) / np.sqrt(folds.shape[1])
    return replace(validation, alpha=float(alphas[alike & (alphas >= own)].min()))


def _blamed(plan: ValidationPlan, bands: Bands, alphas: Array, common: float, off: Array) -> Array:
    """Multiples for as few bands as do about as well as a `common` one for all.

    A curve that follows each year's shock forecasts wildly. Scaling every alpha until it is
    straight would take the other terms with it, and beside such shocks that loss hardly shows.
    """

    def error(multiples: Array) -> float:
        return (plan.with_bands(bands, alphas * multiples).for_choice.own_error() or [np.inf])[0]

    each, ones = np.eye(bands.count, dtype=bool), np.ones(bands.count)
    singles = each[off > 2][:MOST_BLAMED]
    tried = [
        np.where(k, np.minimum(m, off), 1) for k in (*singles, ~each[0]) for m in (common, off)
    ]
    errors = list(map(error, tried))
    best, least = tried[int(np.argmin(errors))], min(errors)
    if WORTH_IT * least > error(common * ones):
        return ones
    for band in singles:
        if (best[band] > 1).all() and (own := error(spared := np.where(band, 1, best))) <= least:
            best, least = spared, own
    return best
