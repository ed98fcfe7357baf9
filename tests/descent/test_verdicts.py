"""Every sentence of a verdict is checked against the run, and every piece of advice is followed."""

import re
from collections import Counter

import exact
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ridgewalk as rw
from ridgewalk.errors import InputError

NUMBER = r"(-?\d[\d,]*\.?\d*(?:e[-+]?\d+)?)"
CALL = r"(\w+\(learning_rate=.*?\))(?= it| the|\.$|\. )"


def case(seed):
    """A problem's arguments, and a descent's."""
    rng = np.random.default_rng(seed)
    X, y = exact.sample(rng.integers(8, 40), rng.integers(1, 5), seed)
    X = X * 10 ** rng.uniform(-1, 1, X.shape[1]) + rng.choice([0, 3]) * X[:, :1]
    posed = {
        "X": X,
        "y": y,
        "alpha": rng.choice([0, 0.01]),
        "l1": rng.choice([0, 0, 0, 0.3]),
        "standardize": bool(rng.integers(2)),
        "fit_intercept": [True, True, False, "descend"][rng.integers(4)],
        "convention": rng.choice(["ridgewalk", "mse", "sum"]),
    }
    kinds = [rw.GradientDescent, rw.Momentum, rw.Nesterov, rw.AdaGrad, rw.RMSProp, rw.Adam]
    kind = kinds[rng.integers(6)]
    unit = 1 if kind.bounded else rw.Problem(**posed).curvature.stable_rate
    rate = float(f"{unit * 10 ** rng.uniform(-3, 2.5 if kind.bounded else 1):.3g}")
    run = {
        "optimizer": kind(rw.InverseTime(rate) if rng.random() < 0.15 else rate),
        "max_steps": int(rng.choice([5, 40, 150])),
        "batch_size": [None, None, 3][rng.integers(3)],
        "start": rng.normal(size=len(rw.Problem(**posed).theta_names)),
        "seed": seed,
    }
    return posed, run


def hessian_eigenvalues(problem):
    A = problem.features
    ridge = np.full(A.shape[1], problem.alphas[0])
    ridge[: int(problem.descends_intercept)] = 0
    return np.linalg.eigvalsh(A.T @ A + np.diag(ridge)) * problem.cost_scale / len(A)


