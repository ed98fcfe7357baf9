"""One table of problems and penalties, through every route, held to one independent answer."""

import functools
from dataclasses import replace

import exact
import numpy as np
import pytest
import stacked
from numpy.testing import assert_allclose
from sklearn.model_selection import LeaveOneOut

import ridgewalk as rw
from routes.fits import FITS
from routes.problems import (
    CASES,
    problems,
)
from routes.registry import pairs
from routes.table_fits import TABLE_FITS
from routes.validations import (
    VALIDATIONS,
    a_tables_error,
    beside_others,
    is_rescaled_by_a_table,
    splits,
)

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.GridEdgeWarning")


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


@pytest.mark.parametrize(("fit", "case"), pairs(FITS | TABLE_FITS))
def test_every_route_gives_the_one_fit(fit, case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (coef, fitted, digits), (true_coef, _, true_fitted) = fit(case), answer(case)
    sd = exact.spreads(*exact.features(case.X, case.degree)).astype(float)
    assert_allclose(coef * sd, true_coef * sd, 0, case.tolerance * np.abs(true_coef * sd).max())
    if fitted is not None:
        assert_allclose(fitted, true_fitted, 0, case.tolerance * case.y.std())
        kept = true_coef != 0
        assert digits <= max(exact.digits(np.array(coef)[kept], true_coef[kept]), 0)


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
