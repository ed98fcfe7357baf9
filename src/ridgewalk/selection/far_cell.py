"""One cell that is far from its column's others, as a slip is, and the penalty despite it."""

from dataclasses import replace
from typing import Any

import numpy as np

from ridgewalk.data.rows import Block
from ridgewalk.numerics.arrays import ratio, to_host
from ridgewalk.selection import criteria
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.selection.search import Validation

FAR_SHARE, FAR_SDS = 0.1, 6
ONE_ROW = 0.6  # a mean's standard error over it, which is about its largest term's share
CLEARLY = 4.0  # in −2·log of the evidence: about a 5% test


def is_far(share: Any, rows: int) -> Any:
    """Of a value with this share of its column's squares: a tenth, and six standard deviations
    from the others."""
    return (share > FAR_SHARE) & (share * rows > FAR_SDS**2 * (1 - share)) & (rows >= 10)


def rests_on_a_cell(plan: ValidationPlan, validation: Validation) -> bool:
    """Whether one row has most of the least alpha's error, and some have one far cell. A row with
    several is no slip: powers of one column give those, and then call for the caution."""
    if validation.se[0] <= ONE_ROW * validation.mse[0]:
        return False
    summary = plan.problem.summary
    mean, sd = summary.mean.high[:-1] + summary.feature_map.offsets, summary.spread[:-1]

    def of_block(block: Block) -> int:
        shares = ratio(np.abs(to_host(block.X) - mean) * (sd > 0), sd) ** 2 / summary.count
        return int(is_far(shares, summary.count).sum(axis=1).max())

    return bool(plan.problem.rows.reduce(of_block, max) == 1)


def despite_far_cell(plan: ValidationPlan, validation: Validation) -> Validation:
    """Held-out errors may be mostly that cell's, and call for shrinking every coefficient to
    lessen it. The evidence is not so led, and decides if it clearly disagrees."""
    score = criteria.evidence(plan.spectrum, validation.alphas)[:, 0]
    best = float(validation.alphas[score.argmin()])
    disagrees = score[validation.alphas == validation.alpha][0] > score.min() + CLEARLY
    if disagrees and not criteria.evidence_misleads(plan.spectrum, best):
        return replace(validation, method="evidence", alpha=best)
    return validation
