import exact
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import model_selection as splitters
from sklearn.linear_model import BayesianRidge

import ridgewalk as rw
from ridgewalk.errors import GridEdgeWarning, InputError
from ridgewalk.selection import high_leverage

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.GridEdgeWarning")
ALPHAS = [0, 1e-15, 1e-6, 0.3, 40]


def delicate_cases():
    X, y = exact.sample(14, 3)
    one = np.eye(14)
    yield pytest.param(X, y, exact.weights(14), id="plain")
    yield pytest.param(np.c_[X, one[:, :2]], y, None, id="leverage 1")
    yield pytest.param(np.c_[X, one[:, 0] + 1e-7 * X[:, 0] ** 2], y, None, id="leverage near 1")
    yield pytest.param(X + 1e9 * one[:, :3] * [1, 0, 0], y, None, id="outlier")
    yield pytest.param(X, y, 1 + 1e13 * one[2], id="a huge weight")
    yield pytest.param(X, y, 1 + 1e12 * (one[2] + one[5]), id="two huge weights")
    yield pytest.param(X, y, np.arange(14) % 3 * 1.0, id="zero weights")
    yield pytest.param(X * [1e9, 1, 1e-9] + [0, 1e7, 0], y, None, id="units")
    yield pytest.param(np.arange(14.0)[:, None] ** np.arange(1, 6) * 50, y, None, id="powers")
    yield pytest.param(np.c_[X, np.eye(3)[np.arange(14) % 3]], y, None, id="dummies")
    yield pytest.param(X, X @ [1, 2, 3] + 1e-7 * y**2, None, id="little noise")
    X, y = exact.sample(7, 10)
    yield pytest.param(X, y, exact.weights(7), id="wide")
    yield pytest.param(X * np.logspace(-4, 5, 10), y, None, id="wide in mixed units")
    yield pytest.param(X[[0, 0, 2, 3, 4, 5, 6]], y, None, id="wide with a repeated row")
    yield pytest.param(X[:, :6], y, 1 + 1e10 * np.eye(7)[1], id="square")


@pytest.mark.parametrize(("X", "y", "w"), list(delicate_cases()))
@pytest.mark.parametrize(("intercept", "standardize"), [(True, False), (False, True)])
def test_leave_one_out_matches_refits(X, y, w, intercept, standardize):
    problem = rw.Problem(X, y, 0, 0, intercept, standardize, sample_weight=w)
    expected = exact.held_out_mse(X, y, ALPHAS, w, intercept=intercept, standardize=standardize)
    assert_allclose(rw.cross_validate(problem, ALPHAS).mse, expected, rtol=1e-6)


@pytest.mark.parametrize(("X", "y", "w"), list(delicate_cases()))
def test_folds_match_refits_that_scale_each_training_side(X, y, w):
    splits = list(splitters.KFold(3).split(X))
    problem = rw.Problem(X, y, standardize=True, sample_weight=w)
    expected = exact.held_out_mse(X, y, ALPHAS, w, splits, standardize=True)
    assert_allclose(rw.cross_validate(problem, ALPHAS, splits).mse, expected, rtol=1e-6)


def test_many_rows_of_leverage_one_need_no_refits(monkeypatch):
    monkeypatch.setattr(high_leverage, "REFIT_BUDGET", 0)
    X, y = exact.sample(16, 2)
    X = np.c_[X, np.eye(16)[:, :5]]
    assert_allclose(
        rw.cross_validate(rw.Problem(X, y), ALPHAS).mse, exact.held_out_mse(X, y, ALPHAS)
    )


def by_refits(X, y, alphas, w):
    """In float64, by least squares on the rows stacked over the penalty."""
    total, penalty = np.zeros(len(alphas)), np.eye(X.shape[1] + 1)[1:]
    A, t = np.c_[np.ones(len(y)), X] * np.sqrt(w)[:, None], y * np.sqrt(w)
    for i, k in np.ndindex(len(y), len(alphas)):
        Q, R = np.linalg.qr(np.vstack([np.delete(A, i, axis=0), np.sqrt(alphas[k]) * penalty]))
        total[k] += (t[i] - A[i] @ np.linalg.solve(R, Q[: len(y) - 1].T @ np.delete(t, i))) ** 2
    return total / w.sum()


