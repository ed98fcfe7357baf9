"""The ways to fit arrays. Each gives the coefficients, the fitted values and the digits."""

import functools
import operator
from dataclasses import replace
from unittest import mock

import dask
import dask.array as da
import numpy as np
from scipy import sparse

import ridgewalk as rw
from ridgewalk.solve import lasso_route, pivoting
from routes.problems import (
    as_large_sparse,
    has_free,
    has_powers,
    is_not_plain_ridge,
)
from routes.registry import route

FITS = {}


def of_solution(solution, case):
    return solution.coef, solution.predict(case.X), solution.digits


def of_estimator(model, case):
    return model.coef_, np.asarray(model.predict(case.X)), model.solution_.digits


@route(FITS)
def solve(case):
    return of_solution(case.problem().solve(), case)


@route(FITS)
def another_penalty_first(case):
    problem = replace(case, alpha=7.0, l1=0.0).problem()
    with rw.errors.quietly():
        rw.cross_validate(problem, [3], 3), problem.solve()
    return of_solution(problem.with_penalty(case.alpha, case.l1).solve(), case)


@route(FITS)
def beside_another_target(case):
    both = replace(case, y=np.c_[case.y**2, case.y], alpha=[case.alpha + 1e6, case.alpha])
    solution = both.problem().solution
    return solution.coef[1], solution.predict(case.X)[:, 1], solution.digits


@route(FITS)
def path(case):
    value, varies = (case.l1, "l1") if case.l1 else (case.alpha, "alpha")
    other = 0 if case.degree > 3 and not case.l1 else 1e7
    return rw.path(case.problem(), [other, value], penalty=varies).coef[1], None, None


@route(FITS)
def without_rows(case):
    return of_solution(case.problem().without_rows().with_penalty().solve(), case)


def from_summaries(summaries, case):
    total = functools.reduce(operator.add, summaries)
    settings = case.alpha, case.l1, case.intercept, case.standardize
    problem = rw.Problem.from_summary(total, *settings, **case.shape)
    return of_solution(problem.solve(), case)


@route(FITS, unless=has_free)
def merged_summaries(case):
    return from_summaries([rw.summarize(*part, case.degree) for part in case.parts(1, 6)], case)


@route(FITS, unless=has_free)
def saved_summaries(case):
    for k, part in enumerate(case.parts(5)):
        rw.summarize(*part, case.degree).save(f"{k}.json")
    return from_summaries([rw.load("0.json"), rw.load("1.json")], case)


def has_few_rows_or_free(case):
    return len(case.y) < 30 or has_free(case)


@route(FITS, unless=has_few_rows_or_free)
def an_estimators_summary_and_another(case):
    first, second = case.parts(15)
    kept = rw.LinearRegression(case.intercept, case.degree).fit(*first).summary_
    return from_summaries([kept, rw.summarize(*second, case.degree)], case)


@route(FITS, unless=has_few_rows_or_free)
def two_estimators_summaries(case):
    fits = [rw.LinearRegression(case.intercept, case.degree).fit(*part) for part in case.parts(15)]
    return from_summaries([fit.summary_ for fit in fits], case)


@route(FITS, unless=is_not_plain_ridge)
def partial_fit(case):
    model = case.estimator()
    with rw.errors.quietly():  # the first few rows alone may well have few digits
        for part in case.parts(1, 2, 7):
            model.partial_fit(*part)
    return of_estimator(model, case)


@route(FITS, unless=has_free)
def estimator(case):
    return of_estimator(case.estimator().fit(case.X, case.y, case.w), case)


@route(FITS, unless=is_not_plain_ridge)
def tuned_estimator(case):
    model = case.tuned(3)
    with rw.errors.quietly():  # the errors of so few rows are not the subject
        return of_estimator(model.fit(case.X, case.y, case.w), case)


@route(FITS)
def small_sparse(case):
    return of_solution(case.problem(sparse.csr_array(case.X)).solve(), case)


@route(FITS, unless=has_powers)
def large_sparse(case):
    with as_large_sparse(case) as problem:
        return of_solution(problem.solve(), case)


@route(FITS, unless=has_powers)
def large_sparse_path(case):
    value, varies = (case.l1, "l1") if case.l1 else (case.alpha, "alpha")
    with as_large_sparse(case) as problem:
        return rw.path(problem, [value, 50], penalty=varies).coef[0], None, None


@route(FITS, unless=lambda case: has_powers(case) or not case.l1)
def large_sparse_lasso_by_coordinates(case):
    with as_large_sparse(case) as problem, mock.patch.object(pivoting, "MAX_SPARSE_ACTIVE", -1):
        return of_solution(problem.solve(), case)


@route(FITS, unless=lambda case: not case.l1)
def lasso_on_the_rows(case):
    with mock.patch.multiple(lasso_route, CHEAP_FACTOR=0, MANY_COLUMNS=0):
        return of_solution(case.problem().solve(), case)


def as_elastic_net(case):
    ridge = case.alpha / (len(case.y) if case.w is None else case.w.sum())
    settings = {"fit_intercept": case.intercept, "standardize": case.standardize}
    settings |= {"degree": case.degree, "l1_ratio": case.l1 / (case.l1 + ridge), **case.shape}
    return case.l1 + ridge, settings


def is_no_elastic_net(case):
    return has_free(case) or "prior" in case.general or not case.alpha


@route(FITS, unless=is_no_elastic_net)
def elastic_net(case):
    alpha, settings = as_elastic_net(case)
    return of_estimator(rw.ElasticNet(alpha, **settings).fit(case.X, case.y, case.w), case)


@route(FITS, unless=lambda case: is_no_elastic_net(case) or not case.l1)
def tuned_elastic_net(case):
    alpha, settings = as_elastic_net(case)
    model = rw.ElasticNetCV(alphas=[alpha], cv=3, **settings)
    return of_estimator(model.fit(case.X, case.y, case.w), case)


@route(FITS, unless=has_free)
def dask_arrays(case):
    with dask.config.set(scheduler="sync"):
        model = case.estimator().fit(da.from_array(case.X, (4, -1)), case.y, case.w)
    return of_estimator(model, case)


def converged(problem, case):
    optimizer = rw.Nesterov() if case.l1 else rw.ConjugateGradient(preconditioned=True)
    trace = rw.descend(problem, optimizer, tol=1e-9 if case.unrounded is None else 1e-8)
    assert trace.status == "converged", trace
    if np.linalg.norm(trace.theta) > 20 * case.y.std() and case.general and not case.l1:
        # tol is relative to θ, so where that dwarfs y, it promises less than the fit is held to.
        trace = rw.descend(problem, optimizer, tol=1e-10)
        assert trace.status == "converged", trace
    return of_solution(trace.solution, case)


def is_too_narrow_to_descend(case):
    """Plain powers of years, or an offset of 1e7 with no intercept, are beyond float64's steps."""
    plain = case.degree > 1 and (not case.standardize or case.alpha < 1)
    return plain or (case.X.max() > 1e6 and not case.intercept)


@route(FITS, unless=is_too_narrow_to_descend)
def descent(case):
    return converged(case.problem(), case)


def has_no_sharp_sparse_optimum(case):
    """Iteration finds it only to float32's precision, if columns are dependent to that."""
    return has_powers(case) or is_too_narrow_to_descend(case) or case.truth is not case.X


@route(FITS, unless=has_no_sharp_sparse_optimum)
def large_sparse_descent(case):
    with as_large_sparse(case) as problem:
        return converged(problem, case)
