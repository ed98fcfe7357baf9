"""Independent answers: the normal equations in 150-digit arithmetic, and refits by brute force."""

import mpmath
import numpy as np

mp = mpmath.mp.clone()
mp.dps = 150
lift = np.vectorize(
    lambda value: mp.mpf(value.item() if hasattr(value, "item") else value), [object]
)


def spreads(X, w):
    centred = X - w @ X / w.sum()
    return np.array([mp.sqrt(v) if v > 1e-200 else mp.mpf(1) for v in w @ centred**2 / w.sum()])


def _solve(X, y, w, alpha, intercept, scales, l1=0, v=None):
    x_mean, y_mean = (intercept * (w @ values) / w.sum() for values in (X, y))
    Z = X - x_mean
    v = 1 if v is None or not (alpha or l1) else lift(np.maximum(v, 1e-50))
    penalty = (mp.mpf(float(alpha)) or mp.mpf(10) ** -80) * v * scales**2  # the limit, at alpha 0
    system = Z.T @ (Z * w[:, None]) + np.diag(penalty)
    right = Z.T @ (w * (y - y_mean))
    coef = _lasso(system, right, l1 * w.sum() * v * scales) if l1 else _inverse_times(system, right)
    return coef, y_mean - x_mean @ coef


def _inverse_times(matrix, vector):
    return np.array(list(mp.lu_solve(mp.matrix(matrix.tolist()), mp.matrix(vector.tolist()))))


def _lasso(system, right, l1):
    """Coordinate descent in float64 finds the signs, which the exact conditions then confirm."""
    A, b, t, coef = (np.array(each, float) for each in (system, right, l1, 0 * right))
    for _ in range(2000):
        for j in range(len(b)):
            pull = b[j] - A[j] @ coef + A[j, j] * coef[j]
            coef[j] = np.sign(pull) * max(abs(pull) - t[j], 0) / A[j, j]
    signs, active, coef = np.sign(coef), np.flatnonzero(coef), 0 * right
    coef[active] = _inverse_times(system[np.ix_(active, active)], (right - l1 * signs)[active])
    assert (np.sign(coef.astype(float)) == signs).all()
    assert (abs(right - system @ coef) <= l1 * (1 + 1e-12)).all()
    return coef


def features(X, degree=1):
    """The powers of one column, or the columns themselves; and weights of 1."""
    X, _, w = _inputs(X, np.zeros(len(X)), None, degree)
    return X, w


def _inputs(X, y, w, degree):
    X = lift(np.asarray(X).reshape(len(y), -1))
    X = np.hstack([X**k for k in range(1, degree + 1)])
    return X, lift(y), lift(np.ones(len(y)) if w is None else w)


def fit(
    X, y, alpha=0, w=None, *, intercept=True, standardize=False, degree=1, free=(), l1=0, v=None
):
    """Slopes, intercept and fitted values. `degree` is for one column."""
    X, y, w = _inputs(X, y, w, degree)
    scales = spreads(X, w) if standardize else lift(np.ones(X.shape[1]))
    scales[list(free)] = mp.mpf(10) ** -25
    coef, b = _solve(X, y, w, alpha, intercept, scales, l1, v)
    return coef.astype(float), float(b), (X @ coef + b).astype(float)


def held_out_mse(
    X, y, alphas, w=None, splits=None, *, intercept=True, standardize=False, free=(), v=None
):
    """With no splits, each row is left out in turn, and all rows set the scales."""
    X, y, w = _inputs(X, y, w, 1)
    rows, total, weight = np.arange(len(y)), np.zeros(len(alphas), object), 0
    for train, test in splits or [(np.delete(rows, i), [i]) for i in rows]:
        side = train if splits else rows
        scales = spreads(X[side], w[side]) if standardize else lift(np.ones(X.shape[1]))
        scales[list(free)] = mp.mpf(10) ** -25
        weight += w[test].sum()
        for k, alpha in enumerate(alphas):
            coef, b = _solve(X[train], y[train], w[train], alpha, intercept, scales, 0, v)
            total[k] += w[test] @ (y[test] - X[test] @ coef - b) ** 2
    return (total / weight).astype(float)


def gcv(X, y, alpha, w=None, *, intercept=True, standardize=False, free=()):
    X, y, w = _inputs(X, y, w, 1)
    scales = spreads(X, w) if standardize else lift(np.ones(X.shape[1]))
    scales[list(free)] = mp.mpf(10) ** -25
    coef, b = _solve(X, y, w, alpha, intercept, scales)
    Z = X - intercept * (w @ X) / w.sum()
    gram = mp.matrix((Z.T @ (Z * w[:, None])).tolist())
    penalty = mp.diag(list((mp.mpf(float(alpha)) or mp.mpf(10) ** -80) * scales**2))
    hat, n = gram * (gram + penalty) ** -1, np.count_nonzero(w)
    left = n - intercept - sum(hat[j, j] for j in range(len(coef)))
    if left < 1e-20:  # the limit of 0 / 0
        return gcv(X, y, 1e-15, w, intercept=intercept, standardize=standardize, free=free)
    return float(w @ (y - X @ coef - b) ** 2 / w.sum() * (n / left) ** 2)


def rank_and_condition(X, w=None):
    """Of the columns, centred and scaled."""
    X, _, w = _inputs(X, np.zeros(len(X)), w, 1)
    Z = (X - w @ X / w.sum()) / spreads(X, w)
    squares = mp.eigsy(mp.matrix((Z.T @ (Z * w[:, None])).tolist()), eigvals_only=True)
    kept = [square for square in squares if square > 1e-100]
    return len(kept), float(mp.sqrt(max(kept) / min(kept)))


def digits(estimate, truth):
    """NIST's score: the correct digits of the worst entry."""
    return -np.log10(max(np.abs(np.asarray(estimate) / np.asarray(truth) - 1).max(), 1e-16))


def sample(rows=40, columns=4, seed=0, noise=0.5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + rng.normal(size=columns)
    return X, 2 + X @ rng.normal(size=columns) + noise * rng.normal(size=rows)


def long_valley():
    """Eight features with a condition number of 1e12, in directions that no scaling finds."""
    rng = np.random.default_rng(0)
    turn = np.linalg.qr(rng.normal(size=(8, 8)))[0]
    return rng.normal(size=(50, 8)) * np.logspace(0, -6, 8) @ turn, rng.normal(size=50)


def weights(rows, seed=0):
    return np.random.default_rng(seed).uniform(0.2, 4, rows)