class Claims:
    """Each method's docstring is the pattern of a claim, and its body is the check."""

    def __init__(self, posed, run):
        self.posed, self.run, self.problem = posed, run, rw.Problem(**posed)
        self.trace = self.again()
        self.distances = np.linalg.norm(self.trace.path - self.problem.solve().theta, axis=1)

    def again(self, **changes):
        return rw.descend(self.problem, **self.run | changes)

    def opening(self, status, steps):
        r"^(Converged|Not converged|Diverged) after N steps?:"
        named = {"Not converged": "max_steps"}.get(status, status.lower())
        assert (self.trace.status, self.trace.steps) == (named, steps)

    def scaled(self, relative):
        r"\(a relative N on scaled columns\)"
        assert relative > 1e-8

    def noise(self, size, distance):
        r"The noise of batches of N keeps θ away: with a full batch the run ends N from the optimum"
        ended = self.again(batch_size=None, stop=None, optimizer=self.trace.optimizer).distances[-1]
        assert ended == pytest.approx(distance, rel=0.1, abs=1e-9)
        assert ended < self.distances[-1] / 2

    def distance(self, distance):
        r"N from the optimum"
        assert self.distances[-1] == pytest.approx(distance, rel=0.06)

    def unstable(self, rate, limit, curvature):
        r"the rate is N, and the largest stable rate(?: for a full batch)? is N, because the \w+ curvature is N"  # noqa: E501
        assert curvature == pytest.approx(hessian_eigenvalues(self.problem)[-1], rel=1e-3)
        assert rate == self.run["optimizer"].learning_rate >= limit

    def not_yet(self):
        r"The cost is not yet above the start's"
        assert self.trace.costs[-1] <= self.trace.costs[0]
        assert self.again(max_steps=9000, stop=None).status == "diverged"

    def rose(self, first, last):
        r"the cost rose from N to N"
        assert_allclose(self.problem.cost(self.trace.path[[0, -1]]), [first, last], rtol=0.01)
        assert last > first

    def recovers(self, call, cost, steps):
        r"With CALL the cost falls to N in N steps"
        followed = self.again(optimizer=eval(call, vars_of_rw()), max_steps=steps, stop=None)
        assert followed.status != "diverged"
        assert followed.costs[-1] == pytest.approx(cost, rel=1e-3)
        assert followed.costs[-1] < followed.costs[0]

    def better_posed(self, change, condition):
        r"With ((?:\w+=True(?: and )?)+) the cost's condition number falls to N"
        changed = rw.Problem(**self.posed | dict.fromkeys(re.findall(r"(\w+)=", change), True))
        values = hessian_eigenvalues(changed)
        assert values[-1] / values[0] == pytest.approx(condition, rel=0.06)
        assert condition < self.problem.curvature.condition / 5

    def condition(self, condition):
        r"The condition number is N for this cost(?:: it takes)?"
        values = hessian_eigenvalues(self.problem)
        assert values[-1] / values[0] == pytest.approx(condition, rel=0.06)

    def remaining(self, steps):
        r"about N more steps? at this rate(?:, or)?"
        if steps < 3000:
            assert self.again(max_steps=9000).steps - self.trace.steps == pytest.approx(
                steps, rel=0.01
            )

    def quicker(self, steps, call):
        r"about N (?:in all|steps) with CALL"
        if steps < 3000:
            followed = self.again(optimizer=eval(call, vars_of_rw()), max_steps=9000)
            assert (followed.status, followed.steps) == (
                "converged",
                pytest.approx(steps, rel=0.01),
            )

    def zeros(self, optimum, found):
        r"The optimum has N exact zeros?, and this has N"
        assert (optimum, found) == (
            sum(self.problem.solve().theta == 0),
            sum(self.trace.theta == 0),
        )

    def travelling(self, halfway):
        r"θ is still on its way: halfway through the run it was N away"
        assert self.distances[len(self.distances) // 2] == pytest.approx(halfway, rel=0.01)
        assert self.distances[len(self.distances) // 2] > self.distances[-1]

    def closer(self, call, distance, steps):
        r"With CALL it ends N away in N steps?"
        followed = self.again(optimizer=eval(call, vars_of_rw()), max_steps=steps, stop=None)
        assert followed.distances[-1] == pytest.approx(distance, rel=0.06, abs=1e-12)
        assert followed.distances[-1] < self.distances[-1] / 2
        assert followed.status != "diverged"
        assert steps <= self.trace.steps


def vars_of_rw():
    names = "GradientDescent Momentum Nesterov AdaGrad RMSProp Adam Cosine InverseTime"
    return {name: getattr(rw, name) for name in names.split()}


def value(text):
    if not re.fullmatch(NUMBER, text):
        return text
    return float(text.replace(",", ""))


def test_every_claim_holds_and_every_piece_of_advice_helps():
    checks = [check for check in vars(Claims).values() if callable(check) and check.__doc__]
    seen = Counter()
    data = rw.datasets.valley()
    just_unstable = {"optimizer": rw.GradientDescent(1.02), "max_steps": 3, "start": [-3.5, 4.4]}
    valley = {"X": data.X, "y": data.y, "degree": 2, "standardize": True}
    for seed, given in enumerate([*map(case, range(200)), (valley, just_unstable)]):
        claims = Claims(*given)
        rest = claims.trace.verdict
        for check in checks:
            pattern = re.sub(r"\bN\b", lambda _: NUMBER, check.__doc__).replace("CALL", CALL)
            if found := re.search(pattern, rest):
                check(claims, *map(value, found.groups()))
                rest, seen[check] = rest.replace(found[0], "", 1), seen[check] + 1
        assert not rest.strip(". "), (seed, claims.trace.verdict)
    assert set(seen) == set(checks)


VALLEY = rw.Problem(rw.datasets.valley().X, rw.datasets.valley().y, degree=2, standardize=True)


def test_a_rate_is_blamed_only_where_it_is_too_high():
    def creeping(theta, gradient, state):
        return 3 * theta - 0.01 * gradient

    assert re.fullmatch(
        r"Diverged .* the cost rose from \S+ to \S+", rw.descend(VALLEY, creeping).verdict
    )
    steep = rw.descend(VALLEY, lambda theta, gradient, state: theta - 2 * gradient)
    assert "the first step had a rate of 2, and the largest stable rate" in steep.verdict


def overfitted(**more):
    X, y = exact.sample(120, 25, noise=3)
    return rw.Problem(X[:30], y[:30], standardize=True, **more), X[30:], y[30:]


@pytest.mark.parametrize("intercept", [True, "descend"])
@pytest.mark.parametrize("run", [{}, {"batch_size": 10}, {"max_steps": 1000, "optimizer": "cg"}])
def test_early_stopping_returns_its_best_step(intercept, run):
    problem, X, y = overfitted(fit_intercept=intercept)
    trace = rw.descend(problem, stop=rw.Converged() | rw.EarlyStopping(X, y, 200), **run)
    error = np.mean((trace.solution.predict(X) - y) ** 2)
    assert error == pytest.approx(trace.held_out[:: 3 if "batch_size" in run else 1].min())
    assert error < np.mean((problem.solve().predict(X) - y) ** 2)
    assert_array_equal(trace.theta, trace.path[trace.best_step])
    assert (
        f"kept step {trace.best_step:,}: its held-out mean squared error is the least, {error:.4g}"
        in trace.verdict
    )
    assert "converged" not in trace.verdict


def test_an_estimator_that_stops_early_does_not_warn():
    X, y = exact.sample(120, 25, noise=3)
    model = rw.DescentRegressor(stop=rw.EarlyStopping(X[30:], y[30:])).fit(X[:30], y[:30])
    assert np.mean((model.predict(X[30:]) - y[30:]) ** 2) == pytest.approx(
        model.trace_.held_out.min()
    )


def test_the_figure_of_early_stopping_shows_both_errors():
    problem, X, y = overfitted()
    trace = rw.descend(problem, stop=rw.EarlyStopping(X, y, 100))
    by_step, by_alpha = rw.plot.early_stopping(trace)
    assert_allclose(by_step.lines[1].get_xydata(), [[trace.best_step, trace.held_out.min()]])
    for inverse, error in by_alpha.lines[0].get_xydata()[::20]:
        ridge = problem.with_penalty(1 / inverse).solve()
        assert error == pytest.approx(np.mean((ridge.predict(X) - y) ** 2))
    with pytest.raises(InputError, match="no validation rows"):
        rw.plot.early_stopping(rw.descend(problem, max_steps=1))


@pytest.mark.parametrize("optimizer", ["gd", "adam"])
def test_a_sweep_of_rate_and_alpha_is_that_many_descents(optimizer):
    problem, X, y = overfitted(convention="mse")
    rates, alphas = [0.001, 0.01, 30], [0, 0.1, 1]
    result = rw.sweep(problem, rates, 50, optimizer, alphas=alphas, held_out=(X, y))
    for (i, j), error in np.ndenumerate(result.error):
        chosen = {"gd": rw.GradientDescent, "adam": rw.Adam}[optimizer](rates[i])
        trace = rw.descend(problem.with_penalty(alphas[j]), chosen, max_steps=50, stop=None)
        assert np.isnan(error) == (trace.status == "diverged")
        assert np.isnan(error) or error == pytest.approx(
            np.mean((trace.solution.predict(X) - y) ** 2)
        )
    assert rw.plot.sweep(result).get_xlabel().startswith("alpha")


def test_a_sweep_takes_a_cost_of_your_own():
    bowl = rw.CostFunction(lambda t: (t - 1) @ (t - 1) / 2 - 1, lambda t: t - 1)
    result = rw.sweep(bowl, [0.1, 0.5, 3], [1, 20], start=[3, 1])
    left = 2 * np.array([[0.9], [0.5]]) ** [1, 20]
    assert_allclose(result.error[:2], left**2 / 2 - 1)
    assert result.diverged[2, 1]
    assert_allclose(
        rw.sweep(bowl, [0.1, 0.5], [1, 20], start=[3, 1], truth=[1, 1]).error, left**2 / 2
    )
    assert rw.plot.sweep(result).figure.axes[-1].get_ylabel() == "cost"
