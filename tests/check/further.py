"""More model-written mistakes, written after `check` and first tried without tuning."""

# One case to a line reads best.
# ruff: noqa: E501

import numpy as np
from check.course import Case
from check.mistakes import (
    ADAM,
    HEAVY,
    RMSPROP,
    SIZE,
    adam,
    closed,
    cost,
    gradient,
    of_data,
    own_step,
    pipeline,
    plain,
    stepper,
)
from numpy.linalg import inv, pinv, solve
from sklearn.linear_model import Ridge
from sklearn.preprocessing import RobustScaler


def overwritten(e, t):
    """= where += was meant, in a loop over the rows."""
    return e.Z[-1] * e.r(t)[-1] / e.n + e.pen(t)


def never_reset(e):
    total = np.zeros(e.p)

    def step(t):
        total[:] += e.grad(t)
        return t - 0.1 / e.L * total

    return e.trace(step, 300)


def stale(e):
    first = e.grad(np.zeros(e.p))
    return e.trace(lambda t: t - 0.02 / e.L * first, 30)


# fmt: off
FURTHER = [
    gradient("= for +=", overwritten, "last row only"),
    gradient("a sigmoid left in", lambda e, t: e.back(1 / (1 + np.exp(-e.Z @ t)) - e.t) + e.pen(t), "sigmoid"),
    gradient("-2/n, and 2 alpha", lambda e, t: -2 * e.loss(t) + 2 * e.lam * t, "sign + factor of 2 + mean-scale penalty", "ridge -l1"),
    gradient("alpha squared", lambda e, t: e.loss(t) + e.lam**2 * t / e.n, SIZE, "ridge -l1"),
    gradient("last slope spared", lambda e, t: e.loss(t) + e.pen(np.r_[t[:-1], 0]), "unpenalised slope", "ridge"),
    gradient("weights squared", lambda e, t: e.back(e.w * e.r(t)) + e.pen(t), "squared weights", "weights"),
    # Centred columns cancel a constant, so this and "pinv of X plus alpha" have no penalty left.
    gradient("penalty in the residual", lambda e, t: e.back(e.r(t) + e.lam * t.sum()), "misplaced penalty | missing penalty", "ridge -l1"),
    of_data("np.mean of the product", "gradient", lambda X, y, t, a: np.mean(X.T @ (X @ t - y)) + a * t / len(y), "summed gradient"),
    cost("squares subtracted", lambda e, t: e.w @ ((e.Z @ t) ** 2 - e.t**2) / (2 * e.n) + e.fine(t), "difference of squares"),
    cost("n - 1", lambda e, t: e.cost(t) * e.n / (e.n - 1), "wrong count | factor", "-weights"),
    of_data("norm, unsquared", "cost", lambda X, y, t, a: (np.linalg.norm(X @ t - y) + a * t @ t) / (2 * len(y)), "square root"),
    stepper("Adam's v without the square", ADAM, adam(power=1, root=lambda v: np.sqrt(abs(v))), "unsquared gradient"),
    stepper("momentum on the gradient", HEAVY, lambda g, m, v, t: (0.9 * m - 0.1 * g, g, v), "stored the gradient"),
    stepper("RMSProp divides too early", RMSPROP, lambda g, m, v, t: (-0.1 * g / (np.sqrt(v) + 1e-8), m, 0.9 * v + 0.1 * g * g), "stale v"),
    own_step("rate over n", lambda e, t: t - 0.1 / e.n * e.grad(t), "factor of n"),
    closed("alpha times X'X", lambda e: solve(e.G * (1 + e.lam), e.b), "penalty multiplied", "ridge"),
    closed("pinv of X plus alpha", lambda e: pinv(e.Z + e.lam) @ e.t, "alpha added to X | missing penalty", "ridge -weights"),
    closed("s for s squared", lambda e: (lambda s, U: U @ (U.T @ e.b / (s + e.lam * np.sqrt(s))))(*np.linalg.eigh(e.G)), "unsquared singular values", "ridge"),
    closed("X'X averaged, alpha not", lambda e: inv(e.G / e.n + e.lam * e.I) @ e.b, "factor of n + mean-scale penalty", "ridge"),
    closed("stopped on a loose tolerance", lambda e: e.path(plain(e, 1), 12, np.ones(e.p))[-1], "not converged", "powers"),
    closed("gradient never reset", never_reset, "accumulated gradient"),
    closed("gradient outside the loop", stale, "stale gradient"),
    closed("RobustScaler", lambda e: pipeline(e, Ridge(e.lam), RobustScaler), "other scaling", "ridge scaled -weights", "gradient"),
    Case("fitted on a split", "gradient", lambda e: Ridge(e.lam).fit(e.Z[:45], e.y[:45]), "other rows", "-l1"),
]
# fmt: on
