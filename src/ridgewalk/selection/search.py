"""The search for the best penalty: score a grid by a plan, and say what was found."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.inputs import check_penalties
from ridgewalk.errors import AccuracyWarning, GridEdgeWarning, Note, warn
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.numerics.frozen import Frozen
from ridgewalk.options import check_count, check_kind
from ridgewalk.selection.grid import around, beyond, lasso_grid, lasso_reach
from ridgewalk.selection.guided import guided_search
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.selection.scores import Scores, best_of
from ridgewalk.solve.penalty import PenaltyName
from ridgewalk.solve.problem import Problem

BESIDE_EDGE = 3  # steps of the lasso's grid, which is fine


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Frozen):
    """Held-out errors over a grid of penalties, and the choice they lead to.

    Attributes:
        penalty: Which penalty `alphas` are values of: "alpha" or "l1".
        alphas: The grid: the caller's, in the caller's order, or ours, ascending.
        mse: The weighted mean squared held-out error at each, averaged over the targets; or
            (alphas, targets) if each target has its own choice.
        se: The standard error of `mse`.
        alpha: The best penalty; or one for each target.
        alpha_1se: The largest penalty whose error is within one standard error of the best's.
        fold_mse: `mse` for each fold, on a second axis; None without folds.
    """

    penalty: PenaltyName
    method: str
    alphas: Array
    mse: Array
    se: Array
    alpha: Any
    alpha_1se: Any
    notes: tuple[str, ...] = ()
    fold_mse: Array | None = None

    def choice(self, one_se: bool) -> Any:
        return self.alpha_1se if one_se else self.alpha

    def __repr__(self) -> str:
        with np.printoptions(threshold=8, precision=4):
            best, lean = np.array(self.alpha), np.array(self.alpha_1se)
            return (
                f"Validation({self.method}, {len(self.alphas)} values of {self.penalty}: best "
                f"{best}, least mse {self.mse.min():.6g}, one-standard-error choice {lean})"
            )


def cross_validate(
    problem: Problem,
    alphas: ArrayLike | None = None,
    cv: Any = None,
    *,
    penalty: PenaltyName = "alpha",
    groups: ArrayLike | None = None,
    alpha_per_target: bool = False,
    seed: int = 0,
) -> Validation:
    """Score values of one penalty on held-out rows. The problem's own value of it is ignored.

    Args:
        alphas: The values to try. By default a grid from the data, refined around its best.
        cv: "loo" for exact leave-one-out, "gcv", "evidence", a number of folds, a
            share such as 0.2 to hold out once, a scikit-learn splitter or a list of splits. By
            default "loo", or five folds for l1, bounds, groups and large sparse data.
        penalty: "alpha" for ridge or "l1" for the lasso.
        groups: A label for each row; a number of folds then keeps equal labels together.
        seed: Of the shuffle. Folds are consecutive instead if neighbouring rows are alike.
    """
    check_kind(problem, Problem, "problem")
    given = None if alphas is None else check_penalties(alphas, "alphas")
    seed = check_count(seed, "seed", least=0)
    plan = ValidationPlan.of(problem, cv, penalty, groups=groups, seed=seed)
    validation = search(plan, given, per_target=alpha_per_target)
    warn(validation.notes)
    return validation


def search(
    plan: ValidationPlan, given: Array | None = None, per_target: bool = False
) -> Validation:
    """Over the caller's grid, or our own."""
    if given is not None:
        alphas, scores = given, plan.score(given)
        best = best_of(scores, per_target, ours=False)
    elif plan.method == "loo" and not per_target:
        alphas, scores, best = guided_search(plan)
    else:
        alphas, scores = _own_grid(plan, per_target)
        best = best_of(scores, per_target, ours=True)
    mse, se = scores.mse, scores.se
    if not per_target and mse.shape[1] > 1:  # their errors may move together, so spreads add
        mse, se = mse.mean(axis=1, keepdims=True), se.mean(axis=1, keepdims=True)
    column = np.arange(mse.shape[1])
    close = mse <= (mse + se)[best, column]
    alpha, lean = alphas[best], np.where(close, alphas[:, None], 0).max(axis=0)

    notes = [] if given is None else edge_notes(alphas, alpha, plan.varies)
    at_best = (best, column) if per_target else best
    if plan.is_inaccurate(scores.mse[at_best].max(), scores.relative_error[at_best].max()):
        note = (
            f"The best {plan.name} error may have fewer than three correct digits, as the columns "
            "are nearly dependent. Lower the degree, drop a column or try larger penalties."
        )
        notes.append(Note(note, AccuracyWarning))
    if not per_target:
        mse, se = mse[:, 0], se[:, 0]
    least, leanest = (each if per_target else each.item() for each in (alpha, lean))
    folds = scores.by_fold if per_target or scores.by_fold is None else scores.by_fold.mean(axis=2)
    return Validation(plan.varies, plan.name, alphas, mse, se, least, leanest, tuple(notes), folds)


