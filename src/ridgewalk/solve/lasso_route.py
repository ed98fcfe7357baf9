"""What a lasso is solved on: a factor of all the columns, or the rows themselves.

A factor costs rows × features², after which no step depends on the number of rows. A lasso on the
rows pays only for the columns that it uses, and for a few products with them all.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.linalg import lapack

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.inputs import is_sparse
from ridgewalk.data.qr import QRSummary
from ridgewalk.data.row_summary import RowSummary
from ridgewalk.data.sparse import SparseSummary
from ridgewalk.numerics.arrays import column_squares, on_device
from ridgewalk.solve.accuracy import COEFFICIENTS
from ridgewalk.solve.conditioning import Conditioning, Deferred, from_gram, from_rows
from ridgewalk.solve.factor import summation_error
from ridgewalk.solve.inverse import Cholesky
from ridgewalk.solve.objective import Objective, Root, objectives_of
from ridgewalk.solve.primal import Primal
from ridgewalk.solve.summaries import MAX_CELLS

if TYPE_CHECKING:
    from ridgewalk.solve.problem import Problem

CHEAP_FACTOR = 2e6  # operations, rows × features × the lesser of the two; wide, a twentieth
MANY_COLUMNS = 300  # from here on, the Gram matrix of tall data costs more than one fit
CHEAP_COPY = 25_000_000  # cells: larger tall data are copied only to save much time


class LassoRoute(NamedTuple):
    problem: Problem  # the same problem, whose summary is the one that is solved on
    objectives: list[Objective]
    epsilon: float  # the relative error of an entry of that summary
    conditioning: Deferred[Conditioning] | None = None  # if the route has made no `Factor`


def is_on_rows(problem: Problem, *, one_fit: bool = False) -> bool:
    """Whether a factor would cost more than it saves: for one fit, or for many penalties."""
    policy, penalty, rows = problem.policy, problem.penalty, problem.policy.source
    if penalty.matrix is not None:
        return False
    if (replace(policy, dense=False) if penalty.bounds and policy.dense else policy).iterative:
        return True
    n, p = rows.count, problem.size
    needs_rank = penalty.bounds and penalty.weights is not None and not penalty.weights.all()
    if needs_rank or n * p * min(n, p) < CHEAP_FACTOR * (1 if n > p else 0.05):
        return False
    if not isinstance(rows, ArrayRows) or on_device(rows.X) or n * p > MAX_CELLS / 2:
        return n <= p and policy.form is QRSummary
    if n < 3 * p:
        return True
    worth_copying = p >= MANY_COLUMNS * (1 if n * p <= CHEAP_COPY else 5)
    return one_fit and worth_copying and policy.first_pass is None and not is_sparse(rows.X)


def sparse_for_lasso(problem: Problem) -> Problem:
    """Bounds make ridge take sparse rows as dense ones. A problem with an l1 need not."""
    if not (problem.penalty.bounds and (own := problem.policy).dense):
        return problem
    policy = own.remember("sparse again", lambda: replace(own, dense=False))
    return problem.under(policy, problem.stated)


def posed_for_lasso(problem: Problem, *, one_fit: bool = False) -> Problem:
    """The same problem, whose summary is the one that its l1 is solved on."""
    if not is_on_rows(problem, one_fit=one_fit):
        return problem
    problem = sparse_for_lasso(problem)
    own, rows = problem.policy, problem.policy.source
    if own.iterative or rows.count <= problem.size or not isinstance(rows, ArrayRows):
        return problem
    policy = own.remember("on its rows", lambda: own.on(RowSummary.of_rows(rows)))
    return problem.under(policy, problem.stated)


def lasso_route(problem: Problem, *, one_fit: bool = False) -> LassoRoute:
    """For a problem with an l1, or with bounds."""
    if not (problem.l1 and is_on_rows(problem, one_fit=one_fit)):
        return _by_cholesky(problem) or _by_factor(problem)
    problem = posed_for_lasso(problem, one_fit=one_fit)
    fitted = problem.fitted_summary
    assert isinstance(fitted, QRSummary | SparseSummary)
    fitted.check_range()
    objectives = objectives_of(fitted, problem.penalty, problem.scales)
    route = LassoRoute(problem, objectives, summation_error(fitted.count))
    if isinstance(fitted, SparseSummary):
        return route
    factor = partial(problem.policy.factor, problem.penalty.at(0, 0))
    later = Deferred(lambda: Conditioning.of(factor()), partial(from_rows, fitted))
    return route._replace(conditioning=later)


def _by_factor(problem: Problem) -> LassoRoute:
    epsilon = problem.policy.factor(problem.penalty).column_error
    return LassoRoute(problem, problem.dense_objectives(), epsilon)


def _by_cholesky(problem: Problem) -> LassoRoute | None:
    """Tall columns that are far from dependent need no factor that reveals the rank."""
    policy, penalty = problem.policy, problem.penalty
    if not (problem.l1 and policy.has_rows and policy.source.count > problem.size):
        return None
    direct = None if policy.iterative else policy.direct(penalty.at(0, 0))
    if not (isinstance(direct, Primal) and direct.independent):
        return None
    assert isinstance(direct.inverse, Cholesky)
    gram, R = direct.summary, direct.inverse.triangle
    if (epsilon := summation_error(gram.count)) * direct.inverse.inflation > COEFFICIENTS / 2:
        return None
    qty = lapack.dtrtrs(R, gram.xty, trans=True)[0]
    rss = np.maximum(gram.yty - column_squares(qty), 0)
    objectives = objectives_of(Root(gram, R, qty, rss), penalty, problem.scales)
    return LassoRoute(problem, objectives, epsilon, Deferred(from_gram(direct)))
