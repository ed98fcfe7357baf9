"""Sparing the other bands, where a validation tells against some of them only."""

from dataclasses import replace

import numpy as np

from ridgewalk.numerics.arrays import Array
from ridgewalk.selection.evidence import Bands, Evidence
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.selection.search import Validation, search

SUSPECT = 3  # a multiple above this may be meant for some of the bands only
WORTH_IT = 0.9  # of the error under a common multiple
MOST_BLAMED = 12  # bands that are tried singly, at two validations each


def sparing(
    plan: ValidationPlan, validation: Validation, bands: Bands, evidence: Evidence, alphas: Array
) -> tuple[ValidationPlan, Validation, Array | float]:
    """From the plan at the evidence's alphas and its search for a common multiple: both again, and
    the multiples that the bands have had first."""
    multiple = validation.alpha / plan.problem.alpha
    if not (multiple > SUSPECT and (bands.shared or _costs_several(evidence, alphas, multiple))):
        return plan, validation, 1.0
    if ((apart := _blamed(plan, bands, alphas, multiple, evidence.off / alphas)) != 1).any():
        plan = plan.with_bands(bands, alphas * apart)
        validation = search(plan.for_choice)
    return plan, _nearest(validation, plan.problem.alpha), apart


def _costs_several(evidence: Evidence, alphas: Array, multiple: float) -> bool:
    """Whether the multiple takes a tenth of the df of more bands than one."""
    before, after = map(evidence.degrees_of_freedom, (alphas, alphas * multiple))
    return bool(np.count_nonzero(after < 0.9 * before - 0.01) > 1)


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
    """Multiples for one band, or for all but the first, if they clearly beat a `common` one.

    A curve that follows each year's shock forecasts wildly. Scaling every alpha until it is
    straight would take the other terms with it. Beside a band of shared terms, the first is
    always spared at this point: the noise that rows share would hide what that gains.
    """

    def error(multiples: Array) -> float:
        return (plan.with_bands(bands, alphas * multiples).for_choice.own_error() or [np.inf])[0]

    each, ones = np.eye(bands.count, dtype=bool), np.ones(bands.count)
    masks = [*each[off > 2][:MOST_BLAMED], ~each[0]] if bands.count > 1 else []
    tried = [np.where(mask, np.minimum(m, off), 1) for mask in masks for m in (common, np.inf)]
    errors = [np.inf if bands.shared else WORTH_IT * error(common * ones), *map(error, tried)]
    return [ones, *tried][int(np.argmin(errors))]
