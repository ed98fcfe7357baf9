"""Each sentence of the explorer's verdicts is checked on the run, and its advice is followed."""

import json
import re

import numpy as np
import pytest
from explorer_page import assert_tuned_run_is_pythons, enter, run_code, valley, view
from playwright.sync_api import expect

import ridgewalk as rw

RUNS = 14
NAMES = ["gd", "momentum", "nesterov", "adagrad", "rmsprop", "adam", "cg"]
NUMBER = r"(\d[\d,]*(?:\.\d+)?(?:e-?\d+)?)"

# The page's own modules, without the drawing that each use of a control would cost.
JUDGE = """async (cases) => {
  const load = (name) => import(name);
  const [main, { optimizers }, { descend }, tuning, words, { pythonOf }] = await Promise.all(
    ["main", "optimizers", "descent", "tuning", "verdict", "python"].map(load));
  const view = main.current();
  return JSON.stringify(cases.filter(({ name }) => name in optimizers).map((each) => {
    const [optimizer, course] = [optimizers[each.name], { ...each, objective: view.objective }];
    const { rate, beta } = tuning.opening(course, optimizer);
    const settings = { rate: rate && rate * each.factor };
    if (beta !== undefined) settings.beta = each.beta;
    const run = descend(course, optimizer, settings);
    const trial = tuning.advice(run);
    const told = { verdict: words.verdict(run), advice: trial && words.suggestion(run, trial) };
    return { ...each, ...told, path: run.path, code: pythonOf({ ...view, tuned: run }) };
  }));
}"""


