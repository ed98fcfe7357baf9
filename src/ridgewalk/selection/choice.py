"""The choice of a penalty that may have bands: by the evidence, by a search, or by both."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ridgewalk.data.recentred import Recentred
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.selection.evidence import FREE, Bands, Evidence
from ridgewalk.selection.far_cell import despite_far_cell
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.selection.search import Validation, search
from ridgewalk.selection.sparing import sparing
from ridgewalk.solve.penalty import Penalty

LEAST_MULTIPLE = 1e-4  # of the bands' alphas; less would bring back those that are switched off

Error = tuple[float, float] | None  # a held-out mean squared error, and its standard error


@dataclass(frozen=True, eq=False)
class Choice:
    """A penalty, and how it was come by.

    Attributes:
        plan: At the penalty given or chosen.
        validation: The search for it, if there was one.
        likeliest: The bands' alphas by the `evidence`, if there are bands.
        multiple: By which the validation then scaled them, or each of them.
    """

    plan: ValidationPlan
    validation: Validation | None = None
    evidence: Evidence | None = None
    likeliest: Array | None = None
    multiple: Array | float = 1.0

    @property
    def alphas(self) -> Array | None:
        return None if self.likeliest is None else self.likeliest * self.multiple

    def deciding_error(self, one_se: bool) -> Error:
        """The held-out error of this penalty, by the plan that makes the choices."""
        if (found := self.validation) is None:
            return self.plan.for_choice.own_error()
        index = np.flatnonzero(found.alphas == found.choice(one_se))[0]
        return float(found.mse[index]), float(found.se[index])

    def degrees_of_freedom(self) -> Array:
        assert self.evidence
        assert self.alphas is not None
        return np.maximum(self.evidence.degrees_of_freedom(self.alphas), 0)

    def cautious_alphas(self) -> Array:
        assert self.evidence
        assert self.likeliest is not None
        return self.evidence.cautious(self.likeliest) * self.multiple


def first_adequate(errors: Iterable[Error], rounding: float) -> int:
    """The position of the first that is within one standard error of the least."""
    known = [error or (math.inf, 0) for error in errors]
    enough = sum(min(known, key=lambda error: error[0])) + rounding
    return next(k for k, (mse, _) in enumerate(known) if mse <= enough)


def labelled_bands(labels: Any, penalty: Penalty, size: int) -> tuple[Any, Bands]:
    """A user's labels in sorted order, and the bands that they make of `size` features."""
    if np.shape(labels) != (size,):
        raise InputError(
            f"bands has shape {np.shape(labels)}. Give a label for each of {size:,} features."
        )
    if penalty.matrix is not None or penalty.bounds is not None:
        raise InputError(
            "The evidence for bands allows neither a penalty_matrix nor bounds. Leave them out, or "
            "give the bands' alphas to Ridge as penalty_weights."
        )
    distinct, codes = np.unique(labels, return_inverse=True)
    weights = penalty.at(1.0).weights_of(size)
    of_feature, within = np.where(weights > 0, codes, FREE), np.where(weights > 0, weights, 1)
    return distinct, Bands(of_feature, len(distinct), weights=within)


def choose(
    plan: ValidationPlan,
    bands: Bands | None,
    start: Array | None = None,
    *,
    validate: bool,
    one_se: bool = False,
    far_cell: bool = False,
    dependent: bool = False,
) -> Choice:
    """The evidence gives each band its alpha. It takes the rows to be independent, so where the
    user has groups, times or a validation in mind, a search then scales all the alphas alike.
    So it does for products whose signal the evidence has clearly missed.

    Rows that are `dependent` come in few groups or periods, which may tell against some bands only.
    """
    evidence, likeliest, misled = None, np.empty(0), False
    if bands:
        evidence = plan.evidence(bands)
        likeliest = evidence.maximize(start)
        plan = plan.with_bands(bands, likeliest)
        # With no band left but the first, this is plain ridge, and is chosen as that is.
        validate |= bands.may_leave_one and bool(evidence.is_off(likeliest)[1:].all())
        if isinstance(features := plan.problem.feature_map, Recentred):
            of_products = set(bands.of_feature[features.linear :].tolist()) - {FREE}
            misled = any(evidence.misleads(likeliest, band) for band in of_products)
    if not (validate or misled):
        return Choice(plan, None, evidence, likeliest if bands else None)
    validation = search(plan.for_choice)
    apart: Array | float = 1.0
    if dependent and bands and evidence:
        plan, validation, apart = sparing(plan, validation, bands, evidence, likeliest)
    problem = plan.problem
    floor = 0 if misled else LEAST_MULTIPLE * problem.alpha
    if evidence and validation.alpha < floor and evidence.is_off(likeliest)[1:].any():
        grid = np.geomspace(floor, max(validation.alphas[-1], problem.alpha), 400)
        validation = replace(search(plan.for_choice, grid[:: 40 if plan.costly else 1]), notes=())
    if far_cell:
        validation = despite_far_cell(plan, validation)
    chosen = validation.choice(one_se)
    plan = plan.at(problem.with_penalty(**{validation.penalty: chosen}).penalty)
    if not bands:
        return Choice(plan, validation)
    multiple = apart * chosen / problem.alpha
    if (over := np.isin(range(bands.count), bands.capped) & (multiple > 1)).any():
        multiple = np.where(over, 1, multiple)
        plan = plan.with_bands(bands, likeliest * multiple)
        validation = replace(search(plan.for_choice, np.array([plan.problem.alpha])), notes=())
    return Choice(plan, validation, evidence, likeliest, multiple)
