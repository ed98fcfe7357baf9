"""One table of problems and penalties, through every route, held to one independent answer.

A new route joins `FITS` or `VALIDATIONS`, and a new penalty `PENALTIES`. A route's `unless` names
the cases that it has no arguments for.
"""

import functools
import operator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

import dask
import dask.array as da
import dask.dataframe as dd
import exact
import numpy as np
import pandas as pd
import pytest
import stacked
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.model_selection import KFold, LeaveOneOut, ShuffleSplit

import ridgewalk as rw
from ridgewalk.model import reading
from ridgewalk.solve import accuracy, lasso_route, pivoting

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.GridEdgeWarning")


@dataclass(frozen=True, eq=False)
class Case:
    X: np.ndarray
    y: np.ndarray
    w: np.ndarray | None = None
    degree: int = 1
    unrounded: np.ndarray | None = None  # what float32 columns stand for
    alpha: float = 0.0
    standardize: bool = False
    intercept: bool = True
    free: tuple = ()
    l1: float = 0.0
    general: tuple = ()  # which of `shape`'s arguments it has

    @functools.cached_property
    def shape(self):
        p = self.X.shape[1] * self.degree
        unit = 1 / exact.spreads(*exact.features(self.X, self.degree)).astype(float)
        every = {
            "penalty_weights": np.resize([0.5, 8 if "bounds" in self.general else 1e6, 0, 3], p),
            "penalty_matrix": np.diff(np.eye(p), axis=0),
            "prior": np.resize([0.5, -1], p) * unit,
            "positive": True,
            "bounds": (np.resize([-0.3, -np.inf, 0.05], p) * unit, 0.4 * unit),
        }
        return {name: every[name] for name in self.general}

    def problem(self, X=None):
        X = self.X if X is None else X
        settings = self.l1, self.intercept, self.standardize, self.degree, self.w
        return rw.Problem(X, self.y, self.alpha, *settings, unpenalized=self.free, **self.shape)

    def estimator(self):
        if self.l1:
            settings = self.intercept, self.standardize, self.degree, self.alpha
            return rw.Lasso(self.l1, *settings, **self.shape)
        if not (self.alpha or self.standardize):
            return rw.LinearRegression(self.intercept, self.degree, **self.shape)
        return rw.Ridge(self.alpha, self.intercept, self.standardize, self.degree, **self.shape)

    def tuned(self, cv):
        settings = self.intercept, self.standardize, self.degree
        return rw.RidgeCV([self.alpha], cv, False, *settings, **self.shape)

    def parts(self, *cuts):
        for rows in np.split(np.arange(len(self.y)), cuts):
            yield self.X[rows], self.y[rows], None if self.w is None else self.w[rows]

    @property
    def table(self):
        table = pd.DataFrame(self.X).add_prefix("x").assign(y=self.y)
        return table if self.w is None else table.assign(w=self.w)

    @property
    def options(self):
        return {
            "alpha": self.alpha,
            "l1": self.l1,
            "standardize": self.standardize,
            "fit_intercept": self.intercept,
            "degree": self.degree,
            "unpenalized": [f"x{j}" for j in self.free],
            "weights": None if self.w is None else "w",
        }

    @property
    def truth(self):
        """With no penalty to resolve it, a dependency to float32's precision is a dependency."""
        return self.X if self.unrounded is None or self.alpha else self.unrounded

    @property
    def tolerance(self):
        return 1e-8 if self.truth is self.X else 1e-5


def problems():
    X, y = exact.sample(30, 3)
    yield "easy", Case(X, y)
    yield "offset", Case(X + np.array([1e7, 0, -3e4]), y)
    year = np.linspace(1990, 2020, 30)
    yield "raw powers", Case(year[:, None], np.sin(year / 3), degree=6)
    whole = (X * 64).round() / 8
    yield "dependent", Case(np.c_[whole, whole[:, 0] - 2 * whole[:, 1]], y)
    yield "wide", Case(*exact.sample(9, 12))
    yield "square", Case(*exact.sample(9, 8))
    yield "weighted", Case(X, y, exact.weights(30) * (np.arange(30) % 7 != 3))
    a, b = (X[:, :2] * [10, 5] + [50, 20]).astype("f4").T
    yield "float32", Case(np.c_[a, b, a + b], y, unrounded=np.c_[a, b, a.astype(float) + b])