def _own_grid(plan: ValidationPlan, per_target: bool) -> tuple[Array, Scores]:
    """A coarse grid, then past its edge if the best is there, then finely around the best."""
    problem, score = plan.problem, plan.score
    if plan.varies == "l1":
        # On large sparse data a small l1 is slow, so it is tried only if the error still falls.
        decades, further, finer = (0.5, 5, 4) if plan.costly else (3, 20, 4)
        alphas = lasso_grid(problem, 1, 11) if plan.costly else lasso_grid(problem)
    else:
        alphas = plan.grid(10 if per_target else 5)
        decades, further, finer = (3, 3, 4) if plan.costly else (10, 30, 24)
    scores = score(alphas)

    def extend(more: Array) -> Indices:
        nonlocal alphas, scores
        alphas, scores = np.concatenate([alphas, more]), scores.joined(score(more))
        order = np.argsort(alphas)
        alphas, scores = alphas[order], scores.take(order)
        return best_of(scores, per_target, ours=True)

    best = best_of(scores, per_target, ours=True)
    if len(alphas) == 1:
        return alphas, scores
    if plan.varies == "l1":
        # The lasso's error has a dip for each column that enters, so one near the edge proves
        # little. Go on while columns may yet enter, unless the error has clearly turned up.
        by_units, by_correlation = lasso_reach(problem)
        sure = 0 if plan.costly else 2 + by_units  # decades that are tried in any case
        tall = problem.policy.source.count > 2 * problem.size
        deepest = by_units + (6 if plan.costly else 15 if tall else 9)
        while (reached := np.log10(alphas[-1] / alphas[0])) < deepest:
            turned = scores.mse[0].mean() > (scores.mse + scores.se)[best].mean()
            entered = reached >= (sure if turned else 2 + by_units + by_correlation)
            if entered and best.min() > BESIDE_EDGE:
                break
            best = extend(beyond(alphas[0], -decades, further))
    elif best.min() == 0:
        best = extend(beyond(alphas[0], -decades, further))
    if best.max() == len(alphas) - 1 and plan.varies == "alpha":
        best = extend(beyond(alphas[-1], 3, further // 3))
    if not per_target:
        extend(around(alphas, best[0], finer))
    return alphas, scores


def edge_notes(alphas: Array, chosen: Array, penalty: PenaltyName) -> list[Note]:
    low, high = alphas.min(), alphas.max()
    for edge, end, direction in ((low, "smallest", "smaller"), (high, "largest", "larger")):
        if low < high and edge > 0 and (chosen == edge).any():
            note = (
                f"The best {penalty}, {edge:g}, is the {end} of the grid, so a {direction} one "
                "may be better. Widen the grid, or leave it out to have one made from the data."
            )
            return [Note(note, GridEdgeWarning)]
    return []
