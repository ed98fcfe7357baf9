"""Closed form against gradient descent, in numbers."""

import numpy as np

import ridgewalk as rw

data = rw.datasets.valley()
valley = rw.Problem(data.X, data.y, degree=2, standardize=True)
print("scales", valley.scales, "true standardised coefficients", data.coef * valley.scales)

# The classroom's noise was unseeded, but its least-squares answer fixes all the others.
classroom = rw.Problem(valley.features, valley.features @ [-0.51267301, 1.44659558])
for alpha in (0, 0.1):
    problem = classroom.with_penalty(alpha)
    trace = rw.descend(problem, rw.GradientDescent(0.1), max_steps=1000)
    print(f"\nalpha {alpha}: closed form {problem.solve().coef}, descent {trace.coef}\n{trace}")

print("\nCoefficients by alpha", rw.path(classroom, [0, *np.logspace(-5, 0, 7)]).coef, sep="\n")
rates, budgets = np.logspace(-4, 0, 10), np.logspace(1, 5, 10, dtype=int)
print("", rw.sweep(valley, rates, budgets, truth=data.coef), sep="\n")

data = rw.datasets.sparse()
table = rw.compare(
    rw.Problem(data.X, data.y, fit_intercept=False),
    [rw.GradientDescent(0.1)],
    alphas=[0, 0.1, "tuned"],
    l1s=["tuned"],
    truth=data.coef,
    stop=rw.CostChange(1e-5),
)
print("", table, sep="\n")
