"""Cross-validation of the penalty: pick the scorer, search the grid, say what was found."""

from __future__ import annotations

import functools
import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.inputs import check_count, check_penalties
from ridgewalk.errors import AccuracyWarning, GridEdgeWarning, InputError
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.numerics.threads import blas_for
from ridgewalk.selection.criteria import evidence, gcv
from ridgewalk.selection.folds import Folds, plan
from ridgewalk.selection.grid import around, beyond, lasso_grid, ridge_grid
from ridgewalk.selection.holdout import Holdout
from ridgewalk.selection.leave_one_out import LeaveOneOut
from ridgewalk.selection.scores import Scorer, Scores
from ridgewalk.selection.sparse import sparse_grid, sparse_scores
from ridgewalk.solve.design import Design
from ridgewalk.solve.problem import Problem
from ridgewalk.solve.sparse import is_large_sparse

Penalty = Literal["alpha", "l1"]
DEFAULT_FOLDS = 5  # where leave-one-out has no closed form
DOUBTFUL = 1e-3  # a winning score with more rounding error than this is reported


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """Held-out errors over a grid of penalties, and the choice they lead to.

    Attributes:
        penalty: Which penalty `alphas` are values of: "alpha" or "l1".
        alphas: The grid: the caller's, in the caller's order, or ours, ascending.
        mse: The weighted mean squared held-out error at each, averaged over the targets; or
            (alphas, targets) if each target has its own choice.
        se: The standard error of `mse`.
        alpha: The best penalty; or one for each target.
        alpha_1se: The largest penalty whose error is within one standard error of the best's.
    """

    penalty: Penalty
    method: str
    alphas: Array
    mse: Array
    se: Array
    alpha: Any
    alpha_1se: Any
    notes: tuple[str, ...] = ()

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
    penalty: Penalty = "alpha",
    groups: ArrayLike | None = None,
    alpha_per_target: bool = False,
    seed: int = 0,
) -> Validation:
    """Score values of one penalty on held-out rows. The problem's own value of it is ignored.

    Args:
        alphas: The values to try. By default a grid from the data, refined around its best.
        cv: None for exact leave-one-out (five folds for l1 and for large sparse data), "gcv",
            "evidence", a number of shuffled folds, a scikit-learn splitter or a list of splits.
        penalty: "alpha" for ridge or "l1" for the lasso.
        groups: A label for each row; a number of folds then keeps equal labels together.
        seed: Of the shuffle.
    """
    given = None if alphas is None else check_penalties(alphas, "alphas")
    design, fixed_alphas = problem.design, alphas_beside(problem, penalty)
    if given is not None and not given.any() and fixed_alphas is None:
        design = design.least_squares
    with blas_for(design.features):
        method, score = scorer(design, cv, fixed_alphas, groups, check_count(seed, "seed", least=0))
        return choose(design, method, score, given, fixed_alphas, per_target=alpha_per_target)


def alphas_beside(problem: Problem, penalty: Penalty) -> Array | None:
    """If it is l1 that varies, the ridge alphas that stay fixed; otherwise None."""
    if penalty not in ("alpha", "l1") or (penalty == "alpha" and problem.l1):
        raise InputError(
            f"Cannot vary penalty={penalty!r} with l1={problem.l1:g}. "
            "Vary 'alpha' on a problem with no l1, or vary 'l1'."
        )
    return problem.alphas if penalty == "l1" else None


def scorer(
    design: Design, cv: Any, fixed_alphas: Array | None = None, groups: Any = None, seed: int = 0
) -> tuple[str, Scorer]:
    """The name of the method that `cv` stands for, and a function from penalties to scores."""
    sparse = is_large_sparse(design) and fixed_alphas is None
    if cv is None and (sparse or fixed_alphas is not None or groups is not None):
        cv = min(DEFAULT_FOLDS, max(design.rows.count, 2))
    if cv is None:
        return "leave-one-out", LeaveOneOut(design)
    if isinstance(cv, str) and cv in ("gcv", "evidence"):
        if sparse or fixed_alphas is not None:
            raise InputError(f"cv={cv!r} is for dense ridge. Give a number of folds.")
        if cv == "gcv":
            return "GCV", functools.partial(gcv, design)
        errors = scorer(design, None if design.has_rows and design.rows.in_memory else "gcv")[1]
        return "evidence", lambda a: errors(a)._replace(criterion=evidence(design, a))
    splits = plan(design.rows, cv, groups, seed)
    name = splits.name if isinstance(splits, Folds) else f"{len(splits)} splits"
    if sparse:
        return name, functools.partial(sparse_scores, design, splits)
    return name, Holdout(design, splits, fixed_alphas=fixed_alphas)