PENALTIES = {
    "least squares": {},
    "ridge": {"alpha": 2.5},
    "standardised": {"alpha": 2.5, "standardize": True},
    "no intercept": {"alpha": 2.5, "intercept": False},
    "unpenalised": {"alpha": 2.5, "standardize": True, "free": (0,)},
    "elastic net": {"alpha": 2.5, "standardize": True, "l1": 0.05},
    "weights, prior": {"alpha": 2.5, "standardize": True, "general": ("penalty_weights", "prior")},
    "matrix, prior": {"alpha": 2.5, "standardize": True, "general": ("penalty_matrix", "prior")},
    "bounds": {"alpha": 2.5, "standardize": True, "general": ("bounds",)},
    "positive": {"general": ("positive",)},
    "all at once": {
        "alpha": 2.5,
        "standardize": True,
        "l1": 0.05,
        "general": ("penalty_weights", "penalty_matrix", "prior", "bounds"),
    },
}


def cases():
    for name, case in problems():
        for kind, penalty in PENALTIES.items():
            # Under a penalty on plain powers, years beyond the cube are refused their digits aloud.
            lower = {"degree": 3} if case.degree > 1 and kind in ("ridge", "no intercept") else {}
            # Bounds are on the plain powers too.
            lower = {"degree": 2} if case.degree > 1 and kind == "positive" else lower
            yield f"{name}, {kind}", replace(case, **penalty, **lower)


CASES = dict(cases())
FITS, VALIDATIONS = {}, {}


def route(table, *, unless=lambda case: False):
    def register(function):
        table[function.__name__] = function, unless
        return function

    return register


def of_solution(solution, case):
    return solution.coef, solution.predict(case.X), solution.digits


def of_estimator(model, case):
    return model.coef_, np.asarray(model.predict(case.X)), model.solution_.digits


def of_model(model, case):
    return list(model.coefficients.values()), model.predict(case.table), model.to_dict()["digits"]


def has_free(case):
    return bool(case.free)


def is_not_plain_ridge(case):
    return bool(case.free or case.l1)


def is_not_a_tables(case):
    """A table frees a column with its powers, and a problem one feature."""
    return bool(case.general or (case.free and case.degree > 1))


def is_bounded(case):
    return not {"positive", "bounds"}.isdisjoint(case.general)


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


@contextmanager
def as_large_sparse(case):
    with mock.patch.object(accuracy, "DENSE_WORK", 0):
        problem = case.problem(sparse.csr_array(case.X))
        assert problem.policy.iterative != (is_bounded(case) or "penalty_matrix" in case.general)
        yield problem


def has_powers(case):
    return case.degree > 1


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


@route(FITS, unless=is_not_a_tables)
def frame(case):
    return of_model(rw.fit(case.table, "y", **case.options), case)


@route(FITS, unless=is_not_a_tables)
def dask_frame(case):
    with dask.config.set(scheduler="sync"):
        return of_model(rw.fit(dd.from_pandas(case.table, 2), "y", **case.options), case)


@route(FITS, unless=is_not_a_tables)
def parquet_file(case):
    case.table.to_parquet("t.parquet")
    return of_model(rw.fit("t.parquet", "y", **case.options), case)


@route(FITS, unless=is_not_a_tables)
def streamed_csv_file(case):
    case.table.astype(float).to_csv("t.csv", index=False)
    with mock.patch.object(reading, "HELD_CELLS", 0):
        return of_model(rw.fit("t.csv", "y", cv=3, **case.options), case)


@route(FITS, unless=is_not_a_tables)
def saved_model(case):
    rw.fit(case.table, "y", **case.options).save("m.json")
    return of_model(rw.load(Path("m.json")), case)


@route(FITS, unless=lambda case: is_not_a_tables(case) or not case.intercept)
def absorbed_levels(case):
    """The rows twice at half their weight, in two levels that have different intercepts."""
    table = case.table.assign(w=0.5 if case.w is None else case.w / 2)
    both = pd.concat([table.assign(level="a"), table.assign(level="b", y=table.y + 1)])
    model = rw.fit(both, "y", absorb="level", **case.options | {"weights": "w"})
    coef, digits = list(model.coefficients.values()), model.to_dict()["digits"]
    return coef, model.predict(table.assign(level="a")), digits


def converged(problem, case):
    optimizer = rw.Nesterov() if case.l1 else rw.ConjugateGradient(preconditioned=True)
    trace = rw.descend(problem, optimizer, tol=1e-9 if case.unrounded is None else 1e-8)
    assert trace.status == "converged", trace
    return of_solution(trace.solution, case)


