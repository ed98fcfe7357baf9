"""Model-written mistakes of the kind that students make, each with its true cause."""

# One case to a line reads best.
# ruff: noqa: E501

import numpy as np
from check.course import Case, shrink
from numpy.linalg import inv, solve
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures, StandardScaler

import ridgewalk as rw


def function(kind):
    def case(name, f, cause="", needs=""):
        return Case(name, kind, lambda e: lambda th: f(e, th), cause, needs)

    return case


def of_data(name, kind, f, cause="", needs=""):
    def make(e):
        return lambda X, y, theta: f(X, y, theta, e.lam)

    return Case(name, kind, make, cause, f"{needs} -weights -l1")


def closed(name, make, cause="", needs="", kind="theta"):
    return Case(name, kind, make, cause, f"{needs} -l1")


def stepper(name, optimizer, rule, cause=""):
    def step(theta, gradient, state):
        m, v = state.get("m", 0), state.get("v", 0)
        change, state["m"], state["v"] = rule(gradient, m, v, state["step"])
        return theta + change

    return Case(name, "step", lambda e: step, cause, "", optimizer)


def adam(b1=0.9, b2=0.999, power=2, root=np.sqrt, time=lambda t: t):
    def rule(g, m, v, t):
        m, v = b1 * m + (1 - b1) * g, b2 * v + (1 - b2) * g**power
        return -0.1 * m / (1 - b1 ** time(t)) / (root(v / (1 - b2 ** time(t))) + 1e-8), m, v

    return rule


def pipeline(e, last, scaler=StandardScaler, degree=None):
    steps = [PolynomialFeatures(degree or e.degree, include_bias=False)]
    return e.fit(make_pipeline(*steps, *([scaler()] if scaler and e.standardize else []), last))


def with_ones(e, th):
    return e.back(e.A @ th - e.y, e.A)


def slopes_only(th):
    return np.r_[0, th[1:]]


def on(e, M, th):
    return e.back(M @ th - e.t, M) + e.pen(th)


def sample_scaled(e):
    return (e.V - e.mean) / e.V.std(axis=0, ddof=1)


def one_at_a_time(e, th):
    th = th.copy()
    for j in range(e.p):
        th[j] -= 0.1 * e.grad(th)[j]
    return th


def plain(e, rate):
    return lambda th: th - rate / e.L * e.grad(th)


def own_step(name, f, cause="", needs=""):
    return Case(name, "step", lambda e: lambda th: f(e, th), cause, f"{needs} -l1", PLAIN)


gradient, cost = function("gradient"), function("cost")
PLAIN, HEAVY, ADAM = rw.GradientDescent(0.1), rw.Momentum(0.1, 0.9), rw.Adam(0.1)
ADAGRAD, RMSPROP = rw.AdaGrad(0.1), rw.RMSProp(0.1, 0.9)
SIZE = "wrong penalty | another penalty | penalty factor of 2"

