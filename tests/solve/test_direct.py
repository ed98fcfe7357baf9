"""The route by one Cholesky factor, and the rank that it leaves until it is asked for."""

import gc
import pickle
import tracemalloc
import weakref

import exact
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ridgewalk as rw
from ridgewalk.solve import dual, inverse, refinement


def rows(n, p, kind, seed=0):
    rng = np.random.default_rng(seed)
    X, w = rng.standard_normal((n, p)), None
    X += 0.5 * X[:, :1] + 3
    if kind == "low rank":
        X = X[:, :2] @ rng.standard_normal((2, p)) + 1e-2 * X
    y = X @ rng.standard_normal(p) + 5 * rng.standard_normal(n)
    if kind == "scaled":
        X *= 10 ** rng.uniform(-1.5, 1.5, p)
    if kind == "weighted":
        w = 10 ** rng.uniform(-2, 2, n) * (np.arange(n) != 2)
    if kind == "constant":
        X[:, 1] = 0.1
    return X + 1e7 * (kind == "offset"), y, w


@pytest.mark.parametrize("kind", ["plain", "low rank", "scaled", "weighted", "constant", "offset"])
@pytest.mark.parametrize("shape", [(5, 24), (10, 10), (12, 10), (30, 6)], ids=str)
@pytest.mark.parametrize("large", [False, True])
def test_digits_are_many_and_never_overstated(monkeypatch, shape, kind, large):
    if large:  # as for matrices that mpmath could not solve in time
        monkeypatch.setattr(refinement, "SMALL_CELLS", 0)
        monkeypatch.setattr(inverse, "INVERTED_SIDE", 0)
    X, y, w = rows(*shape, kind)
    for alpha in (0.0, 0.3, 300):
        solution = rw.Problem(X, y, alpha, sample_weight=w).solve()
        coef, intercept = exact.fit(X, y, alpha, w)[:2]
        kept = coef != 0
        found = min(
            exact.digits(solution.coef[kept], coef[kept]),
            exact.digits(solution.intercept, intercept),
        )
        assert solution.digits <= found
        assert found > (13.5 if "refined" in solution.method and alpha else 9)
        residuals = y - solution.predict(X)
        rss = residuals**2 @ (np.ones(len(y)) if w is None else w)
        assert solution.rss == pytest.approx(rss, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("kind", ["plain", "low rank", "scaled", "weighted", "constant", "offset"])
@pytest.mark.parametrize("shape", [(8, 24), (12, 10), (30, 6)], ids=str)
@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("standardize", [False, True])
def test_the_fit_after_a_search_is_as_good(monkeypatch, shape, kind, large, standardize):
    if large:
        monkeypatch.setattr(refinement, "SMALL_CELLS", 0)
        monkeypatch.setattr(inverse, "INVERTED_SIDE", 0)
    X, y, w = rows(*shape, kind)
    for alpha in (1e-6, 0.3, 300):
        solution = rw.RidgeCV([alpha], standardize=standardize).fit(X, y, w).solution_
        alone = rw.Ridge(alpha, standardize=standardize).fit(X, y, w).solution_
        coef = exact.fit(X, y, alpha, w, standardize=standardize)[0]
        found, usual = (exact.digits(s.coef[coef != 0], coef[coef != 0]) for s in (solution, alone))
        assert solution.digits <= found
        assert found > min(usual, 14) - 1.5


def test_a_coefficient_near_zero_by_chance_costs_no_correction(monkeypatch):
    monkeypatch.setattr(refinement, "SMALL_CELLS", 0)
    X, y, _ = rows(40, 400, "plain")
    Z = exact.lift(X) - exact.lift(X).mean(axis=0)
    kernel = exact.mp.matrix((Z @ Z.T + np.eye(40)).tolist())
    weights = np.array((kernel**-1).tolist()) @ Z
    spared = 0
    for share in np.geomspace(1e-9, 1e-6, 13):  # of its value, that the last coefficient keeps
        last = weights[:, -1].astype(float)
        target = y - (1 - share) * last * (last @ y) / (last @ last)
        coef = (exact.lift(target) @ weights).astype(float)
        solution = rw.Problem(X, target, 1).solve()
        assert 5 <= solution.digits <= exact.digits(solution.coef, coef)
        with monkeypatch.context() as without:
            without.setattr(dual, "_least_sure", lambda _: np.zeros(1, int))
            spared += rw.Problem(X, target, 1).solve().method != solution.method
    assert spared


@pytest.mark.parametrize("shape", [(200, 200), (201, 200), (150, 400), (900, 200)], ids=str)
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"standardize": True}], ids=str)
def test_ridge_of_any_shape_needs_no_qr(shape, options):
    X, y, _ = rows(*shape, "plain")
    Y, alphas = np.c_[y, y[::-1]], [0.5, 20]
    model = rw.Ridge(alphas, **options).fit(np.asfortranarray(X), Y)
    assert not model.solution_.method.startswith("qr")
    centre, scales = options.get("fit_intercept", True), X.std(0) ** options.get("standardize", 0)
    U, s, Vt = np.linalg.svd((X - centre * X.mean(0)) / scales, full_matrices=False)
    for coef, alpha, target in zip(model.coef_, alphas, (Y - centre * Y.mean(0)).T, strict=True):
        assert_allclose(coef, s / (s**2 + alpha) * (target @ U) @ Vt / scales, atol=1e-10)


@pytest.mark.parametrize("kind", ["plain", "scaled", "constant", "repeated"])
@pytest.mark.parametrize("shape", [(150, 150), (160, 150), (100, 400), (900, 150)], ids=str)
def test_the_rank_is_found_later_without_the_rows(shape, kind):
    X, y, _ = rows(*shape, kind)
    if kind == "repeated":
        X[:20], X[:, 3] = X[20:40], X[:, 4]
    Z = (X - X.mean(0))[:, np.ptp(X, axis=0) > 0]
    s = np.linalg.svd(Z / Z.std(0), compute_uv=False)
    s = s[s > 1e-10 * s[0]]
    whole = rw.Problem(X.copy(), y, 1).solve()
    model, held = rw.Ridge().fit(X, y), weakref.ref(X)
    model.summary_ = X = None
    gc.collect()
    assert held() is None
    saved = pickle.dumps(model)
    assert len(saved) < 100 * shape[1] + 3000
    for solution in (whole, model.solution_, pickle.loads(saved).solution_):
        assert solution.rank == len(s)
        assert solution.condition == pytest.approx(s[0] / s[-1], rel=0.15)
        assert solution.dependent == whole.dependent


def test_what_the_kernel_cannot_tell_is_not_guessed():
    X, y, _ = rows(100, 2500, "scaled")
    solution = rw.Ridge().fit(X, y).solution_
    assert (solution.rank, solution.condition) == (99, None)
    Z = (X - X.mean(0)) / X.std(0)
    s = np.linalg.svd(Z, compute_uv=False)
    assert rw.Problem(X, y, 1).solve().condition == pytest.approx(s[0] / s[98])


def test_the_error_bound_of_many_powers_needs_no_square_matrix():
    data = rw.datasets.diabetes()
    problem = rw.Problem(data.X[:150], data.y[:150], alpha=1e6, standardize=True, degree=6)
    tracemalloc.start()
    digits = problem.solve().digits
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert digits > 3
    assert peak < problem.size**2 * 8 / 2