def crowds():
    """So many delicate rows that refitting them all is out of the question at a larger size."""
    X, y = exact.sample(60, 2)
    X = np.c_[X, np.eye(25)[np.r_[np.arange(40) % 5, 5:25]]]
    X[5, 0] = 99_999_999
    yield pytest.param(X, y, np.ones(60), id="a sentinel among lone levels")
    yield pytest.param(*exact.sample(43, 41), np.ones(43), id="nearly square")
    X, y = exact.sample(30, 60)
    yield pytest.param(X, y, np.where(np.arange(30) < 10, 1e5, 1), id="wide with heavy rows")
    yield pytest.param(
        np.r_[X[1:2] + 1e-9 * X[:1], X[1:]], y, np.ones(30), id="nearly repeated row"
    )


@pytest.mark.parametrize(("X", "y", "w"), list(crowds()))
def test_crowds_of_delicate_rows_need_no_refits(X, y, w, monkeypatch):
    monkeypatch.setattr(high_leverage, "REFIT_BUDGET", 0)
    monkeypatch.setattr(high_leverage, "ALWAYS_AFFORDABLE", 0)
    alphas = [1e-5, 1, 100]
    assert_allclose(rw.RidgeCV(alphas).fit(X, y, w).cv_mse_, by_refits(X, y, alphas, w), rtol=1e-6)