def choose(
    design: Design,
    method: str,
    score: Scorer,
    given: Array | None = None,
    fixed_alphas: Array | None = None,
    *,
    per_target: bool = False,
) -> Validation:
    """Search the caller's grid, or our own."""
    alphas, scores = (
        (given, score(given))
        if given is not None
        else _search(design, score, fixed_alphas, per_target)
    )
    best = _best(scores, per_target, ours=given is None)
    mse, se = scores.mse, scores.se
    if not per_target:  # the targets' errors may well move together, so their spreads add
        mse, se = mse.mean(axis=1, keepdims=True), se.mean(axis=1, keepdims=True)
    column = np.arange(mse.shape[1])
    close = mse <= (mse + se)[best, column]
    alpha, lean = alphas[best], np.where(close, alphas[:, None], 0).max(axis=0)

    penalty: Penalty = "alpha" if fixed_alphas is None else "l1"
    notes = []
    if given is not None and (edge := _edge(alphas, alpha, penalty)):
        notes.append(edge)
        warnings.warn(edge, GridEdgeWarning, stacklevel=3)
    if scores.noise[best, column].max() > DOUBTFUL and scores.mse[best].max() > rounding_mse(
        design
    ):
        notes.append(
            f"The best {method} error has fewer than three correct digits, because the columns "
            "are nearly dependent. Lower the degree, drop a column or try larger penalties."
        )
        warnings.warn(notes[-1], AccuracyWarning, stacklevel=3)
    if per_target:
        return Validation(penalty, method, alphas, mse, se, alpha, lean, tuple(notes))
    return Validation(
        penalty, method, alphas, mse[:, 0], se[:, 0], float(alpha[0]), float(lean[0]), tuple(notes)
    )


def rounding_mse(design: Design) -> float:
    """An error below this is an exact fit, and has no digits to be doubtful of."""
    if is_large_sparse(design):
        return 0.0
    return 1e-20 * float(design.about_origin(design.summary).sd[design.features :].max()) ** 2


def _search(
    design: Design, score: Scorer, fixed_alphas: Array | None, per_target: bool
) -> tuple[Array, Scores]:
    """A coarse grid, then past its edge if the best is there, then finely around the best."""
    if fixed_alphas is not None:
        alphas, decades, further, finer = lasso_grid(design, fixed_alphas), 3, 20, 4
    elif is_large_sparse(design):  # each penalty costs a solve for each fold
        alphas, decades, further, finer = sparse_grid(design), 3, 3, 4
    else:
        alphas, decades, further, finer = ridge_grid(design, 10 if per_target else 5), 10, 30, 24
    scores = score(alphas)

    def extend(more: Array) -> Indices:
        nonlocal alphas, scores
        alphas, scores = np.concatenate([alphas, more]), scores.joined(score(more))
        order = np.argsort(alphas)
        alphas, scores = alphas[order], scores.take(order)
        return _best(scores, per_target, ours=True)

    best = _best(scores, per_target, ours=True)
    if len(alphas) == 1:
        return alphas, scores
    if best.min() == 0:
        best = extend(beyond(alphas[0], -decades, further))
    if best.max() == len(alphas) - 1 and fixed_alphas is None:
        best = extend(beyond(alphas[-1], 3, further // 3))
    if not per_target:
        extend(around(alphas, best[0], finer))
    return alphas, scores


def _best(scores: Scores, per_target: bool, *, ours: bool) -> Indices:
    """The index of the least score. A doubtful one counts as the worst that it could be."""
    value = scores.criterion
    if value is None:
        value = scores.mse * (1 + np.where(scores.noise > 1e-6, scores.noise, 0))
    value = np.nan_to_num(value, nan=np.inf)
    value = value if per_target else value.mean(axis=1, keepdims=True)
    if not ours:
        return np.asarray(value.argmin(axis=0))
    # On a plateau, take its upper end: rounding would decide where its minimum is.
    least = value.min(axis=0)
    level = value <= least + 1e-11 * np.abs(least)
    return np.asarray(len(value) - 1 - level[::-1].argmax(axis=0))


def _edge(alphas: Array, chosen: Array, penalty: Penalty) -> str:
    low, high = alphas.min(), alphas.max()
    for edge, end, direction in ((low, "smallest", "smaller"), (high, "largest", "larger")):
        if low < high and edge > 0 and (chosen == edge).any():
            return (
                f"The best {penalty}, {edge:g}, is the {end} of the grid, so a {direction} one "
                "may be better. Widen the grid, or leave it out to have one made from the data."
            )
    return ""