# fmt: off
MISTAKES = [
    gradient("downhill direction", lambda e, t: -e.grad(t), "sign"),
    gradient("y minus prediction", lambda e, t: -e.loss(t) + e.pen(t), "sign", "ridge"),
    gradient("2/n on everything", lambda e, t: 2 * e.grad(t), "factor of 2"),
    gradient("half kept", lambda e, t: e.grad(t) / 2, "factor of 2"),
    gradient("sum, not mean", lambda e, t: e.n * e.grad(t), "factor of n"),
    gradient("divided twice", lambda e, t: e.grad(t) / e.n, "factor of n"),
    gradient("len(theta) for n", lambda e, t: e.grad(t) * e.n / e.p, "wrong count | factor"),
    gradient("2 on the loss only", lambda e, t: 2 * e.loss(t) + e.pen(t), "factor of 2 + uneven factor", "ridge"),
    gradient("no penalty", lambda e, t: e.loss(t), "missing penalty", "ridge"),
    gradient("alpha outside the mean", lambda e, t: e.loss(t) + e.lam * t, "mean-scale penalty", "ridge -l1"),
    gradient("2 on the penalty", lambda e, t: e.loss(t) + 2 * e.pen(t), SIZE, "ridge"),
    gradient("penalty subtracted", lambda e, t: e.loss(t) - e.pen(t), "penalty sign", "ridge"),
    gradient("alpha without theta", lambda e, t: e.loss(t) + e.lam / e.n, "constant penalty", "ridge -l1"),
    gradient("theta squared", lambda e, t: e.loss(t) + e.lam * t**2 / e.n, "penalty not differentiated", "ridge -l1"),
    gradient("theta summed", lambda e, t: e.loss(t) + e.lam * t.sum() / e.n, "summed penalty", "ridge -l1"),
    gradient("sign for ridge", lambda e, t: e.loss(t) + e.lam * np.sign(t) / e.n, "lasso for ridge | missing penalty + wrong penalty", "ridge -l1"),
    gradient("alpha forgotten", lambda e, t: e.loss(t) + t / e.n, SIZE, "ridge -l1"),
    gradient("first slope spared", lambda e, t: e.loss(t) + e.pen(slopes_only(t)), "unpenalised slope", "ridge"),
    gradient("intercept shrunk", lambda e, t: with_ones(e, t) + e.pen(t), "penalised intercept", "ridge"),
    gradient("y left out", lambda e, t: e.back(e.Z @ t) + e.pen(t), "missing target"),
    gradient("y added", lambda e, t: e.back(e.Z @ t + e.t) + e.pen(t), "target sign"),
    gradient("residuals squared", lambda e, t: e.back(e.r(t) ** 2) + e.pen(t), "squared residuals"),
    gradient("absolute residuals", lambda e, t: e.back(abs(e.r(t))) + e.pen(t), "absolute residuals"),
    gradient("X left out", lambda e, t: e.w @ e.r(t) / e.n + e.pen(t), "missing features | missing loss"),
    gradient("sum without an axis", lambda e, t: e.loss(t).sum() + e.pen(t), "summed gradient"),
    gradient("raw features", lambda e, t: on(e, e.V - e.mean, t), "not standardised", "scaled"),
    gradient("not centred", lambda e, t: e.back(e.V @ t - e.y, e.V) + e.pen(t), "no intercept", "-scaled"),
    gradient("pandas' std", lambda e, t: on(e, sample_scaled(e), t), "sample sd", "scaled -weights"),
    gradient("weights ignored", lambda e, t: e.Z.T @ e.r(t) / len(e.y) + e.pen(t), "missing weights", "weights"),
    gradient("last row skipped", lambda e, t: e.back(np.r_[e.r(t)[:-1], 0]) + e.pen(t), "skipped row"),
    gradient("l1 inside the mean", lambda e, t: e.smooth(t) + e.l1 * np.sign(t) / e.n, "l1 over n", "l1"),
    gradient("abs for sign", lambda e, t: e.smooth(t) + e.l1 * abs(t), "penalty not differentiated", "l1"),
    gradient("theta for sign", lambda e, t: e.smooth(t) + e.l1 * t, "ridge for lasso | missing penalty + wrong penalty", "l1"),
    gradient("integer array", lambda e, t: e.grad(t).astype(int), "integers | always zero"),
    cost("no half", lambda e, t: 2 * e.cost(t), "factor of 2"),
    cost("no mean", lambda e, t: e.n * e.cost(t), "factor of n"),
    cost("loss alone", lambda e, t: e.half(e.r(t)), "missing penalty", "ridge"),
    cost("square of the sum", lambda e, t: (e.w @ e.r(t)) ** 2 / (2 * e.n) + e.fine(t), "square of the sum | missing loss"),
    cost("absolute errors", lambda e, t: e.w @ abs(e.r(t)) / (2 * e.n) + e.fine(t), "absolute residuals"),
    cost("norm, not squared", lambda e, t: e.half(e.r(t)) + e.lam * np.linalg.norm(t) / (2 * e.n), "penalty not squared", "ridge -l1"),
    cost("root mean square", lambda e, t: np.sqrt(2 * e.half(e.r(t))) + e.fine(t), "square root"),
    cost("alpha/2 outside", lambda e, t: e.half(e.r(t)) + e.lam / 2 * t @ t, "mean-scale penalty", "ridge -l1"),
    cost("1/2*n", lambda e, t: 1 / 2 * e.n * (e.w @ e.r(t) ** 2) + e.fine(t), "factor of n + uneven factor | factor of n"),
    cost("column minus vector", lambda e, t: np.mean(((e.Z @ t)[:, None] - e.t) ** 2) / 2 + e.fine(t), "broadcasting", "-weights"),
    cost("l1 without abs", lambda e, t: e.cost(t) + e.l1 * (t - abs(t)).sum(), "missing absolute value", "l1"),
    of_data("f(X, y): residual sign", "gradient", lambda X, y, t, a: (X.T @ (y - X @ t) + a * t) / len(y), "sign", "ridge"),
    of_data("f(X, y): X.size", "gradient", lambda X, y, t, a: (X.T @ (X @ t - y) + a * t) / X.size, "wrong count | factor"),
    of_data("f(X, y): bracket", "gradient", lambda X, y, t, a: X.T @ (X @ t - y) + a * t / len(y), "factor of n + uneven factor", "ridge"),
    of_data("f(X, y): mse", "cost", lambda X, y, t, a: np.mean((X @ t - y) ** 2) + a * t @ t / (2 * len(y)), "factor of 2 + uneven factor", "ridge"),
    own_step("step uphill", lambda e, t: t + 0.1 * e.grad(t), "sign"),
    own_step("no rate", lambda e, t: t - e.grad(t), "missing rate"),
    own_step("theta overwritten", lambda e, t: -0.1 * e.grad(t), "missing theta"),
    own_step("not simultaneous", one_at_a_time, "one at a time"),
    own_step("decay without the rate", lambda e, t: t * (1 - e.lam / e.n) - 0.1 * e.loss(t), SIZE, "ridge"),
    stepper("velocity forgotten", HEAVY, lambda g, m, v, t: (-0.1 * g, m, v), "forgotten state"),
    stepper("velocity subtracted", HEAVY, lambda g, m, v, t: (-(m := 0.9 * m - 0.1 * g), m, v), "sign"),
    stepper("velocity averaged", HEAVY, lambda g, m, v, t: (-0.1 * (m := 0.9 * m + 0.1 * g), m, v), "averaged momentum"),
    stepper("adagrad forgets", ADAGRAD, lambda g, m, v, t: (-0.1 * g / (abs(g) + 1e-8), m, v), "forgotten state"),
    stepper("rho swapped", RMSPROP, lambda g, m, v, t: (-0.1 * g / (np.sqrt(v := 0.1 * v + 0.9 * g * g) + 1e-8), m, v), "swapped decay"),
    stepper("no bias correction", ADAM, adam(time=lambda t: np.inf), "bias correction"),
    stepper("no square root", ADAM, adam(root=lambda v: v), "missing square root"),
    stepper("betas swapped", ADAM, adam(0.999, 0.9), "swapped decay"),
    closed("least squares", lambda e: e.ridge(0), "missing penalty", "ridge"),
    closed("n alpha", lambda e: e.ridge(e.n * e.lam), "mean-scale penalty", "ridge"),
    closed("2 alpha", lambda e: e.ridge(2 * e.lam), SIZE, "ridge"),
    closed("alpha squared", lambda e: e.ridge(e.lam**2), SIZE, "ridge"),
    closed("minus alpha", lambda e: e.ridge(-e.lam), "penalty sign", "ridge"),
    closed("no identity", lambda e: solve(e.G + e.lam, e.b), "forgotten identity", "ridge"),
    closed("** -1", lambda e: (e.G + e.lam * e.I) ** -1 @ e.b, "elementwise inverse"),
    closed("no inverse", lambda e: (e.G + e.lam * e.I) @ e.b, "missing inverse"),
    closed("alpha after the inverse", lambda e: (inv(e.G) + e.lam * e.I) @ e.b, "penalty outside the inverse", "ridge"),
    closed("only X'X averaged", lambda e: solve((e.G + e.lam * e.I) / e.n, e.b), "factor of n"),
    closed("one column at a time", lambda e: e.b / (np.diag(e.G) + e.lam), "columns fitted apart"),
    closed("identity over the ones", lambda e: e.ridge(M=e.A, y=e.y), "penalised intercept", "ridge"),
    closed("through the origin", lambda e: e.ridge(M=e.V, y=e.y), "no intercept", "-scaled", "coef"),
    closed("unscaled ridge", lambda e: e.ridge(M=e.V - e.mean), "not standardised", "scaled ridge", "coef"),
    closed("theta as coef", lambda e: e.best, "standardised units", "scaled", "coef"),
    closed("times the sd", lambda e: e.best * e.sd, "multiplied by the scales", "scaled", "coef"),
    closed("highest power first", lambda e: e.best[::-1], "reversed order", "powers"),
    closed("y scaled too", lambda e: e.ridge(y=e.t / e.t.std()), "standardised target", "-weights"),
    closed("mean of y as intercept", lambda e: np.r_[e.ybar, e.best / e.sd], "intercept", "", "coef"),
    closed("unweighted", lambda e: solve(e.Z.T @ e.Z + e.lam * e.I, e.Z.T @ e.t), "missing weights", "weights"),
    closed("half the rows", lambda e: solve(e.Z[:30].T @ e.Z[:30] + e.lam * e.I, e.Z[:30].T @ e.t[:30]), "other rows"),
    closed("too few steps", lambda e: e.path(plain(e, 0.05), 40)[-1], "not converged"),
    closed("rate too high", lambda e: e.path(plain(e, 2.3), 200)[-1], "diverged"),
    closed("rests on no penalty", lambda e: e.loop(lambda t: t - e.loss(t) / e.L), "missing penalty", "ridge"),
    closed("trace cut short", lambda e: e.trace(plain(e, 0.05), 40), "not converged"),
    closed("trace climbs", lambda e: e.trace(plain(e, -0.02), 100), "sign"),
    closed("trace explodes", lambda e: e.trace(plain(e, 2.3), 60), "diverged"),
    Case("threshold without the rate", "theta", lambda e: e.loop(lambda t: shrink(t - e.smooth(t) / e.L / 3, e.l1)), SIZE, "l1"),
    closed("LinearRegression", lambda e: pipeline(e, LinearRegression()), "missing penalty", "ridge", "gradient"),
    closed("Ridge's default alpha", lambda e: pipeline(e, Ridge()), SIZE, "ridge", "gradient"),
    closed("no scaler", lambda e: pipeline(e, Ridge(e.lam), None), "not standardised", "ridge scaled", "gradient"),
    closed("MinMaxScaler", lambda e: pipeline(e, Ridge(e.lam), MinMaxScaler), "other scaling", "ridge scaled -weights", "gradient"),
    closed("one degree more", lambda e: pipeline(e, Ridge(e.lam), degree=5), "other features", "powers", "gradient"),
    closed("Lasso for Ridge", lambda e: pipeline(e, Lasso(e.lam, tol=1e-12, max_iter=10**5)), "lasso for ridge | missing penalty + wrong penalty", "ridge powers", "gradient"),
    closed("fit_intercept=False", lambda e: e.fit(Ridge(e.lam, fit_intercept=False)), "no intercept", "-scaled -powers", "gradient"),
]


