"""Verdicts on a category with a column for each level, whose sum changes no prediction."""

import re

import numpy as np
import pytest

import ridgewalk as rw

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.normal(size=90), np.eye(3)[RNG.integers(3, size=90)]])
Y = X @ [1, 0.5, 0, -0.2] + 0.1 * RNG.normal(size=90)
RIDGE = rw.Problem(X, Y, alpha=0.01, standardize=True)
UNSEEN = "most of that distance changes no prediction"


def number(pattern, verdict):
    return float(re.search(pattern, verdict)[1].replace(",", ""))


@pytest.mark.parametrize("run", [dict(optimizer="adagrad"), dict(start=[0, 1, 1, 1])])
def test_a_run_that_only_the_penalty_pulls_on_is_told_its_real_condition_number(run):
    trace = rw.descend(RIDGE, max_steps=500, **run)
    assert UNSEEN in trace.verdict
    assert np.abs(trace.solution.predict(X) - RIDGE.solve().predict(X)).max() < 1e-5
    hessian = RIDGE.features.T @ RIDGE.features + 0.01 * np.eye(4)
    condition = number(r"condition number is ([\d,]+) ", trace.verdict)
    assert condition == pytest.approx(np.linalg.cond(hessian), rel=0.01)

    advice = eval("rw." + re.search(r"with (Momentum\(.*?\))", trace.verdict)[1])
    followed = rw.descend(RIDGE, advice, start=run.get("start"))
    promised = number(r"about ([\d,]+) (?:in all|steps) with", trace.verdict)
    assert followed.steps == pytest.approx(promised, rel=0.01)
    assert followed.steps < 5000
    by_default = rw.descend(RIDGE, "momentum", start=run.get("start"))
    assert by_default.steps == pytest.approx(followed.steps, rel=0.01, abs=1)


def test_a_run_that_keeps_to_the_data_is_not():
    assert UNSEEN not in rw.descend(RIDGE, max_steps=3).verdict


def test_a_slow_lasso_is_told_of_momentum():
    lasso = rw.Problem(X[:, :3] + [5, 0, 0], Y, l1=1e-3, fit_intercept="descend")
    trace = rw.descend(lasso, max_steps=1000)
    advice = eval("rw." + re.search(r"With (Momentum\(.*?\))", trace.verdict)[1])
    assert rw.descend(lasso, advice, max_steps=1000).distances[-1] < trace.distances[-1] / 100
