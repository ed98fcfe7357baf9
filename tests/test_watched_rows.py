"""A problem that has no copy of its arrays does not answer for cells that have since changed."""

import pickle

import array_api_strict as xp
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import ridgewalk as rw
from ridgewalk.errors import InputError

CHANGES = {
    "an outlier": lambda a: a.__setitem__(1234, 1e6),
    "the last cell": lambda a: a.__setitem__(-1, a[-1] + 1),
    "the last bit": lambda a: a.__setitem__(77, np.nextafter(a[77], np.inf)),
    "two signs": lambda a: a.__setitem__([5, 2000], -a[[5, 2000]]),
    "a swap": lambda a: a.__setitem__([5, 2000], a[[2000, 5]]),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
@pytest.mark.parametrize("where", ["y", "strided y", "weights", "X", "Fortran X", "sparse X"])
def test_one_changed_cell_is_refused(where, change):
    rng = np.random.default_rng(0)
    n, p = 110_000, 10
    X, w = rng.standard_normal((n, p), np.float32), rng.uniform(1, 2, n)
    y = rng.normal(size=(n, 2))[:, 0] if where == "strided y" else rng.normal(size=n)
    X = np.asfortranarray(X) if where == "Fortran X" else X
    X = scipy.sparse.csr_array(X * (X > 2)) if where == "sparse X" else X
    problem = rw.Problem(X, y, 2.0, sample_weight=w)
    assert_allclose(pickle.loads(pickle.dumps(problem)).solve().coef, problem.solve().coef)
    change(X.data if where == "sparse X" else {"y": y, "s": w}.get(where[-1], X[:, 3]))
    with pytest.raises(InputError, match="have changed since"):
        problem.with_penalty(1).solve()


def test_a_small_sparse_problem_has_its_own_copy():
    rng = np.random.default_rng(0)
    dense, y = rng.normal(size=(50, 3)), rng.normal(size=50)
    problem = rw.Problem(X := scipy.sparse.csr_array(dense), y, fit_intercept=False)
    X.data[7] = 100
    assert_allclose(problem.with_degree(1).solve().coef, np.linalg.lstsq(dense, y)[0])


@pytest.mark.parametrize(("sparse", "l1"), [(True, 0), (True, 0.01), (False, 0.01)])
def test_the_lasso_and_a_large_sparse_solve_look_too(sparse, l1):
    rng = np.random.default_rng(0)
    X = scipy.sparse.random_array((100_000, 5000 if sparse else 12), density=0.002, rng=rng)
    X, y = X.tocsr() if sparse else X.toarray(), rng.normal(size=100_000)
    problem = rw.Problem(X, y, 2.0, l1)
    problem.solve()
    y[5] = 1e6
    with pytest.raises(InputError, match="have changed since"):
        problem.with_penalty(1).solve()


USES = {
    "solve": lambda problem: problem.solve(),
    "leave-one-out": rw.cross_validate,
    "folds": lambda problem: rw.cross_validate(problem, cv=5),
    "robust errors": lambda problem: rw.infer(problem, errors="hc3"),
    "features": lambda problem: problem.features,
    "minibatches": lambda problem: rw.descend(problem, batch_size=1000, epochs=1),
}


@pytest.mark.parametrize("solved", [False, True])
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_refusal_leaves_nothing_of_the_changed_cell(use, solved):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300_000, 8)), rng.normal(size=300_000)
    problem, cell = rw.Problem(X, y, fit_intercept=False), X[-3, 2]
    if solved:
        problem.solve()
    X[-3, 2] = 1e6
    with pytest.raises(InputError, match="Cells of X have changed since"):
        use(problem)
    X[-3, 2] = cell
    assert_allclose(problem.solve().coef, np.linalg.lstsq(X, y)[0])


@pytest.mark.parametrize("kind", ["wide enough", "sparse"])
def test_a_lasso_on_the_rows_looks_as_it_reads_them(kind):
    rng = np.random.default_rng(0)
    X = scipy.sparse.random_array((3000, 5000 if kind == "sparse" else 400), density=0.01, rng=rng)
    X = X.tocsr() if kind == "sparse" else X.toarray()
    problem = rw.Problem(X, rng.normal(size=3000), l1=0.01)
    (X.indices if kind == "sparse" else X[:, 3])[0] += 1
    with pytest.raises(InputError, match="have changed since"):
        problem.solve()


def test_a_large_sparse_cost_is_that_of_the_cells_as_they_were():
    rng = np.random.default_rng(0)
    X = scipy.sparse.random_array((20_000, 5000), density=0.002, rng=rng, format="csr")
    y, theta = rng.normal(size=20_000), rng.normal(size=5000)
    problem, expected = rw.Problem(X, y), np.var(y - X @ theta) / 2
    problem.cost(theta)
    X.data[7] = 1e6
    assert problem.cost(theta) == pytest.approx(expected)


@pytest.mark.parametrize("rows", [50, 110_000])
def test_a_device_array_is_copied_or_watched_too(rows):
    rng = np.random.default_rng(0)
    host, y = rng.normal(size=(rows, 10)), rng.normal(size=rows)
    X = xp.asarray(host.copy(), device=xp.Device("device1"))
    problem = rw.Problem(X, y, fit_intercept=False)
    problem.solve()
    X[7, 3] += 0.001
    if rows > 50:
        with pytest.raises(InputError, match="have changed since"):
            problem.with_degree(1).solve()
    else:
        assert_allclose(problem.with_degree(1).solve().coef, np.linalg.lstsq(host, y)[0])