def random_problem(seed):
    rng = np.random.default_rng(seed)
    p = 1 + (seed + 1) % 4
    X = (rng.standard_normal((40, p)) + 2 * rng.standard_normal((40, 1))) * 10 ** rng.uniform(
        -1, 1, p
    )
    y = X @ rng.standard_normal(p) + rng.standard_normal(40)
    kinds = [
        dict(standardize=True),
        dict(l1=0.3, standardize=True),
        dict(fit_intercept="descend", convention="mse", alpha=0.1),
        dict(X=np.c_[X, X.sum(axis=1)]),
    ]
    return rw.Problem(**dict(X=X, y=y) | kinds[(seed + seed // 4) % 4])


def near(value, digits):
    return pytest.approx(value, rel=0.51 * 10 ** (1 - digits))


def numbers(pattern, sentence):
    found = re.fullmatch(pattern.replace("#", NUMBER), sentence)
    return found and [float(each.replace(",", "")) for each in found.groups()]


def claims(problem, trace, path):
    """What each sentence's numbers must be; False for a sentence that would be untrue."""
    optimum, curvature, steps = problem.solution.theta, problem.curvature, len(path) - 1
    offsets, costs = path - optimum, problem.cost(path)
    hessian, l1 = problem.objective.hessian, problem.objective.l1
    slope = problem.objective.smooth_gradient(optimum) * (problem.l1 > 0)
    corners = (np.abs(path) - np.abs(optimum)) @ l1
    excess = np.einsum("ij,jk,ik->i", offsets, hessian, offsets) / 2 + offsets @ slope + corners
    changes, rounding = np.diff(excess[-101:]), 1e-7 * excess[-1] + 1e-13 * costs[-1] * problem.l1
    rises = np.sum(changes > rounding), np.sum(changes > -rounding)
    sides = offsets @ curvature.directions[:, 0]
    overshoot, status = max(-sides / sides[0]), trace.status
    rate, limit = trace.optimizer.constant_rate, trace.optimizer.stable_rate(curvature.largest)
    condition, scales = near(curvature.condition, 2), trace.cost.column_scales
    return {
        ".* converged after # steps?": status == "converged" and [steps],
        ".* diverged after # steps?": status == "diverged" and [steps],
        ".* is still # from the optimum after # steps": status == "max_steps"
        and [near(np.linalg.norm(offsets[-1]), 2), steps],
        "In the .* overshoots by up to #% of the way it had to go": [near(100 * overshoot, 2)],
        "In the steepest direction it never overshoots": overshoot < 2e-9 and [],
        "On the way its cost rose from # to #": [near(costs[0], 3), near(costs.max(), 3)],
        "Its cost went from # to #": [near(costs[0], 3), near(costs[-1], 3)],
        "It ends with # of # coefficients at exactly zero": [sum(path[-1] == 0), len(optimum)],
        "The rate # is #% over the stable limit #": limit
        and [rate, near(100 * (rate / limit - 1), 2), near(limit, 4)],
        "The columns are dependent, .* changes no prediction": np.allclose(
            problem.features @ path[-1], problem.features @ optimum, atol=1e-5
        )
        and [],
        "Its cost rose in # of the last # steps": [
            pytest.approx(np.mean(rises), abs=np.ptp(rises) / 2),
            len(changes),
        ],
        "Its cost is still falling": rises[0] == 0 and changes.sum() < 0 and [],
        "Its cost has stalled": abs(changes[-1]) <= rounding and [],
        "The condition number is #": [condition],
        "The condition number is #, and the columns' scales differ #-fold": [
            condition,
            near(scales.max() / scales.min(), 2),
        ],
        "Each step saw at most # of the # rows": [trace.batch_size, problem.summary.count],
        "It saw every row at each step": trace.batch_size is None and [],
    }


def follow(advice, code):
    """The page's Python, with the settings that the advice names."""
    if rate := re.search(f"rate {NUMBER}", advice):
        code = re.sub(rf"(rw\.[A-Z]\w+\(){NUMBER}", rf"\g<1>{rate[1]}", code)
    if beta := re.search(f"momentum {NUMBER}", advice):
        code = re.sub(f"(momentum=|beta1=){NUMBER}", rf"\g<1>{beta[1]}", code)
    return code


@pytest.mark.parametrize("seed", range(4))
def test_every_sentence_is_true_and_advice_helps(page, show, seed):
    problem, rng = random_problem(seed), np.random.default_rng(seed)
    show(problem)
    optimum, advised = problem.solution.theta, 0
    cases = [
        dict(
            name=NAMES[k % 7],
            start=(rng.standard_normal(len(optimum)) * np.abs(optimum).max()).tolist(),
            batch=int(rng.integers(1, 40)) if rng.random() < 0.2 else None,
            factor=10 ** rng.uniform(-2, 1),
            beta=rng.choice([0, 0.3, 0.6, 0.9, 0.95, 0.995]),
        )
        for k in range(RUNS)
    ]
    for run in json.loads(page.evaluate(JUDGE, cases)):
        trace, path = run_code(run["code"], problem), np.array(run["path"])
        # Rounding decides how long conjugate gradient goes on after one step for each coefficient.
        exact = len(optimum) if run["name"] == "cg" else 1000
        assert min(trace.steps, exact) == min(len(path) - 1, exact), run["code"]
        true = claims(problem, trace, path)
        for sentence in run["verdict"].removesuffix(".").split(". "):
            [pattern] = [each for each in true if numbers(each, sentence) is not None]
            assert numbers(pattern, sentence) == true[pattern], (sentence, run["code"])
        if run["advice"]:
            after, advised = run_code(follow(run["advice"], run["code"]), problem), advised + 1
            if promised := numbers(r"With .* it converges after # steps?\.", run["advice"]):
                assert (after.status, [after.steps]) == ("converged", promised)
            distances = np.linalg.norm([after.theta - optimum, path[-1] - optimum], axis=1)
            nearer, higher = distances[0] / distances[1], after.costs[-1] - problem.cost(path[-1])
            assert nearer < 1 + 1e-8, run["code"]
            assert higher <= 1e-12 * after.costs[-1], run["code"]
            assert nearer < 0.9 or higher < 0, run["code"]
            if trace.batch_size and after.status == trace.status:  # not by one lucky last step
                late = [each.costs[-100:].mean() - problem.cost(optimum) for each in (after, trace)]
                assert late[0] < 0.51 * late[1], run["code"]
    assert advised


def test_advice_is_followed_with_a_button(page, show):
    problem = valley()
    show(problem, fragment="#racing=gd")
    enter(page, "#rate-value", 1.33)
    expect(page.locator("#verdict")).to_contain_text("31% over the stable limit")
    [steps] = numbers(r"With rate \S+ it converges after # steps\.", page.text_content("#advice"))
    page.click("#try")
    assert assert_tuned_run_is_pythons(page, problem).steps == steps
    expect(page.locator("#try")).to_be_hidden()


def merit(trace):
    return (0, trace.steps) if trace.status == "converged" else (1, trace.costs[-1])


@pytest.mark.parametrize("kind", ["lasso", "too flat to finish"])
def test_best_values_are_no_worse_and_near_the_best(page, show, kind):
    data = rw.datasets.valley()
    problem = valley(l1=0.05) if kind == "lasso" else rw.Problem(100 * data.X, data.y, degree=3)
    show(problem)
    before = assert_tuned_run_is_pythons(page, problem)
    page.click("#best")
    after = run_code(page.text_content("#code"), problem)
    assert after.steps == view(page, "v.tuned.steps")
    assert merit(after) < merit(before)
    rng, rivals = np.random.default_rng(0), []
    for beta in 1 - 10 ** rng.uniform(-2.5, 0, 60):
        rate = rng.uniform(0.3, 1) * (1 + beta) * problem.curvature.stable_rate
        rivals.append(merit(rw.descend(problem, rw.Momentum(rate, beta), max_steps=after.steps)))
    finished, measure = min(rivals)
    assert merit(after) <= (finished, 1.1 * measure)