def is_too_narrow_to_descend(case):
    """Plain powers of years, or an offset of 1e7 with no intercept, are beyond float64's steps."""
    return (case.degree > 1 and not case.standardize) or (case.X.max() > 1e6 and not case.intercept)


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


@functools.cache
def answer(case):
    if case.general:
        settings = {"degree": case.degree, "standardize": case.standardize, **case.shape}
        coef, b = stacked.fit(case.truth, case.y, case.alpha, case.l1, case.w, **settings)
        fitted = exact.features(case.truth, case.degree)[0] @ coef + b
        return np.where(abs(coef) < 1e-50, 0, coef).astype(float), float(b), fitted.astype(float)
    settings = {"intercept": case.intercept, "standardize": case.standardize, "l1": case.l1}
    free = case.free if case.alpha else ()
    return exact.fit(
        case.truth, case.y, case.alpha, case.w, degree=case.degree, free=free, **settings
    )


def pairs(table):
    return [
        pytest.param(function, case, id=f"{name}: {label}")
        for name, (function, unless) in table.items()
        for label, case in CASES.items()
        if not unless(case)
    ]


@pytest.mark.parametrize(("fit", "case"), pairs(FITS))
def test_every_route_gives_the_one_fit(fit, case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (coef, fitted, digits), (true_coef, _, true_fitted) = fit(case), answer(case)
    sd = exact.spreads(*exact.features(case.X, case.degree)).astype(float)
    assert_allclose(coef * sd, true_coef * sd, 0, case.tolerance * np.abs(true_coef * sd).max())
    if fitted is not None:
        assert_allclose(fitted, true_fitted, 0, case.tolerance * case.y.std())
        kept = true_coef != 0
        assert digits <= max(exact.digits(np.array(coef)[kept], true_coef[kept]), 0)


def splits(case, splitter):
    used = np.arange(len(case.y)) if case.w is None else np.flatnonzero(case.w)
    return [(used[train], used[test]) for train, test in splitter.split(used)]


def beside_others(case, cv, problem=None, **more):
    """The case's penalty in a grid with others, which must not change its score."""
    return rw.cross_validate(problem or case.problem(), [1e7, case.alpha], cv, **more).mse[1]


@route(VALIDATIONS, unless=is_bounded)
def leave_one_out(case):
    return beside_others(case, "loo"), None


@route(VALIDATIONS, unless=is_bounded)
def leave_one_out_alone(case):
    return rw.cross_validate(case.problem(), [case.alpha]).mse[0], None


@route(VALIDATIONS, unless=is_bounded)
def the_evidences_errors(case):
    return beside_others(case, "evidence"), None


@route(VALIDATIONS)
def a_fold_for_each_row(case):
    return beside_others(case, len(each := splits(case, LeaveOneOut()))), each


@route(VALIDATIONS)
def splitter(case):
    return beside_others(case, KFold(3)), splits(case, KFold(3))


@route(VALIDATIONS)
def overlapping_splits(case):
    each = splits(case, KFold(3)) + splits(case, KFold(4))[:1]
    return beside_others(case, each), each


def a_quarter(case):
    return splits(case, ShuffleSplit(1, test_size=0.25, random_state=0))


@route(VALIDATIONS)
def one_split(case):
    return beside_others(case, 0.25), a_quarter(case)


@route(VALIDATIONS)
def one_splits_training_side(case):
    curve = rw.degree_curve(case.problem(), [case.degree], 0.25)
    return curve.training[0], [(train, train) for train, _ in a_quarter(case)]


@route(VALIDATIONS, unless=has_powers)
def one_split_of_large_sparse(case):
    with as_large_sparse(case) as problem:
        return beside_others(case, 0.25, problem), a_quarter(case)


@route(VALIDATIONS, unless=has_free)
def one_split_on_dask(case):
    model = case.tuned(0.25)
    with dask.config.set(scheduler="sync"):
        return model.fit(da.from_array(case.X, (4, -1)), case.y, case.w).cv_mse_[0], a_quarter(case)


@route(VALIDATIONS)
def groups(case):
    labels, each = np.zeros(len(case.y), int), splits(case, KFold(3))
    for k, (_, test) in enumerate(each):
        labels[test] = k
    return beside_others(case, 3, groups=labels), each


@route(VALIDATIONS)
def degree_curve(case):
    curve = rw.degree_curve(case.problem(), [case.degree], KFold(3))
    return curve.validation[0], splits(case, KFold(3))


@route(VALIDATIONS)
def degree_map(case):
    found = rw.degree_map(case.problem(), [case.degree], [case.alpha, 1e7], KFold(3))
    return found.validation[0, 0], splits(case, KFold(3))


@route(VALIDATIONS, unless=has_powers)
def large_sparse_folds(case):
    with as_large_sparse(case) as problem:
        return beside_others(case, KFold(3), problem), splits(case, KFold(3))


@route(VALIDATIONS, unless=lambda case: has_free(case) or is_bounded(case))
def dask_leave_one_out(case):
    model = case.tuned(None)
    with dask.config.set(scheduler="sync"):
        return model.fit(da.from_array(case.X, (4, -1)), case.y, case.w).cv_mse_[0], None


def is_rescaled_by_a_table(case):
    """Its leave-one-out standardises each training side by itself, and has a test of its own."""
    return bool(case.standardize and case.alpha and not (case.l1 or is_not_a_tables(case)))


@route(VALIDATIONS, unless=lambda case: is_not_a_tables(case) or is_rescaled_by_a_table(case))
def a_tables_error(case):
    return rw.fit(case.table, "y", **case.options).to_dict()["cv_rmse"] ** 2, None


@route(VALIDATIONS, unless=lambda case: case.alpha or case.l1 or case.general)
def a_streamed_ridges_least_squares_error(case):
    with mock.patch.object(reading, "HELD_CELLS", 0), rw.errors.quietly():
        model = rw.fit(case.table, "y", **case.options | {"alpha": 1e12, "cv": "loo"})
    return model.to_dict()["ols_cv_rmse"] ** 2, None


@functools.cache
def refitted(case, each):
    settings = {"intercept": case.intercept, "standardize": case.standardize}
    each = each and [tuple(map(np.array, pair)) for pair in each]
    X = exact.features(case.truth, case.degree)[0]
    if case.general:
        settings = {"standardize": case.standardize, **case.shape}
        return stacked.held_out_mse(X, case.y, case.alpha, 0, case.w, each, **settings)
    return exact.held_out_mse(X, case.y, [case.alpha], case.w, each, free=case.free, **settings)[0]


@pytest.mark.parametrize(
    ("validate", "case"), [p for p in pairs(VALIDATIONS) if not p.values[1].l1]
)
def test_every_validation_gives_the_error_of_refits(validate, case):
    found, each = validate(case)
    each = each and tuple((tuple(train), tuple(test)) for train, test in each)
    assert found == pytest.approx(refitted(case, each), rel=100 * case.tolerance)


@pytest.mark.parametrize("name", [n for n, case in CASES.items() if is_rescaled_by_a_table(case)])
def test_a_tables_leave_one_out_is_that_of_refits_with_their_own_scales(name):
    case = CASES[name]
    each = tuple((tuple(train), tuple(test)) for train, test in splits(case, LeaveOneOut()))
    assert a_tables_error(case)[0] == pytest.approx(refitted(case, each), rel=0.015)


@pytest.mark.parametrize(
    "name", [name for name, case in CASES.items() if not (case.l1 or case.general)]
)
def test_gcv_is_that_of_the_exact_hat_matrix(name):
    case = CASES[name]
    settings = {"intercept": case.intercept, "standardize": case.standardize, "free": case.free}
    X = exact.features(case.truth, case.degree)[0]
    assert beside_others(case, "gcv") == pytest.approx(
        exact.gcv(X, case.y, case.alpha, case.w, **settings), rel=100 * case.tolerance
    )


@pytest.mark.parametrize("name", [name for name, _ in problems()])
def test_rank_and_condition_are_those_of_the_features_by_every_route(name):
    case = CASES[f"{name}, least squares"]
    rank, condition = exact.rank_and_condition(exact.features(case.truth, case.degree)[0], case.w)
    summary = rw.summarize(case.X, case.y, case.w, case.degree)
    for problem in (
        case.problem(),
        replace(case, alpha=1e-3, standardize=True).problem(),
        replace(case, alpha=2.5, standardize=True, free=(0,)).problem(),
        rw.Problem.from_summary(summary),
    ):
        assert problem.solve().rank == rank
        assert problem.solve().condition == pytest.approx(condition, rel=0.02)
