"""A problem that has no copy of its arrays does not answer for cells that have since changed."""

import pickle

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
def test_one_changed_cell_is_refused(where, change, monkeypatch):
    monkeypatch.setattr("ridgewalk.data.array_rows.WORTH_WATCHING", 500)  # for quicker solves
    rng = np.random.default_rng(0)
    n, p = (2100, 500) if "X" in where else (110_000, 10)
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
