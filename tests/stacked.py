"""The general objective in 150-digit arithmetic, by a plain active-set method."""

import numpy as np
from exact import _inputs, _inverse_times, lift, mp, spreads


def fit(X, y, alpha=0, l1=0, w=None, *, scaled_by=None, degree=1, **options):
    """The slopes and intercept of `rw.Problem` with these options; ties go to the least norm.

    `scaled_by` gives the rows and weights that set the scales, if they are not those fitted.
    """
    X, y, w = _inputs(X, y, w, degree)
    p, get = X.shape[1], options.get
    scales = spreads(*(scaled_by or (X, w))) if get("standardize") else lift(np.ones(p))
    v = lift(np.array(get("penalty_weights", np.ones(p)), float))
    L = lift(np.array(get("penalty_matrix", np.eye(p)), float)) * [mp.sqrt(e) for e in v] * scales
    x_mean, y_mean = (get("fit_intercept", True) * (w @ each) / w.sum() for each in (X, y))
    Z, penalty = X - x_mean, mp.mpf(float(alpha)) * (L.T @ L)
    H = Z.T @ (Z * w[:, None]) + penalty + np.diag(mp.mpf(10) ** -60 * scales**2)
    right = Z.T @ (w * (y - y_mean)) + penalty @ lift(np.ones(p) * get("prior", 0))
    lower, upper = (np.ones(p) * side for side in get("bounds", (-np.inf, np.inf)))
    lower = np.maximum(lower, 0) if get("positive") else lower
    coef = _minimum(H, right, l1 * w.sum() * v * scales, lift(lower), lift(upper))
    return coef, y_mean - x_mean @ coef


def _minimum(H, right, l1, lower, upper):
    """Free one coefficient at a time, and walk to the least cost without leaving its piece."""
    coef = np.clip(0 * right, lower, upper)
    low, high = coef.copy(), coef.copy()
    free = np.isinf(lower.astype(float)) & np.isinf(upper.astype(float)) & (l1 == 0)
    low[free], high[free] = lower[free], upper[free]
    while True:
        while len(on := np.flatnonzero(low < high)):
            slope = H @ coef - right + l1 * np.where(low >= 0, 1, -1)
            step = -_inverse_times(H[np.ix_(on, on)], slope[on])
            ends = np.where(step < 0, low[on], high[on])
            reach = [
                (e - c) / s if s else mp.inf for e, c, s in zip(ends, coef[on], step, strict=True)
            ]
            coef[on] += step * min(1, *reach)
            if min(reach) >= 1:
                break
            j = on[first := np.argmin(reach)]
            coef[j] = low[j] = high[j] = ends[first]
        slope = H @ coef - right
        up = (-slope - l1 * np.where(coef >= 0, 1, -1)) * (coef < upper) * (low == high)
        down = (slope + l1 * np.where(coef > 0, 1, -1)) * (coef > lower) * (low == high)
        if max(*up, *down) <= mp.mpf(10) ** -100:
            return coef
        j = np.argmax(np.maximum(up, down))
        low[j], high[j] = lower[j], upper[j]
        if l1[j]:
            above = coef[j] > 0 or (coef[j] == 0 and up[j] > down[j])
            low[j], high[j] = (max(low[j], 0), high[j]) if above else (low[j], min(high[j], 0))


def held_out_mse(X, y, alpha, l1=0, w=None, splits=None, **options):
    """With no splits, each row is left out in turn, and all rows set the scales."""
    X, y, w = _inputs(X, y, w, 1)
    rows, total, weight = np.arange(len(y)), 0, 0
    for train, test in splits or [(np.delete(rows, i), [i]) for i in rows]:
        side = X[train], y[train], alpha, l1, w[train]
        coef, b = fit(*side, scaled_by=None if splits else (X, w), **options)
        total, weight = (
            total + w[test] @ (y[test] - X[test] @ coef - b) ** 2,
            weight + w[test].sum(),
        )
    return float(total / weight)
