"""The search for alpha by leave-one-out, in which each round is a pass over the rows.

GCV needs no pass and nearly always has its minimum close by, so it says where the first round
should look closely. Only exact scores decide, and rounds go on until the choice has exact scores
on both sides of it.

Alphas lie on a lattice: step k is lowest·ratio^k, and every `FINE`-th is on the coarse grid.
"""

import math

import numpy as np

from ridgewalk.numerics.arrays import Array, Indices, Mask
from ridgewalk.selection.grid import ridge_range
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.selection.scores import Scores, best_of, least
from ridgewalk.solve.spectrum import Spectrum

PER_DECADE, FINE = 5, 12
NEAR = 4  # steps that are scored on each side of a good guess
MANY_ROWS = 500  # beyond this many tall rows, each score costs more than preparing a round does
MANY_DIRECTIONS = 200  # as it does with so many, and GCV is a poor guide if the rows are as few
STRIDE = 3 * FINE  # of the outline that such rows are scored on away from the best
LEVEL = 0.04  # the change in the score across which it may be coarser still
BELOW = -30 * np.arange(20, 0, -1)  # ten decades past the grid's lower edge
ABOVE = 18 * np.arange(1, 11)  # three past its upper one


def guided_search(plan: ValidationPlan) -> tuple[Array, Scores, Indices]:
    """Ascending alphas, their scores and the position of the best, for all targets together."""
    spectrum, scale = plan.spectrum, plan.problem.alpha_scale
    if (span := ridge_range(spectrum, PER_DECADE)) is None:
        return np.ones(1), plan.score(np.ones(1)), np.zeros(1, np.intp)
    lowest, highest, count = span
    last = FINE * (count - 1)
    log_ratio = (math.log(highest) - math.log(lowest)) / last

    def alphas_at(steps: Indices) -> Array:
        return np.asarray(np.exp(math.log(lowest) + log_ratio * steps))

    rows = spectrum.factor.summary.count
    coarse = np.arange(0, last + 1, FINE)
    guide = _gcv(spectrum, alphas_at(coarse))
    if outlined := rows > max(MANY_ROWS, 2 * len(spectrum.s)):
        # Normal errors would give this standard error, and heavier tails a somewhat larger one.
        lean = coarse[guide <= guide.min() * (1 + math.sqrt(2 / rows))][-1]
        near = FINE * least(guide) + np.arange(-FINE, FINE + 1)  # so many rows may make a plateau
        guess = int(near[least(_gcv(spectrum, alphas_at(near)))])
        reach = NEAR // 2 if rows > 100 * len(spectrum.s) else NEAR  # as leverages are then slight
        around, outline = guess + np.arange(-reach, reach + 1), _outline(guide, guess)
        wanted = [outline, coarse[-1:], around, lean + FINE * np.arange(3)]
    elif len(spectrum.s) > MANY_DIRECTIONS:
        wanted, guess = [coarse[::2], coarse[-1:]], last // 2
    else:
        guess = FINE * int(guide.argmin())
        wanted = [coarse, guess + np.arange(-2 * FINE, 2 * FINE + 1) * (0 < guess < last)]
    steps = np.bincount(np.maximum(np.concatenate(wanted), 0))[: last + 1].nonzero()[0]
    if guess <= 0 or guess >= last:
        steps = np.concatenate([BELOW, steps] if guess <= 0 else [steps, last + ABOVE])
    scores = plan.score(alphas := alphas_at(steps) / scale)
    while True:
        best = best_of(scores, per_target=False, ours=True)
        scored = steps.tolist(), scores, best.item()
        if not (more := (outlined and _gaps(*scored)) or _missing(*scored, last)):
            return alphas, scores, best
        steps = np.append(steps, more)
        scores = scores.joined(plan.score(alphas_at(steps[-len(more) :]) / scale))
        order = np.argsort(steps)
        steps, scores = steps[order], scores.take(order)
        alphas = alphas_at(steps) / scale


def _outline(guide: Array, guess: int) -> Indices:
    """Every `STRIDE`-th step, but only a third of them where GCV is level and the guess is far."""
    heights = guide[:: STRIDE // FINE]
    steps, steep = STRIDE * np.arange(len(heights)), _differ(heights, LEVEL / 4)
    wanted = (steps % (3 * STRIDE) == 0) | (np.abs(steps - guess) < STRIDE)
    wanted[1:] |= steep
    wanted[:-1] |= steep
    return STRIDE * np.flatnonzero(wanted)


def _differ(scores: Array, share: float) -> Mask:
    """Whether each is more than this share from the next."""
    return np.abs(scores[1:] - scores[:-1]) > share * scores[1:]


def _gcv(spectrum: Spectrum, alphas: Array) -> Array:
    """Summed over the targets, but for a constant factor."""
    factor, shrinkage = spectrum.factor, spectrum.shrinkage(alphas)
    rss = (
        factor.rss.sum() * (factor.residual_dof > 0)
        + np.vecdot(spectrum.z, spectrum.z) @ shrinkage**2
    )
    return np.asarray(rss / (factor.residual_dof + shrinkage.sum(axis=0)) ** 2)


def _vertex(left: float, middle: float, right: float) -> float:
    """Where the parabola with these values at −1, 0 and 1 is least; 0 unless they dip."""
    dips = middle < min(left, right) and math.isfinite(left + right)
    return (left - right) / (2 * ((left - middle) + (right - middle))) if dips else 0.0


def _gaps(steps: list[int], scores: Scores, best: int) -> list[int]:
    """What the outline left out beside the best, or where the scores prove not to be level."""
    uneven = _differ(scores.mse.sum(axis=1), LEVEL).tolist()
    wide = (k for k in range(len(steps) - 1) if steps[k + 1] - steps[k] > STRIDE)
    gaps = (steps[k : k + 2] for k in wide if uneven[k] or best in (k, k + 1))
    return [s for low, high in gaps for s in range(low - low % STRIDE + STRIDE, high, STRIDE)]


def _missing(steps: list[int], scores: Scores, best: int, last: int) -> list[int]:
    """The steps that must be scored before the best and the one-standard-error choice are known."""
    if steps[best] == steps[0] == 0:
        return list(BELOW)
    if steps[best] == steps[-1] == last:
        return list(last + ABOVE)
    mse = scores.mse.sum(axis=1)
    before, after = max(best - 1, 0), min(best + 1, len(steps) - 1)
    low, high, near = steps[before], steps[after], mse[before : after + 1].tolist()
    level = not 0 < steps[best] < last and max(near) - min(near) <= 1e-9 * mse[best]
    more = set() if level or best in (before, after) else set(range(low + 1, high))
    if more and high - steps[best] == steps[best] - low > FINE:  # too many to score them all
        vertex = steps[best] + round(_vertex(*near) * (high - steps[best]))
        more.intersection_update(range(vertex - NEAR, vertex + NEAR + 1))
    close = (mse <= mse[best] + scores.se[best].sum()).nonzero()[0]
    if len(close) and 0 <= (lean := steps[close[-1]]) < last:
        more.update(range(lean - lean % FINE + FINE, steps[close[-1] + 1], FINE))
    return sorted(more.difference(steps[before:]))
