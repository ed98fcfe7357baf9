"""The published figures of the two classroom experiments."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ridgewalk as rw

DATA = rw.datasets.valley()
VALLEY = rw.Problem(DATA.X, DATA.y, degree=2, standardize=True)
Y = VALLEY.features @ [-0.51267301, 1.44659558]


def test_scales_and_true_standardised_coefficients():
    assert_allclose(VALLEY.scales, [0.29157647, 0.30132605], atol=5e-9)
    assert_allclose(DATA.coef * VALLEY.scales, [-0.58315293, 1.50663026], atol=5e-9)


def test_ridge_in_closed_form():
    solution = rw.Problem(DATA.X, Y, alpha=0.1, degree=2, standardize=True).solve()
    assert_allclose(solution.standardized_coef, [-0.4835408, 1.41698898], rtol=0, atol=2e-8)


@pytest.mark.parametrize(
    ("alpha", "coef"), [(0, [-0.47433764, 1.40826022]), (0.1, [-0.44990454, 1.38335272])]
)
def test_a_thousand_steps_have_not_converged(alpha, coef):
    problem = rw.Problem(VALLEY.features, Y, alpha=alpha)
    trace = rw.descend(problem, rw.GradientDescent(learning_rate=0.1), max_steps=1000)
    assert_allclose(trace.coef, coef, rtol=0, atol=2e-8)
    assert trace.status == "max_steps"
    assert trace.verdict.startswith("Not converged after 1,000 steps")


def test_curvatures_and_the_verdict():
    curvature = VALLEY.curvature
    assert (round(curvature.smallest, 4), round(curvature.largest, 3)) == (0.0324, 1.968)
    assert round(curvature.stable_rate, 3) == 1.016
    verdict = rw.descend(
        rw.Problem(VALLEY.features, Y), rw.GradientDescent(0.1), max_steps=1000
    ).verdict
    assert "0.054 from the optimum. The condition number is 61 for this cost" in verdict


def test_the_rate_and_budget_map_levels_off_at_the_noise_floor():
    result = rw.sweep(
        VALLEY, np.logspace(-4, 0, 10), np.logspace(1, 5, 10, dtype=int), truth=DATA.coef
    )
    floor = np.mean((VALLEY.solve().theta - DATA.coef * VALLEY.scales) ** 2)
    assert not result.diverged.any()
    assert_allclose(result.error[-4:, -1], floor)


def test_the_cost_change_rule_stops_short_on_the_sparse_truth():
    data = rw.datasets.sparse()
    problem, descent = rw.Problem(data.X, data.y, fit_intercept=False), rw.GradientDescent(0.1)
    trace = rw.descend(problem, descent, stop=rw.CostChange(1e-5))
    assert (trace.steps, trace.status) == (85, "stopped")
    assert np.mean((trace.coef - data.coef) ** 2) == pytest.approx(3.7636e-3, abs=5e-8)
    assert trace.distances[-1] == pytest.approx(0.0155, abs=5e-5)
    one_more = rw.descend(problem, descent, max_steps=86, stop=None)
    assert np.mean((one_more.coef - data.coef) ** 2) == pytest.approx(3.750e-3, abs=5e-7)


@pytest.mark.parametrize(
    ("alpha", "coef"), [(0, [3.52609812, -5.24147893]), (25, [-0.10942325, -0.18798997])]
)
def test_the_noiseless_sine(alpha, coef):
    data = rw.datasets.sine(noise=0)
    solution = rw.Problem(data.X, data.y, alpha, degree=2, fit_intercept=False).solve()
    assert_allclose(solution.coef, coef, rtol=0, atol=1e-8)