def differences(e, t):
    return np.array([e.cost(t + h) - e.cost(t - h) for h in 1e-6 * e.I]) / 2e-6


def single(e, t):
    Z, y, w, t = (a.astype("f4") for a in (e.Z, e.t, e.w, t))
    return Z.T @ (w * (Z @ t - y)) / np.float32(e.n) + e.pen(t).astype("f4")


def free_intercept(e):
    return solve(e.gram(e.A) + e.lam * np.diag(slopes_only(np.ones(e.p + 1))), e.A.T @ (e.w * e.y))


def by_svd(e):
    U, s, Vt = np.linalg.svd(np.sqrt(e.w)[:, None] * e.Z, full_matrices=False)
    return Vt.T @ (s / (s**2 + e.lam) * (U.T @ (np.sqrt(e.w) * e.t)))


RIGHT = [
    gradient("textbook", lambda e, t: e.grad(t)),
    gradient("normal form", lambda e, t: (e.G @ t - e.b) / e.n + e.pen(t)),
    gradient("a list", lambda e, t: [float(g) for g in e.grad(t)]),
    gradient("y not centred", lambda e, t: e.back(e.Z @ t - e.y) + e.pen(t)),
    gradient("columns", lambda e, t: e.Z.T @ (e.w[:, None] * (e.Z @ t - e.t[:, None])) / e.n + e.pen(t)),
    gradient("ones first", lambda e, t: with_ones(e, t) + e.pen(slopes_only(t))),
    gradient("ones last", lambda e, t: np.roll(with_ones(e, np.roll(t, 1)), -1) + e.pen(np.r_[t[:-1], 0])),
    gradient("central differences", differences),
    gradient("float32", single),
    gradient("sd + 1e-8", lambda e, t: on(e, (e.V - e.mean) / (e.sd + 1e-8), t)),
    cost("textbook cost", lambda e, t: e.cost(t)),
    cost("cost with ones", lambda e, t: e.half(e.A @ t - e.y) + e.fine(t[1:])),
    of_data("f(X, y) gradient", "gradient", lambda X, y, t, a: (X.T @ (X @ t - y) + a * t) / len(y)),
    of_data("f(X, y) with ones", "gradient", lambda X, y, t, a: (X.T @ (X @ t - y) + a * slopes_only(t)) / len(y)),
    of_data("f(X, y) cost", "cost", lambda X, y, t, a: (np.sum((y - X @ t) ** 2) + a * t @ t) / (2 * len(y))),
    own_step("plain step", lambda e, t: t - 0.1 * e.grad(t)),
    own_step("weight decay", lambda e, t: t * (1 - 0.1 * e.lam / e.n) - 0.1 * e.loss(t)),
    stepper("heavy ball", HEAVY, lambda g, m, v, t: (m := 0.9 * m - 0.1 * g, m, v)),
    stepper("rate outside the velocity", HEAVY, lambda g, m, v, t: (-0.1 * (m := 0.9 * m + g), m, v)),
    stepper("epsilon under the root", ADAGRAD, lambda g, m, v, t: (-0.1 * g / np.sqrt((v := v + g * g) + 1e-8), m, v)),
    stepper("adam", ADAM, adam()),
    closed("inverse", lambda e: inv(e.G + e.lam * e.I) @ e.b),
    closed("SVD", by_svd),
    closed("free intercept", free_intercept),
    Case("data's units", "coef", lambda e: np.r_[e.ybar - e.mean @ (e.best / e.sd), e.best / e.sd]),
    Case("copied digits", "theta", lambda e: e.best.round(4)),
    closed("descent at rest", lambda e: e.loop(plain(e, 1))),
    closed("trace at rest", lambda e: e.trace(plain(e, 1), 3000)),
    closed("Ridge", lambda e: e.fit(Ridge(e.lam)), "", "-scaled -powers", "gradient"),
    closed("Ridge on the features", lambda e: e.fit(Ridge(e.lam), e.Z), "", "", "gradient"),
    closed("Ridge pipeline", lambda e: pipeline(e, Ridge(e.lam)), "", "", "gradient"),
    Case("Lasso pipeline", "gradient", lambda e: pipeline(e, Lasso(e.l1)), "", "l1 -ridge"),
]
# fmt: on