@pytest.mark.parametrize("cv", [None, 4])
def test_errors_scale_with_a_huge_target(cv):
    X, y = exact.sample()
    huge, plain = (rw.cross_validate(rw.Problem(X, y * unit), [1], cv) for unit in (1e100, 1))
    assert_allclose([huge.mse / 1e200, huge.se / 1e200], [plain.mse, plain.se])


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("cv", [None, splitters.KFold(3)])
def test_wide_data_on_the_kernel_route_matches_refits(intercept, cv):
    (X, y), w = exact.sample(60, 20_000), exact.weights(60)
    expected = 0
    for train, test in (cv or splitters.LeaveOneOut()).split(X):
        x0, y0 = (intercept * np.average(v[train], axis=0, weights=w[train]) for v in (X, y))
        Z = X[train] - x0
        dual = np.linalg.solve(Z @ Z.T + np.diag(900 / w[train]), y[train] - y0)
        expected += w[test] @ (y[test] - y0 - (X[test] - x0) @ (Z.T @ dual)) ** 2 / w.sum()
    model = rw.RidgeCV([900], cv, fit_intercept=intercept).fit(X, y, w)
    assert model.solution_.method == "kernel"
    assert model.cv_mse_[0] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    "splitter",
    [
        splitters.TimeSeriesSplit(3),
        splitters.GroupKFold(3),
        splitters.ShuffleSplit(3, random_state=0),
        splitters.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        splitters.PredefinedSplit(np.arange(24) % 3 - 1),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
def test_any_splitter_matches_refits(splitter):
    (X, y), w = exact.sample(24, 2), exact.weights(24)
    groups = np.arange(24) // 4 if "Group" in type(splitter).__name__ else None
    splits = list(splitter.split(X, y, groups))
    model = rw.RidgeCV([3, 0.1], splitter, standardize=True).fit(X, y, w, groups=groups)
    assert_allclose(model.cv_mse_, exact.held_out_mse(X, y, [3, 0.1], w, splits, standardize=True))


def test_a_number_of_folds_keeps_groups_together():
    (X, y), groups = exact.sample(24, 2), np.array(list("abcd" * 6))
    splits = list(splitters.LeaveOneGroupOut().split(X, y, groups))
    found = rw.cross_validate(rw.Problem(X, y), [1], 4, groups=groups).mse
    assert_allclose(found, exact.held_out_mse(X, y, [1], None, splits))


@pytest.mark.parametrize("kind", [rw.RidgeCV, rw.LassoCV])
@pytest.mark.parametrize("groups", [None, np.array(list("abcdefgh" * 5))])
def test_a_share_holds_out_what_scikit_learn_does(kind, groups):
    splitter = splitters.ShuffleSplit if groups is None else splitters.GroupShuffleSplit
    ours, theirs = (
        kind([0.1], cv, random_state=7).fit(*exact.sample(), groups=groups).cv_mse_
        for cv in (0.3, splitter(1, test_size=0.3, random_state=7))
    )
    assert ours == theirs


@pytest.mark.parametrize("cv", [4, 0.2, splitters.KFold(3, shuffle=True, random_state=1), "gcv"])
def test_folds_are_drawn_as_if_rows_of_weight_zero_were_deleted(cv):
    (X, y), w = exact.sample(), np.arange(40) % 3 * 1.0
    whole, kept = (
        rw.RidgeCV(cv=cv).fit(X, y, w),
        rw.RidgeCV(cv=cv).fit(X[w > 0], y[w > 0], w[w > 0]),
    )
    assert_allclose(whole.cv_mse_, kept.cv_mse_, rtol=1e-12)


def test_as_many_folds_as_rows_is_leave_one_out_with_the_same_standard_error():
    problem = rw.Problem(*exact.sample(17, 3))
    folds, rows = (rw.cross_validate(problem, ALPHAS, cv) for cv in (17, None))
    assert_allclose([folds.mse, folds.se], [rows.mse, rows.se], rtol=1e-10)


def test_the_seed_decides_the_folds():
    problem = rw.Problem(*exact.sample())
    first, again, other = (rw.cross_validate(problem, [1], 5, seed=s).mse for s in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("cv", [None, splitters.KFold(3)])
def test_unpenalised_columns_are_free_in_every_refit(cv):
    X, y = exact.sample(18, 4)
    found = rw.cross_validate(rw.Problem(X, y, unpenalized=[1]), [1, 1e4], cv).mse
    assert_allclose(
        found, exact.held_out_mse(X, y, [1, 1e4], None, cv and list(cv.split(X)), free=[1])
    )


def test_gcv_and_degrees_of_freedom_match_the_hat_matrix():
    X, y = exact.sample()
    problem, Z = rw.Problem(X, y), X - X.mean(axis=0)
    hat = Z @ np.linalg.solve(Z.T @ Z + 9 * np.eye(4), Z.T) + 1 / 40
    expected = np.mean((y - hat @ y) ** 2) / (1 - hat.trace() / 40) ** 2
    assert rw.cross_validate(problem, [9], "gcv").mse[0] == pytest.approx(expected)
    path = rw.path(problem, [9, 0])
    assert_allclose(path.df, [hat.trace() - 1, 4])
    assert_allclose(X @ path.coef[0] + path.intercept[0], hat @ y)
    assert rw.alpha_for_df(problem, hat.trace() - 1) == pytest.approx(9)


def test_the_evidence_agrees_with_bayesian_ridge():
    X, y = exact.sample(60, 8, noise=3)
    flat = dict.fromkeys(["alpha_1", "alpha_2", "lambda_1", "lambda_2"], 0)
    peer = BayesianRidge(fit_intercept=False, tol=1e-12, **flat).fit(X, y)
    model = rw.RidgeCV(cv="evidence", fit_intercept=False).fit(X, y)
    assert model.alpha_ == pytest.approx(peer.lambda_ / peer.alpha_, rel=0.03)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize("noise", [1e-4, 3, 100])
def test_the_default_grid_finds_the_minimum_in_any_units(unit, noise):
    X, y = exact.sample(50, 10, noise=noise)
    problem = rw.Problem(X * unit, y)
    dense = rw.cross_validate(problem, unit**2 * np.logspace(-14, 10, 3000))
    assert rw.cross_validate(problem).mse.min() <= dense.mse.min() * (1 + 1e-5)


def test_the_one_standard_error_choice():
    X, y = exact.sample(50, 10, noise=3)
    model = rw.RidgeCV(one_se=True).fit(X, y)
    found = model.validation_
    bound = (found.mse + found.se)[found.mse.argmin()]
    assert model.alpha_ == found.alphas[found.mse <= bound].max() > found.alpha


@pytest.mark.parametrize("cv", [None, 5])
def test_each_target_gets_the_alpha_it_would_get_alone(cv):
    X, y = exact.sample(60, 6)
    Y = y[:, None] + np.random.default_rng(1).normal(size=(60, 3)) * [0.1, 3, 20]
    alphas = np.logspace(-2, 4, 25)
    together = rw.RidgeCV(alphas, cv, alpha_per_target=True).fit(X, Y)
    alone = [rw.RidgeCV(alphas, cv).fit(X, column) for column in Y.T]
    assert together.alpha_.tolist() == [model.alpha_ for model in alone]
    assert_allclose(together.coef_, [model.coef_ for model in alone])


def test_a_best_alpha_at_the_edge_of_the_callers_grid_is_reported():
    with pytest.warns(GridEdgeWarning, match="1000, is the smallest"):
        model = rw.RidgeCV([1e5, 1e3, 1e4]).fit(*exact.sample())
    assert model.alphas_.tolist() == [1e5, 1e3, 1e4]


@pytest.mark.parametrize("cv", [1, 41, "lou", 2.5, [([], [1])], [([1], [99])]])
def test_impossible_folds_are_refused(cv):
    with pytest.raises(InputError):
        rw.RidgeCV(cv=cv).fit(*exact.sample())


@pytest.mark.parametrize("kind", [rw.RidgeCV, rw.LassoCV])
@pytest.mark.parametrize("container", [np.array, pd.DataFrame, sparse.csr_array])
@pytest.mark.parametrize("deleted", [0, 5])
def test_a_splitter_sees_the_users_rows_and_groups(kind, container, deleted):
    (X, y), groups, seen = exact.sample(), np.array(list("abcd" * 10)), []

    class Recording(splitters.KFold):
        def split(self, X, y=None, groups=None):
            seen.extend([X, y, groups])
            return super().split(X)

    kind(cv=Recording(2)).fit(container(X), y, 1.0 * (np.arange(40) >= deleted), groups)
    assert type(seen[0]) is type(container(X))
    assert_allclose(sparse.csr_array(seen[0]).toarray(), X[deleted:])
    assert_allclose(seen[1], y[deleted:])
    assert list(seen[2]) == list(groups[deleted:])


@pytest.mark.parametrize("cv", ["loo", "gcv", "evidence"])
def test_a_named_method_means_the_same_by_every_way_in(cv):
    X, y = exact.sample(noise=3)
    table = {**dict(zip("abcd", X.T, strict=True)), "y": y, "g": np.arange(40) % 5}
    alpha = rw.cross_validate(rw.Problem(X, y, standardize=True), cv=cv).alpha
    assert rw.RidgeCV(cv=cv, standardize=True).fit(X, y).alpha_ == pytest.approx(alpha)
    assert rw.fit(table, "y", cv=cv, exclude="g").alpha == pytest.approx(alpha)
    for call, cause in [
        (lambda: rw.RidgeCV(cv=cv).fit(X, y, groups=table["g"]), "would ignore the groups"),
        (lambda: rw.fit(table, "y", cv=cv, group="g"), "would ignore the groups"),
        (lambda: rw.LassoCV(cv=cv).fit(X, y), "lasso cannot be validated"),
        (lambda: rw.fit(table, "y", cv=cv, l1="auto"), "lasso cannot be validated"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()


def test_powers_that_a_training_side_cannot_determine_get_its_own_least_norm():
    x, y = np.linspace(1, 3, 6), exact.sample(6)[1]
    problem, powers = rw.Problem(x, y, degree=5), exact.features(x, 5)[0]
    for cv in (None, splitters.KFold(2)):
        expected = exact.held_out_mse(powers, y, [0], None, cv and list(cv.split(x)))
        assert_allclose(rw.cross_validate(problem, [0], cv).mse, expected, rtol=1e-6)
